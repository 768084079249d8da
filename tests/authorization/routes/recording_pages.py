from archive.indexing.services.decisions import decide_term
from tests.authorization.routes.route import ANONYMOUS, Route, get_recording_args, get_segment_args


def get_review_action_args(fixtures):
    return [decide_term(fixtures.segment, fixtures.term, "confirmed", fixtures.archivist).pk]


def get_second_segment_args(fixtures):
    return [fixtures.recording.segments.last().pk]


def build_decision_data(fixtures):
    return {"term": fixtures.term.uri, "status": "confirmed"}


def build_boundary_data(fixtures):
    return {"word": 3}


ROUTES = [
    Route("recording", ANONYMOUS, args=get_recording_args),
    Route("cite", ANONYMOUS, args=get_recording_args),
    Route("section", ANONYMOUS, args=get_segment_args),
    Route("api:segments", ANONYMOUS, args=get_recording_args),
    Route("api:transcript", ANONYMOUS, args=get_recording_args),
    Route("api:citation", ANONYMOUS, args=get_recording_args),
    Route("api:segment", ANONYMOUS, args=get_segment_args),
    Route("api:evidence", ANONYMOUS, args=lambda fixtures: [fixtures.segment.pk, fixtures.term.pk]),
    Route("changes", "indexer"),
    *(
        route
        for prefix in ("", "api:")
        for route in (
            Route(f"{prefix}decide", "indexer", "post", get_segment_args, build_decision_data),
            Route(f"{prefix}complete", "indexer", "post", get_segment_args),
            Route(f"{prefix}decide-all", "indexer", "post", data=build_decision_data),
            Route(f"{prefix}undo", "indexer", "post", get_review_action_args),
            Route(f"{prefix}recording-changes", "indexer", args=get_recording_args),
        )
    ),
    Route("api:segment-edit", "indexer", "post", get_segment_args, lambda fixtures: {"title": "Harvest"}),
    Route("api:split", "indexer", "post", get_recording_args, build_boundary_data),
    Route("api:merge", "indexer", "post", get_segment_args),
    Route("api:move", "indexer", "post", get_second_segment_args, build_boundary_data),
    Route(
        "api:correct",
        "indexer",
        "post",
        lambda fixtures: [fixtures.recording.pk, 0],
        lambda fixtures: {"text": "Oats"},
    ),
]
