from django.core.files.base import ContentFile

from archive.recordings.services.bulk_changes import apply_bulk_change
from tests.authorization.routes.route import ANONYMOUS, Route, get_recording_args


def create_media_part(route_fixtures):
    return [route_fixtures.recording.parts.create(file=ContentFile(b"sound", "tape.mp3")).pk]


def create_restriction(route_fixtures):
    return [route_fixtures.recording.restrictions.create(first_word=0, end_word=1).pk]


def get_collection_args(route_fixtures):
    return [route_fixtures.recording.collection_id]


def build_word_range(route_fixtures):
    return {"first_word": 0, "end_word": 1}


def build_collection_name(route_fixtures):
    return {"name": "Harbour voices"}


def create_bulk_change(route_fixtures):
    return [apply_bulk_change([route_fixtures.recording.pk], route_fixtures.archivist, access="readers").pk]


def build_bulk_confirmation(route_fixtures):
    return {
        "revisions": f"{route_fixtures.recording.pk}:{route_fixtures.recording.revision}",
        "confirm": "",
        "access": "staff",
    }


def build_bulk_request(route_fixtures):
    return {"recordings": get_recording_args(route_fixtures), "access": "staff"}


def build_description(route_fixtures):
    return {"title": "Harvest", "review": "new", "collection": route_fixtures.recording.collection_id}


def build_collection(route_fixtures):
    return build_collection_name(route_fixtures) | {"segment_words": 300}


RECORDING, COLLECTION, RESTRICTION = "recordings.Recording", "recordings.Collection", "recordings.Restriction"
ROUTES = [
    Route("recordings", ANONYMOUS),
    Route("recordings-change", "archivist", "post", data=build_bulk_request, status=200, writes=False),
    Route("recordings-change", "archivist", "post", data=build_bulk_confirmation, changed_model=RECORDING),
    *(Route(name, "archivist") for name in ("bulk-changes", "api:bulk-changes")),
    Route("api:bulk-change", "archivist", args=create_bulk_change),
    *(
        Route(name, "archivist", "post", create_bulk_change, changed_model=RECORDING)
        for name in ("bulk-change-undo", "api:bulk-change-undo")
    ),
    Route("recording-edit", "indexer", args=get_recording_args),
    Route(
        "recording-edit", "indexer", "post", get_recording_args, build_description, changed_model=RECORDING
    ),
    Route("recording-access", "archivist", args=get_recording_args),
    Route(
        "recording-access",
        "archivist",
        "post",
        get_recording_args,
        lambda route_fixtures: {"access": "staff"},
        changed_model=RECORDING,
    ),
    Route("restrict", "archivist", "post", get_recording_args, build_word_range, changed_model=RESTRICTION),
    Route(
        "restrict",
        "archivist",
        "post",
        get_recording_args,
        lambda route_fixtures: {"phrase": "August"},
        changed_model="recordings.NameRestriction",
    ),
    Route("withdraw", "archivist", args=get_recording_args),
    Route(
        "withdraw",
        "archivist",
        "post",
        get_recording_args,
        lambda route_fixtures: {"accession": route_fixtures.recording.accession},
    ),
    Route("lift", "archivist", args=create_restriction),
    Route("lift", "archivist", "post", create_restriction, changed_model=RESTRICTION),
    Route("collection-new", "archivist"),
    Route("collection-edit", "archivist", args=get_collection_args),
    Route("collection-new", "archivist", "post", data=build_collection, changed_model=COLLECTION),
    Route(
        "collection-edit",
        "archivist",
        "post",
        get_collection_args,
        build_collection,
        changed_model=COLLECTION,
    ),
    Route("media", ANONYMOUS, args=create_media_part),
    Route(
        "api:recordings-change",
        "archivist",
        "post",
        data=build_bulk_request,
        status=204,
        changed_model=RECORDING,
    ),
    Route("api:recording", ANONYMOUS, args=get_recording_args),
    Route(
        "api:recording", "indexer", "patch", get_recording_args, lambda route_fixtures: {"title": "Harvest"}
    ),
    Route(
        "api:recording", "archivist", "patch", get_recording_args, lambda route_fixtures: {"access": "staff"}
    ),
    Route("api:recording", "archivist", "delete", get_recording_args, status=204, changed_model=RECORDING),
    Route("api:restrictions", "archivist", args=get_recording_args),
    Route("api:restrictions", "archivist", "post", get_recording_args, build_word_range),
    Route("api:restriction", "archivist", "delete", create_restriction),
    Route("api:collections", ANONYMOUS),
    Route("api:collections", "archivist", "post", data=build_collection_name),
    Route("api:collection", ANONYMOUS, args=get_collection_args),
    Route("api:collection", "archivist", "patch", get_collection_args, build_collection_name),
    Route("api:collection", "archivist", "put", get_collection_args, build_collection_name),
]
