"""Form submission and confirmation helpers of the thesaurus pages."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from archive.core.exceptions import ConflictError

COUNT_FIELD = "confirmed_count"


def is_confirmed(request: HttpRequest, count: int) -> bool:
    """Return whether the user confirmed the action for exactly `count` items."""
    return request.POST.get(COUNT_FIELD) == str(count)


def render_confirmation(
    request: HttpRequest, count: int, *, question: str, consequence: str, button_label: str, cancel_url: str
) -> HttpResponse:
    """Return a form that repeats the request's values together with `count`."""
    fields = [item for item in request.POST.items() if item[0] not in (COUNT_FIELD, "csrfmiddlewaretoken")]
    context = {
        "count": str(count),
        "fields": fields,
        "is_outdated": COUNT_FIELD in request.POST,
        "question": question,
        "consequence": consequence,
        "button_label": button_label,
        "cancel_url": cancel_url,
    }
    return render(request, "terms/confirm.html", context)


def submit_form(form: BaseForm, action: Callable[[], Any]) -> Any:
    """Return `action()` if `form` is valid, else None. A validation or conflict error is added to `form`."""
    try:
        return action() if form.is_valid() else None
    except ValidationError as error:
        form.add_error(None, error)
        return None
    except ConflictError as error:
        form.add_error(None, str(error))
        return None
