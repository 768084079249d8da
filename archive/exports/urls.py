"""Page routes of exports."""

from django.urls import path

from archive.exports.views import download_recording, download_recordings, download_thesaurus

urlpatterns = [
    path("recordings/<int:pk>/export/<slug:key>/", download_recording, name="export"),
    path("export/", download_recordings, name="export-many"),
    path("export/thesaurus/", download_thesaurus, name="thesaurus-export"),
]
