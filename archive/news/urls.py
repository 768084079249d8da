"""Page routes of news, and the subscription feed."""

from django.urls import path

from archive.news import views
from archive.news.feeds import SubscriptionFeed

urlpatterns = [
    path("news/", views.list_topics, name="topics"),
    path("news/topics/<int:pk>/", views.show_topic, name="topic"),
    path("news/topics/<int:pk>/change/", views.change_topic, name="topic-change"),
    path("news/changes/", views.list_changes, name="topic-changes"),
    path("news/changes/<int:pk>/undo/", views.undo_change, name="topic-change-undo"),
    path("news/segments/<int:segment>/", views.show_segment_story, name="story-of"),
    path("news/following/", views.list_or_create_subscriptions, name="follows"),
    path("news/following/<int:pk>/", views.show_or_update_subscription, name="follow"),
    path("news/feeds/<slug:key>/", SubscriptionFeed(), name="feed"),
]
