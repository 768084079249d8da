"""The text of stories and the names of topics, read through the redaction layer."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet

import tdt.stories
from archive.accounts.models import Role, Viewer, has_role
from archive.news.models import Story
from archive.recordings.models import NameRestriction, Permission, Recording
from archive.recordings.redaction import Audience, RecordingContent, Redactor, load_redactors, redact_segments
from archive.text.offsets import split_words

EXCERPT_WORDS = 60


def get_text_version(story: Story) -> str:
    """Return a value that changes whenever the story's words may have changed."""
    recording, segment = story.recording, story.segment
    return (
        f"{recording.text_revision}.{recording.restriction_revision}.{segment.first_word}.{segment.end_word}"
    )


def set_excerpt(story: Story, words: list[str]) -> None:
    story.excerpt = " ".join(words[:EXCERPT_WORDS]) + " …" * (len(words) > EXCERPT_WORDS)
    story.excerpt_version = get_text_version(story)


def copy_for_viewer(viewer: Viewer, stories: Iterable[Story]) -> list[Story]:
    """Return read-only copies with redacted metadata. Their excerpts are not yet safe to display."""
    stories = list(stories)
    for story in stories:
        story.segment.recording = story.recording  # Saves a query.
    segments = redact_segments(viewer, [story.segment for story in stories])
    redactors = load_redactors(segment.recording for segment in segments if segment.is_redacted_copy)
    copies = []
    for story, segment in zip(stories, segments, strict=True):
        duplicate = copy.copy(story)
        duplicate.is_redacted_copy = True
        duplicate.segment, duplicate.recording = segment, segment.recording
        if redactor := redactors.get(story.recording_id):
            duplicate.source, duplicate.url = (
                redactor.redact_text(story.source),
                redactor.redact_url(story.url),
            )
        copies.append(duplicate)
    return copies


def load_story_words(stories: list[Story]) -> list[list[str]]:
    """Return the words of each copy from `copy_for_viewer`. Each transcript is loaded once."""

    @cache
    def load_words(recording: Recording) -> list[str]:
        audience = Audience.PUBLIC if recording.is_redacted_copy else Audience.STAFF
        return split_words(RecordingContent(recording, audience).units)

    return [
        load_words(story.recording)[story.segment.word_range.start : story.segment.word_range.stop]
        for story in stories
    ]


def redact_stories(viewer: Viewer, stories: Iterable[Story]) -> list[Story]:
    """Return copies of `stories` as `viewer` may read them. Pages, the API and feeds show only these.

    A stored excerpt is used only if it is current and nothing in its recording has ever been restricted.
    """
    copies = copy_for_viewer(viewer, stories)
    outdated_stories = [
        story
        for story in copies
        if story.recording.restriction_revision or story.excerpt_version != get_text_version(story)
    ]
    for story, words in zip(outdated_stories, load_story_words(outdated_stories), strict=True):
        set_excerpt(story, words)
    return copies


def load_story_redactors(viewer: Viewer, stories: QuerySet[Story]) -> dict[int, Redactor]:
    """Return by recording id the redactors that apply to `viewer`, omitting those that mask nothing."""
    if has_role(viewer, Role.ARCHIVIST):
        return {}
    recordings = Recording.objects.filter(pk__in=stories.values("recording"))
    if has_role(viewer, Role.INDEXER):
        recordings = recordings.exclude(pk__in=Recording.objects.visible_to(viewer, Permission.EDIT))
    if not NameRestriction.objects.exists():
        recordings = recordings.filter(restriction_revision__gt=0)
    return {pk: redactor for pk, redactor in load_redactors(recordings).items() if redactor}


def redact_titles(viewer: Viewer, titles: Mapping[int, str], group_field: str) -> dict[int, str]:
    """Mask in each user-entered title every name that is restricted in the recording of any of its stories.

    `titles` is keyed by topic or subscription id; `group_field` is the lookup from `Story` to that id.
    Stories that `viewer` may not read count too, since a title can describe them.
    """
    redacted_titles = dict(titles)
    stories = Story.objects.filter(**{f"{group_field}__in": [pk for pk, title in titles.items() if title]})
    if not (redactors := load_story_redactors(viewer, stories)):
        return redacted_titles
    distinct_redactors: dict[int, dict[str, Redactor]] = defaultdict(dict)
    for pk, recording_id in stories.values_list(group_field, "recording").distinct():
        if redactor := redactors.get(recording_id):
            distinct_redactors[pk][redactor.cache_key] = redactor
    for pk, redactors_by_key in distinct_redactors.items():
        for redactor in redactors_by_key.values():
            redacted_titles[pk] = redactor.redact_text(redacted_titles[pk])
    return redacted_titles


def build_tdt_story(story: Story, text: str) -> tdt.stories.Story:
    return tdt.stories.Story(
        id=str(story.pk),
        text=text,
        title=story.segment.title,
        date=story.day if story.has_date else None,
        source=story.source,
        language=story.recording.language,
    )


def load_tdt_stories(stories: Iterable[Story]) -> list[tdt.stories.Story]:
    """Return the input of the detector and the tracker: the public version of each story, in full."""
    copies = copy_for_viewer(AnonymousUser(), stories)
    return [
        build_tdt_story(story, " ".join(words))
        for story, words in zip(copies, load_story_words(copies), strict=True)
    ]


def get_headline(story: Story) -> str:
    """Return the title, or a headline built from the excerpt. `story` must come from `redact_stories`."""
    from tdt.headlines import build_headline

    return build_headline(build_tdt_story(story, story.excerpt))
