"""API routes of stories, topics and subscriptions."""

from django.urls import path

from archive.news.api import views

urlpatterns = [
    path("stories/", views.StoryListView.as_view(), name="stories"),
    path("topics/", views.TopicListView.as_view(), name="topics"),
    path("topics/<int:pk>/", views.TopicDetailView.as_view(), name="topic"),
    path("topics/<int:pk>/merge/", views.TopicMergeView.as_view(), name="topic-merge"),
    path("topics/<int:pk>/split/", views.TopicSplitView.as_view(), name="topic-split"),
    path("topics/<int:pk>/remove/", views.TopicRemoveStoriesView.as_view(), name="topic-remove"),
    path("topics/<int:pk>/add/", views.TopicAddStoriesView.as_view(), name="topic-add"),
    path("topic-changes/", views.TopicChangeListView.as_view(), name="topic-changes"),
    path("topic-changes/<int:pk>/undo/", views.TopicChangeUndoView.as_view(), name="topic-change-undo"),
    path("follows/", views.SubscriptionListView.as_view(), name="follows"),
    path("follows/<int:pk>/", views.SubscriptionDetailView.as_view(), name="follow"),
    path("follows/<int:pk>/judge/", views.SubscriptionJudgementView.as_view(), name="follow-judge"),
]
