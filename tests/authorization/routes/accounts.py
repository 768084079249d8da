from archive.accounts.models import Token
from tests.authorization.routes.route import ANONYMOUS, Route


def create_own_token(route_fixtures):
    return [Token.issue_for_user(route_fixtures.user or route_fixtures.admin)[0].pk]


ROUTES = [
    Route("login", ANONYMOUS),
    Route("logout", ANONYMOUS, "post", writes=False),
    Route("account", "searcher"),
    Route("account", "searcher", "post", data=lambda route_fixtures: {"name": "script"}),
    Route("password", "searcher"),
    Route("password-link", ANONYMOUS, args=lambda route_fixtures: ["MQ", "used"]),
    Route("token-revoke", "searcher", "post", create_own_token),
    Route("preview", "indexer", "post", writes=False),
    Route("preview-end", ANONYMOUS, "post", writes=False),
    Route("api:tokens", "searcher"),
    Route("api:tokens", "searcher", "post"),
    Route("api:token", "searcher", "delete", create_own_token),
    Route("api:access-log", "archivist"),
]
