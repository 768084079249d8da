"""API routes for batches, source files and media parts."""

from django.urls import path

from archive.imports.api import views

urlpatterns = [
    path("recordings/", views.RecordingList.as_view(), name="recordings"),
    path("recordings/<int:pk>/", views.RecordingDetail.as_view(), name="recording"),
    path("batches/", views.BatchList.as_view(), name="batches"),
    path("batches/<int:pk>/", views.BatchDetail.as_view(), name="batch"),
    path("batches/<int:pk>/report/", views.BatchReport.as_view(), name="batch-report"),
    path("batches/<int:pk>/start/", views.BatchStart.as_view(), name="batch-start"),
    path("batches/<int:pk>/undo/", views.BatchUndo.as_view(), name="batch-undo"),
    path("recordings/<int:pk>/files/", views.SourceFileList.as_view(), name="files"),
    path("recordings/<int:pk>/parts/", views.PartList.as_view(), name="parts"),
    path("recordings/<int:pk>/listen/", views.SpeechRecognitionStart.as_view(), name="listen"),
    path("parts/<int:pk>/", views.PartDetail.as_view(), name="part"),
    path("originals/<int:pk>/", views.SourceFileDownload.as_view(), name="original"),
]
