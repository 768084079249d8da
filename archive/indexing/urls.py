"""Page routes of review actions, the review queue and quality metrics."""

from django.urls import path

from archive.indexing import views

urlpatterns = [
    path("segments/<int:pk>/terms/", views.decide_term, name="decide"),
    path("segments/<int:pk>/complete/", views.complete_review, name="complete"),
    path("decisions/", views.decide_in_bulk, name="decide-all"),
    path("changes/", views.show_history, name="changes"),
    path("changes/<int:pk>/undo/", views.undo_review_action, name="undo"),
    path("recordings/<int:pk>/changes/", views.show_history, name="recording-changes"),
    path("review/", views.show_review_queue, name="review"),
    path("review/<int:pk>/", views.show_card, name="review-terms"),
    path("review/<int:pk>/add/", views.add_term, name="review-add"),
    path("quality/", views.show_quality, name="quality"),
    path("models/<int:pk>/use/", views.activate_model, name="model-use"),
]
