"""The allow-lists. A field that is not listed here never leaves the redaction layer for non-staff."""

import copy
from collections.abc import Collection
from typing import TypeVar

from archive.recordings.models import RedactableModel
from archive.recordings.redaction.redactor import Redactor

ModelT = TypeVar("ModelT", bound=RedactableModel)

COLLECTION_FIELDS = {"id", "name", "description", "show_suggestions", "segment_words"}
LISTING_FIELDS = {
    *("id", "accession", "kind", "collection", "title", "narrator", "source", "date", "sort_date"),
    *("language", "access", "sealed", "media_withheld", "machine_transcribed", "word_count", "duration"),
    *("revision", "text_revision", "restriction_revision", "has_restricted_name", "created_at", "updated_at"),
}
RECORDING_FIELDS = LISTING_FIELDS | {"interviewer", "description", "rights", "subjects", "keywords"}
PART_FIELDS = {"id", "recording", "offset", "duration", "date", "name", "file", "path", "url", "video"}
# The public fields of a segment that contains a restricted passage.
SEGMENT_BOUNDARY_FIELDS = {
    *("id", "recording", "first_word", "end_word", "start", "end"),
    *("automatic", "pinned", "is_story", "is_redacted", "revision"),
}
SEGMENT_FIELDS = SEGMENT_BOUNDARY_FIELDS | {
    *("title", "summary", "keywords", "subjects", "extra", "source_id", "reviewed"),
}
# Text that is never masked: enumerations, and storage locations, which are opened but not displayed.
VERBATIM_FIELDS = {"kind", "access", "file", "path"}
IDENTIFIER_FIELDS = {"source_id"}

# Keys of `Transcript.extra`. The others, such as a metadata sheet's notes on donors, are for staff.
EXTRA_KEYS = {
    *("footnotes", "transcript_alt", "vtt_transcript_alt", "sync_alt", "transcript_alt_lang", "translate"),
    *("language", "date_nonpreferred_format", "type", "format", "usage", "funding", "repository"),
    *("repository_url", "collection_id", "collection_link", "series_id", "series_name", "series_link"),
}
# Keys of `Transcript.extra` that locate hosted media.
PLAYER_EXTRA_KEYS = {
    *("host", "host_account_id", "host_player_id", "host_clip_id", "avalon_target_domain", "media_id"),
    "kembed",
}


def copy_allowed_fields(instance: ModelT, allowed_fields: Collection[str], redactor: Redactor) -> ModelT:
    """Return a read-only copy of `instance`: `allowed_fields` with names masked, others at default."""
    if instance.is_redacted_copy:
        return instance
    redacted = copy.copy(instance)
    redacted.is_redacted_copy = True
    for field in instance._meta.concrete_fields:
        if field.name not in allowed_fields:
            setattr(redacted, field.attname, field.get_default())
        elif redactor and field.name not in VERBATIM_FIELDS and not field.is_relation:
            redact = redactor.redact_url if field.name in IDENTIFIER_FIELDS else redactor.redact_json
            setattr(redacted, field.attname, redact(getattr(instance, field.attname)))
    return redacted
