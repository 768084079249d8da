"""URL routes of the recording page."""

from django.urls import path

from archive.recording_pages import views

urlpatterns = [
    path("recordings/<int:pk>/", views.show_recording, name="recording"),
    path("recordings/<int:pk>/cite/", views.show_citation, name="cite"),
    path("segments/<int:pk>/section/", views.show_section, name="section"),
]
