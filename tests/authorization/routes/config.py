from tests.authorization.routes.route import ANONYMOUS, Route

ROUTES = [Route(name, ANONYMOUS, status=200) for name in ("home", "health", "api:schema", "api:docs")]
