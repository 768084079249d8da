"""Marks the terms that were made from recordings, and stores their sources and those of nominations.

A draft left no mark on its terms, so it is recognized by its shape: one import whose terms have URIs made from
their labels, nothing but a label, and ids in the order of their label keys.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from django.db import migrations

from archive.text.name_matcher import NameMatcher
from archive.thesaurus.label_keys import build_heading_keys, build_label_key

Uses = dict[int, bool]  # By recording id: whether an anonymous user can read the use.


def iter_heading_uses(apps: Any) -> Iterator[tuple[str, int, bool]]:
    """Yield (label key, recording id, is_public) for each imported subject and keyword."""
    for recording in apps.get_model("recordings", "Recording").objects.iterator():
        matcher = NameMatcher(dict(enumerate(recording.restricted_phrases)))
        rows = recording.segments.values_list("subjects", "keywords", "veiled")
        for subjects, keywords, is_redacted in [(recording.subjects, recording.keywords, False), *rows]:
            for heading in (*subjects, *keywords):
                is_public = (
                    is_open(recording) and not is_redacted and not matcher.find_matches(heading.split())
                )
                yield from ((key, recording.pk, is_public) for key in build_heading_keys(heading))


def is_open(recording: Any) -> bool:
    return recording.access == "public" and not recording.sealed


def find_spoken_uses(apps: Any, names: set[str]) -> dict[str, Uses]:
    uses: dict[str, Uses] = defaultdict(dict)
    transcripts = apps.get_model("recordings", "Transcript").objects.select_related("recording")
    for transcript in transcripts.defer("word_times", "extra").iterator(100) if names else ():
        recording, words = (
            transcript.recording,
            [word for unit in transcript.units for word in unit[0].split()],
        )
        text, is_public = " ".join(words), is_open(recording)
        for restriction in recording.restrictions.all():
            is_public &= not restriction.adrift
            for index in range(restriction.first_word or 0, min(restriction.end_word or 0, len(words))):
                words[index] = "-"
        public_text = " ".join(words) if is_public else ""
        for name in names:
            if name in text and (pattern := re.compile(rf"\b{re.escape(name)}\b")).search(text):
                uses[name][recording.pk] = bool(pattern.search(public_text))
    return uses


def is_bare(term: Any) -> bool:
    """Return whether `term` has nothing but its label, apart from what staff have added."""
    return (
        ("labels" in term.edited or len(term.labels.all()) == 1)
        and ("scope_note" in term.edited or not term.scope_note)
        and ("parents" in term.edited or not term.parent_links.all())
    )


def has_draft_shape(terms: list[Any]) -> bool:
    if any(term.scheme or not term.uri.startswith("urn:earmark:term:") for term in terms):
        return False
    # A later import, such as the starter, can have added detail to a few of a draft's terms.
    bare_terms = list(filter(is_bare, terms))
    keys = [build_label_key(term.label) for term in bare_terms if "labels" not in term.edited]
    return 2 * len(bare_terms) > len(terms) and keys == sorted(keys)


def mark_drafted_terms(apps: Any, schema_editor: Any) -> None:
    term_model, nomination_model = (
        apps.get_model("thesaurus", "Term"),
        apps.get_model("indexing", "Nomination"),
    )
    source_model = apps.get_model("recordings", "TermSource")
    nominations = list(nomination_model.objects.select_related("segment"))
    if not (nominations or term_model.objects.exists()):
        return
    heading_uses: dict[str, Uses] = defaultdict(dict)
    for key, recording_id, is_public in iter_heading_uses(apps):
        heading_uses[key][recording_id] = heading_uses[key].get(recording_id, False) or is_public
    spoken_uses = find_spoken_uses(apps, {item.label for item in nominations if item.ground == "name"})
    has_deletions = apps.get_model("recordings", "Tombstone").objects.exists()

    nominations_by_term = defaultdict(list)
    for nomination in nominations:
        recording_ids = {
            "indexer": [nomination.segment.recording_id] if nomination.segment else [],
            "keyword": list(heading_uses[build_label_key(nomination.label)]),
            "name": list(spoken_uses[nomination.label]),
        }[nomination.ground]
        nomination.recordings.set(recording_ids)
        nominations_by_term[nomination.term_id].append(nomination)

    def find_uses(term: Any) -> Uses:
        pairs = [
            pair for label in term.labels.all() for pair in heading_uses[build_label_key(label.text)].items()
        ]
        for nomination in nominations_by_term[term.pk]:
            pairs += spoken_uses[nomination.label].items() if nomination.ground == "name" else ()
        confirmed = term.assignments.filter(status="confirmed").values_list(
            "segment__recording",
            "segment__recording__access",
            "segment__recording__sealed",
            "segment__veiled",
        )
        pairs += [
            (pk, access == "public" and not (sealed or veiled)) for pk, access, sealed, veiled in confirmed
        ]
        return dict(sorted(pairs))  # True sorts after False, so one public use decides.

    terms_by_origin = defaultdict(list)
    for term in term_model.objects.order_by("pk").prefetch_related("labels", "parent_links").iterator(2000):
        terms_by_origin[term.origin].append(term)
    staff_terms = terms_by_origin.pop(None, [])
    # Approval as a synonym also sets `Nomination.term`. Approval as a term stores that label first or second.
    drafted = [
        term
        for term in staff_terms
        if {label.text for label in sorted(term.labels.all(), key=lambda label: label.pk)[:2]}
        & {nomination.label for nomination in nominations_by_term[term.pk]}
    ]
    for terms in filter(has_draft_shape, terms_by_origin.values()):
        # A sorted list of terms has the same shape. After a deletion the two cannot be told apart.
        if (
            has_deletions
            or any(term.unlisted for term in terms)
            or 2 * sum(bool(find_uses(term)) for term in terms) > len(terms)
        ):
            drafted += filter(is_bare, terms)

    for term in drafted:
        uses = find_uses(term)
        phrase = next((item.label for item in nominations_by_term[term.pk] if item.ground == "name"), "")
        source_model.objects.bulk_create(
            source_model(
                term=term,
                recording_id=recording_id,
                transcript_phrase=phrase if recording_id in spoken_uses[phrase] else "",
                is_current=True,
                is_public=is_public,
            )
            for recording_id, is_public in uses.items()
        )
        term_model.objects.filter(pk=term.pk).update(is_drafted=True, unlisted=not any(uses.values()))
    apps.get_model("thesaurus", "Edition").objects.update(stamp=uuid4())


class Migration(migrations.Migration):
    dependencies = [("indexing", "0002_term_visibility"), ("recordings", "0008_term_visibility")]

    operations = [migrations.RunPython(mark_drafted_terms, migrations.RunPython.noop)]
