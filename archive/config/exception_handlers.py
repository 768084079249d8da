"""Converts service exceptions to API responses, and documents them in the OpenAPI schema."""

from typing import Any

from django.conf import settings
from django.core.exceptions import TooManyFilesSent, ValidationError
from rest_framework import exceptions, serializers, views
from rest_framework.response import Response

from archive.core.exceptions import ConflictError
from archive.formats.exceptions import FormatError


def handle_api_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, ConflictError):
        return Response({"detail": str(error)}, status=409)
    if isinstance(error, ValidationError):
        error = exceptions.ValidationError(serializers.as_serializer_error(error))
    elif isinstance(error, FormatError):
        error = exceptions.ValidationError({"file": [str(error)]})
    elif isinstance(error, TooManyFilesSent):
        message = (
            f"A request may contain at most {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files. Upload a zip."
        )
        error = exceptions.ValidationError({"files": [message]})
    return views.exception_handler(error, context)


ERROR_RESPONSES = {
    "400": "The request is invalid. The body names each invalid field and the cause.",
    "401": "Authentication is required, or the token is invalid.",
    "403": "Your role does not have this permission.",
    "404": "The resource does not exist, or is not visible to you.",
    "409": "The resource has changed since the revision that you sent.",
    "413": "The body exceeds the upload size limit.",
    "415": "The route does not accept the body's media type.",
    "429": "Too many requests. Retry after the number of seconds in `Retry-After`.",
    "431": "The URL or headers are too long. Send long text in a POST body.",
    "503": "The server is busy. Retry after the number of seconds in `Retry-After`.",
}


def add_error_responses(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """Add the error responses that all routes share to the OpenAPI schema in `result`."""
    for operations in result["paths"].values():
        for operation in operations.values():
            for status, description in ERROR_RESPONSES.items():
                operation["responses"].setdefault(status, {"description": description})
    return result
