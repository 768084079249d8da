"""Template tags that list a recording's export formats on other apps' pages."""

from django import template

from archive.accounts.models import Viewer
from archive.exports import services
from archive.exports.selectors import has_restricted_text
from archive.formats.timing.timecodes import format_timecode
from archive.formats.writers import dispatch
from archive.recordings.models import Recording
from archive.recordings.redaction import Audience, get_audience

register = template.Library()
register.filter("clock", format_timecode)


@register.simple_tag
def list_export_formats(is_timed: object) -> list[tuple[str, str]]:
    """Return (key, label) pairs. Formats that need timestamps are omitted unless `is_timed`."""
    excluded_keys = (
        set()
        if is_timed
        else {key for key, export_format in dispatch.EXPORT_FORMATS.items() if export_format.requires_times}
    )
    return [(key, label) for key, label in services.FORMAT_LABELS.items() if key not in excluded_keys]


@register.simple_tag
def can_export_unredacted(viewer: Viewer, recording: Recording) -> bool:
    """Return whether `unredacted=1` would change the viewer's exports of `recording`."""
    return get_audience(viewer, recording) is Audience.STAFF and has_restricted_text(recording)
