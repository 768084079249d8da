"""API routes of exports."""

from django.urls import path

from archive.exports.api.views import ArchiveExportView, RecordingExportView, ThesaurusExportView

urlpatterns = [
    path("recordings/<int:pk>/export/<slug:key>/", RecordingExportView.as_view(), name="export"),
    path("export/", ArchiveExportView.as_view(), name="export-many"),
    path("export/thesaurus/", ThesaurusExportView.as_view(), name="thesaurus-export"),
]
