"""URL routes of the read API."""

from django.urls import path

from archive.recording_pages.api import views

urlpatterns = [
    path("recordings/<int:pk>/segments/", views.SegmentListView.as_view(), name="segments"),
    path("recordings/<int:pk>/transcript/", views.get_transcript, name="transcript"),
    path("recordings/<int:pk>/citation/", views.get_citation, name="citation"),
    path("segments/<int:pk>/", views.get_segment, name="segment"),
    path("segments/<int:pk>/terms/<int:term>/evidence/", views.get_evidence, name="evidence"),
]
