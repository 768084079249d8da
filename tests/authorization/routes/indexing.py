from archive.indexing.models import TrainedModel
from tests.authorization.routes.route import ANONYMOUS, Route, get_segment_args


def get_model_args(route_fixtures):
    return [TrainedModel.objects.create(state="kept", segment_count=1, decision_count=1).pk]


ROUTES = [
    Route("review", "indexer"),
    Route("review", "indexer", data=lambda route_fixtures: {"term": route_fixtures.term.pk}),
    Route("review-terms", "indexer", args=get_segment_args),
    Route("review-add", "indexer", "post", get_segment_args, lambda route_fixtures: {"named": "threshing"}),
    Route("quality", "archivist"),
    Route("model-use", "admin", "post", get_model_args),
    Route("api:suggest", ANONYMOUS, data=lambda route_fixtures: {"text": "threshing"}),
    Route("api:suggest", ANONYMOUS, "post", data=lambda route_fixtures: {"text": "threshing"}, writes=False),
    Route("api:review", "indexer"),
    Route("api:quality", "archivist"),
    Route("api:models", "archivist"),
    Route("api:model-use", "admin", "post", get_model_args),
]
