from django.core.files.base import ContentFile
from django.core.files.uploadedfile import SimpleUploadedFile

from archive.imports.models import ImportBatch
from tests.authorization.routes.route import ANONYMOUS, Route, get_recording_args


def create_draft_args(route_fixtures):
    return [ImportBatch.objects.create().pk]


def create_imported_batch_args(route_fixtures):
    return [ImportBatch.objects.create(state="imported").pk]


def create_part_args(route_fixtures):
    return [route_fixtures.recording.parts.create(file=ContentFile(b"audio", "audio.mp3")).pk]


def create_recording_with_media_args(route_fixtures):
    create_part_args(route_fixtures)
    return get_recording_args(route_fixtures)


def create_source_file_args(route_fixtures):
    return [
        route_fixtures.recording.source_files.create(
            name="a.txt", file=ContentFile(b"words", "a.txt"), size=5
        ).pk
    ]


def get_ohms_export_args(route_fixtures):
    return [route_fixtures.recording.pk, "ohms"]


def build_file_data(route_fixtures):
    return {"file": SimpleUploadedFile("harvest.txt", b"We threshed the barley in August.")}


def build_batch_data(route_fixtures):
    return {"files": [build_file_data(route_fixtures)["file"]], "access": "staff"}


def build_link_data(route_fixtures):
    return {"url": "https://media.example.org/audio.mp3"}


ROUTES = [
    Route("imports", "archivist"),
    Route("imports", "archivist", "post", data=build_batch_data),
    Route("batch", "archivist", args=create_draft_args),
    Route("batch", "archivist", "post", create_draft_args, lambda route_fixtures: {"access": "staff"}),
    Route("batch-discard", "archivist", "post", create_draft_args),
    Route("batch-undo", "archivist", "post", create_imported_batch_args),
    Route("recording-files", "indexer", args=get_recording_args),
    Route("file-add", "archivist", "post", get_recording_args, build_file_data),
    Route("file-link", "archivist", "post", get_recording_args, build_link_data),
    Route("listen", "archivist", "post", create_recording_with_media_args),
    Route("part-remove", "archivist", "post", create_part_args),
    Route("original", "indexer", args=create_source_file_args),
    Route("export", ANONYMOUS, args=get_ohms_export_args),
    Route("export-many", "archivist"),
    Route("thesaurus-export", ANONYMOUS),
    Route("api:recordings", ANONYMOUS),
    Route("api:recordings", "archivist", "post", data=build_file_data, multipart=True),
    Route("api:batches", "archivist"),
    Route("api:batches", "archivist", "post", data=build_batch_data, multipart=True),
    Route("api:batch", "archivist", args=create_draft_args),
    Route("api:batch", "archivist", "delete", create_draft_args),
    Route("api:batch-report", "archivist", args=create_draft_args),
    Route("api:batch-start", "archivist", "post", create_draft_args),
    Route("api:batch-undo", "archivist", "post", create_imported_batch_args),
    Route("api:files", "indexer", args=get_recording_args),
    Route("api:files", "archivist", "post", get_recording_args, build_file_data, multipart=True),
    Route("api:parts", "archivist", "post", get_recording_args, build_link_data),
    Route("api:listen", "archivist", "post", create_recording_with_media_args),
    Route("api:part", "archivist", "delete", create_part_args),
    Route("api:original", "indexer", args=create_source_file_args),
    Route("api:export", ANONYMOUS, args=get_ohms_export_args),
    Route("api:export-many", "archivist"),
    Route("api:thesaurus-export", ANONYMOUS),
]
