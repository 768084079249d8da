"""Page routes for batches, a recording's files and its deletion."""

from django.urls import path

from archive.imports import views

urlpatterns = [
    path("imports/", views.list_batches, name="imports"),
    path("imports/<int:pk>/", views.show_batch, name="batch"),
    path("imports/<int:pk>/discard/", views.discard_batch, name="batch-discard"),
    path("imports/<int:pk>/undo/", views.undo_batch, name="batch-undo"),
    path("recordings/<int:pk>/files/", views.list_recording_files, name="recording-files"),
    path("recordings/<int:pk>/files/add/", views.add_file, name="file-add"),
    path("recordings/<int:pk>/files/link/", views.link_media, name="file-link"),
    path("recordings/<int:pk>/files/listen/", views.start_speech_recognition, name="listen"),
    path("recordings/<int:pk>/withdraw/", views.delete_recording, name="withdraw"),
    path("parts/<int:pk>/remove/", views.remove_media, name="part-remove"),
    path("originals/<int:pk>/", views.download_source_file, name="original"),
]
