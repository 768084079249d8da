"""Detection of undefined variables in the project's templates, from Django's debug log."""

import logging
import traceback
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.template.base import FilterExpression, VariableDoesNotExist
from django.template.context import BaseContext

FALLBACK_FILTERS = {"default", "default_if_none"}


class UndefinedVariableHandler(logging.Handler):
    """Collect missing attributes, and missing context variables that are printed without a default.

    A condition or loop may test for an optional context variable. Lookups on None, on an anonymous user and
    on a dictionary are also allowed, since templates use them for optional values.
    """

    def __init__(self):
        super().__init__()
        self.errors = set()

    def emit(self, record):
        error = record.exc_info and record.exc_info[1]
        if not isinstance(error, VariableDoesNotExist) or not (arguments := find_resolve_arguments()):
            return
        expression, container = arguments["self"], error.params[1]
        template_path = arguments["context"].render_context.template.origin.name
        if not Path(template_path).is_relative_to(settings.TEMPLATES[0]["DIRS"][0]):
            return
        if isinstance(container, BaseContext):
            filter_names = {function.__name__ for function, _ in expression.filters}
            is_allowed = arguments["ignore_failures"] or filter_names & FALLBACK_FILTERS
        else:
            is_allowed = isinstance(container, AnonymousUser | str | None) or hasattr(container, "keys")
        if not is_allowed:
            self.errors.add(f"{template_path}: {expression.token}")


def find_resolve_arguments():
    """Return the local variables of the innermost `FilterExpression.resolve` call, or None."""
    frames = (frame for frame, _ in traceback.walk_stack(None))
    return next(
        (frame.f_locals for frame in frames if frame.f_code is FilterExpression.resolve.__code__), None
    )
