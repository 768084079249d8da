"""Lists the site's routes, for tests and benchmarks that request all of them."""

from django.urls import URLResolver, get_resolver


def iter_routes(resolver=None, prefix=""):
    """Yield (name, pattern) for every route outside Django's admin."""
    for entry in (resolver or get_resolver()).url_patterns:
        if not isinstance(entry, URLResolver):
            yield f"{prefix}{entry.name}", entry
        elif entry.namespace != "admin":
            yield from iter_routes(entry, f"{entry.namespace}:" if entry.namespace else prefix)
