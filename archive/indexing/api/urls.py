"""API routes of review actions, suggestions, quality metrics and trained models."""

from django.urls import path

from archive.indexing.api import views

urlpatterns = [
    path("segments/<int:pk>/terms/", views.decide_term, name="decide"),
    path("segments/<int:pk>/complete/", views.complete_review, name="complete"),
    path("segments/<int:pk>/edit/", views.edit_segment, name="segment-edit"),
    path("segments/<int:pk>/merge/", views.merge_segments, name="merge"),
    path("segments/<int:pk>/move/", views.move_boundary, name="move"),
    path("decisions/", views.decide_in_bulk, name="decide-all"),
    path("recordings/<int:pk>/split/", views.split_segment, name="split"),
    path("recordings/<int:pk>/transcript/<int:index>/", views.correct_unit, name="correct"),
    path("recordings/<int:pk>/changes/", views.ReviewActionListView.as_view(), name="recording-changes"),
    path("changes/<int:pk>/undo/", views.undo_review_action, name="undo"),
    path("suggest/", views.SuggestView.as_view(), name="suggest"),
    path("review/", views.ReviewQueueView.as_view(), name="review"),
    path("quality/", views.QualityView.as_view(), name="quality"),
    path("models/", views.TrainedModelListView.as_view(), name="models"),
    path("models/<int:pk>/use/", views.ActivateModelView.as_view(), name="model-use"),
]
