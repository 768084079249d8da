from archive.recordings.services import restrictions
from tests.authorization.routes.route import Route


def create_rule(route_fixtures):
    return restrictions.create_name_restriction("August", None)


def get_rule_args(route_fixtures):
    return [create_rule(route_fixtures).pk]


def get_exception_args(route_fixtures):
    return [
        restrictions.create_exception(
            create_rule(route_fixtures), route_fixtures.recording, None, first_word=5, end_word=6
        ).pk
    ]


def get_name_data(route_fixtures):
    return {"name": "August"}


def get_match_data(route_fixtures):
    return {
        "recording": route_fixtures.recording.pk,
        "first_word": 5,
        "end_word": 6,
        "revision": route_fixtures.recording.revision,
    }


def get_pseudonym_data(route_fixtures):
    return {"pseudonym": "Jo", "revision": 0}


ROUTES = [
    Route("name-restrictions", "archivist", data=get_name_data),
    Route("name-restrictions", "archivist", "post", data=get_name_data),
    Route("name-restriction", "archivist", args=get_rule_args),
    Route("name-restriction", "archivist", "post", get_rule_args, get_pseudonym_data),
    Route("name-restriction-delete", "archivist", "post", get_rule_args),
    Route("name-exceptions", "archivist", "post", get_rule_args, get_match_data),
    Route("name-exception-delete", "archivist", "post", get_exception_args),
    Route("api:name-restrictions", "archivist"),
    Route("api:name-restrictions", "archivist", "post", data=get_name_data),
    Route("api:name-preview", "archivist", data=get_name_data),
    Route("api:name-restriction", "archivist", args=get_rule_args),
    Route("api:name-restriction", "archivist", "patch", get_rule_args, get_pseudonym_data),
    Route("api:name-restriction", "archivist", "delete", get_rule_args),
    Route("api:name-matches", "archivist", args=get_rule_args),
    Route("api:name-exceptions", "archivist", "post", get_rule_args, get_match_data),
    Route("api:name-exception", "archivist", "delete", get_exception_args),
]
