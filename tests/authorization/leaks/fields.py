"""Find the text fields of every model that belongs to a recording, and write a secret name into them."""

from dataclasses import dataclass
from functools import cache

from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import models

from archive.recordings.models import Collection, Recording

GIVEN_NAME = "Orsolya"
TEXT_FIELD_TYPES = (models.CharField, models.TextField, models.JSONField, models.FileField)


@dataclass(frozen=True)
class Secret:
    """A name for one field. Each value includes `marker`, so a failure identifies the field that leaked."""

    surname: str
    marker: str

    @property
    def variants(self):
        full_name = f"{GIVEN_NAME} {self.surname}"
        return [full_name, f"{self.surname}, {GIVEN_NAME}", f"{self.surname}'s farm", self.surname.upper()]

    @property
    def text(self):
        return f"{self.marker} {' and '.join(self.variants)}"

    @property
    def slug(self):
        return f"{self.marker}-{GIVEN_NAME}-{self.surname}".lower()

    @property
    def url(self):
        return f"https://example.org/{self.slug}/{GIVEN_NAME}%20{self.surname}?who={self.surname}"


def build_text(secret, row, value):
    return secret.text


def build_list(secret, row, value):
    return [f"{secret.surname}, {GIVEN_NAME}", secret.text]


def build_url(secret, row, value):
    return secret.url


def build_identifier(secret, row, value):
    return f"{secret.slug}-{row.pk}"


def build_file_name(secret, row, value):
    return f"{secret.marker}_{secret.surname}_{row.pk}.wav"


def build_language_tag(secret, row, value):
    return f"en-x-{secret.surname.lower()}"


def copy_to_named_file(secret, row, value):
    with value.open("rb") as file:
        return default_storage.save(build_file_name(secret, row, value), ContentFile(file.read()))


def build_segment_extra(secret, row, value):
    texts = dict.fromkeys(["partial_transcript", "title_alt", "synopsis_alt"], secret.text)
    link = {"hyperlink": secret.url, "hyperlink_text": secret.text}
    return texts | {"hyperlinks": [link], secret.surname: "as a key"}


def build_transcript_extra(secret, row, value):
    footnote = {"number": "1", "text": secret.text, "link": secret.url, "words": [2]}
    texts = dict.fromkeys(["transcript_alt", "transcript_alt_lang", "usage", "user_notes"], secret.text)
    return texts | {"footnotes": [footnote], "series_link": secret.url, "kembed": secret.url}


def add_json_key(secret, row, value):
    return value | {"seeded": secret.text}


# The function that builds each field's value from (secret, row, current value).
SEEDED_FIELDS = {
    "recordings.Collection": {"name": build_text, "description": build_text},
    "recordings.Recording": {
        "accession": build_identifier,
        "language": build_language_tag,
        **dict.fromkeys(["title", "narrator", "interviewer", "source", "date"], build_text),
        **dict.fromkeys(["description", "rights"], build_text),
        **dict.fromkeys(["subjects", "keywords"], build_list),
    },
    "recordings.MediaPart": {
        "date": build_text,
        "name": build_file_name,
        "file": copy_to_named_file,
        "path": build_file_name,
        "url": build_url,
    },
    "recordings.Transcript": {"extra": build_transcript_extra},
    "recordings.Segment": {
        "title": build_text,
        "summary": build_text,
        "keywords": build_list,
        "subjects": build_list,
        "extra": build_segment_extra,
        "source_id": build_url,
    },
    "recordings.Restriction": {"reason": build_text},
    "recordings.NameRestriction": {"reason": build_text},
    "recordings.BulkChangeItem": {"previous_value": build_text},
    "recordings.TermSource": {"transcript_phrase": build_text},
    "indexing.ReviewAction": {"description": build_text, "before": add_json_key, "after": add_json_key},
    "indexing.Nomination": {"label": build_text, "note": build_text},
    "news.Story": {"source": build_text, "url": build_url, "excerpt": build_text},
    "search.SavedPassage": {"list_name": build_text, "note": build_text},
    "transfer.SourceFile": {"name": build_file_name, "file": copy_to_named_file},
    "transfer.ImportResult": {
        "accession": build_identifier,
        "summary": build_text,
        "notes": build_list,
        "snapshot": add_json_key,
    },
}

EXEMPT_FIELDS = {
    "recordings.Recording.edited_fields": "Names of model fields.",
    "recordings.Recording.restricted_phrases": "Derived from the secret by the short-passage scenario.",
    "recordings.Recording.name_match_key": "A SHA-256 digest.",
    "recordings.NameRestriction.name": "The secret itself, in every name scenario.",
    "recordings.NameRestriction.pseudonym": "Public by design.",
    "recordings.NameException.text": "A value that staff chose to leave public.",
    "recordings.Recording.field_revisions": "Names of model fields, with revision numbers.",
    "recordings.Collection.field_revisions": "Names of model fields, with revision numbers.",
    "recordings.BulkChangeItem.field_name": "The name of a model field.",
    "recordings.RestrictedLabel.text": "Derived from the secret: the label of a term drafted from it.",
    "recordings.Transcript.units": "Each scenario imports the secret as spoken words or as a speaker label.",
    "recordings.Transcript.word_times": "Numbers only.",
    "news.Story.key": "A SHA-256 digest.",
    "news.Story.excerpt_version": "Revision numbers and word offsets.",
    "transfer.SourceFile.sha256": "A SHA-256 digest.",
    "transfer.SourceFile.digests": "Digests.",
    "transfer.ImportResult.edit_checksum": "A digest.",
}


@cache
def find_recording_lookups():
    """Map each model that reaches `Recording` through foreign keys to the lookup of the recording's id."""
    lookups = {Recording: "pk"}
    parents = [Recording]
    for parent in parents:
        for model in apps.get_models():
            for field in model._meta.concrete_fields:
                if field.related_model is parent and model not in lookups:
                    lookups[model] = f"{field.name}__{lookups[parent]}"
                    parents.append(model)
    return lookups | {Collection: "recordings__pk"}


def find_text_fields():
    """Return the label of every free-text field of those models. A field with `choices` is not free text."""
    return {
        f"{model._meta.label}.{field.name}"
        for model in find_recording_lookups()
        for field in model._meta.concrete_fields
        if isinstance(field, TEXT_FIELD_TYPES) and not field.choices
    }


def get_seeded_fields():
    return {f"{model}.{name}" for model, builders in SEEDED_FIELDS.items() for name in builders}


def seed_secret(recording, surname, labels, row_filters=None):
    """Write `surname` into the fields `labels` of the recording's rows. Return the labels that had a row.

    `row_filters` maps a model to further lookups that its rows must satisfy.
    """
    seeded_labels = set()
    for model, lookup in find_recording_lookups().items():
        builders = SEEDED_FIELDS.get(model._meta.label, {})
        names = [name for name in builders if f"{model._meta.label}.{name}" in labels]
        rows = model.objects.filter(**{lookup: recording.pk}, **(row_filters or {}).get(model, {}))
        for row in rows if names else ():
            values = {
                name: builders[name](Secret(surname, f"{model.__name__}_{name}"), row, getattr(row, name))
                for name in names
                if not isinstance(getattr(row, name), models.fields.files.FieldFile) or getattr(row, name)
            }
            model.objects.filter(pk=row.pk).update(**values)
            seeded_labels |= {f"{model._meta.label}.{name}" for name in values}
    return seeded_labels
