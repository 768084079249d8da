from archive.search import services as search_services
from tests.authorization.routes.route import ANONYMOUS, Route, get_segment_args, get_term_args


def create_saved_search(route_fixtures):
    return [search_services.save_search(route_fixtures.user or route_fixtures.admin, "q=wheat").pk]


def create_saved_passage(route_fixtures):
    return [
        search_services.save_segment(
            route_fixtures.user or route_fixtures.admin, route_fixtures.segment.pk
        ).pk
    ]


def create_list(route_fixtures):
    return {
        "list": search_services.save_segment(
            route_fixtures.user or route_fixtures.admin, route_fixtures.segment.pk
        ).list_name,
        "count": 1,
    }


def build_query_data(route_fixtures):
    return {"q": "wheat"}


ROUTES = [
    Route("search", ANONYMOUS, data=build_query_data),
    Route("search-export", ANONYMOUS, data=build_query_data),
    Route("thesaurus", ANONYMOUS),
    Route("term", ANONYMOUS, args=get_term_args),
    Route("saved", "searcher"),
    Route("saved-export", "searcher"),
    Route("save-search", "searcher", "post", data=lambda route_fixtures: {"query": "q=wheat"}),
    Route("forget-search", "searcher", "post", create_saved_search),
    Route("save-segment", "searcher", "post", get_segment_args),
    Route(
        "saved-passage",
        "searcher",
        "post",
        create_saved_passage,
        lambda route_fixtures: {"note": "For chapter two"},
    ),
    *(
        Route(name, "searcher", "post", data=create_list)
        for name in ("saved-list-delete", "api:saved-list-delete")
    ),
    Route("api:search", ANONYMOUS, data=build_query_data),
    Route("api:search-export", ANONYMOUS, data=build_query_data),
    Route("api:terms", ANONYMOUS, data=lambda route_fixtures: {"q": "thr"}),
    Route("api:term", ANONYMOUS, args=get_term_args),
    Route("api:saved-searches", "searcher"),
    Route("api:saved-searches", "searcher", "post", data=lambda route_fixtures: {"query": "q=wheat"}),
    Route("api:saved-search", "searcher", "delete", create_saved_search),
    Route("api:saved-passages", "searcher"),
    Route(
        "api:saved-passages",
        "searcher",
        "post",
        data=lambda route_fixtures: {"segment": route_fixtures.segment.pk},
    ),
    Route("api:saved-export", "searcher"),
    Route(
        "api:saved-passage",
        "searcher",
        "patch",
        create_saved_passage,
        lambda route_fixtures: {"list": "Harvest"},
    ),
    Route("api:saved-passage", "searcher", "delete", create_saved_passage),
]
