"""Stores imported stories as newswire recordings, registers broadcast stories, and erases deleted ones."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import groupby, islice

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from archive.formats import documents
from archive.formats.parsing.access import get_strictest_level
from archive.news.models import Story, StreamCheckpoint, SubscriptionMatch, Topic, TopicSubscription
from archive.news.selectors import story_text
from archive.recordings import transcripts
from archive.recordings.locking import lock_for_derived_write, lock_for_update
from archive.recordings.models import Access, Collection, Recording, Segment
from archive.recordings.redaction import Audience, RecordingContent
from archive.recordings.services.deletion import IdentifierMatcher, schedule_file_deletion
from archive.recordings.services.metadata import tighten_access
from archive.text.offsets import iter_units_with_offsets, split_words
from tdt.stories import STORIES_PER_FILE


def compute_story_key(story: documents.StoryDocument) -> str:
    """Return the hash that identifies `story` across imports. Its id alone is unique only within a file."""
    key_parts = (story.id, story.source, story.date[:10], story.title or story.text)
    return hashlib.sha256("\n".join(key_parts).encode()).hexdigest()


def split_paragraphs(story: documents.StoryDocument) -> list[documents.Unit]:
    return [documents.Unit(line.strip()) for line in story.text.splitlines() if line.strip()]


def group_into_files(stories: Sequence[documents.StoryDocument]) -> Iterator[list[documents.StoryDocument]]:
    """Group consecutive stories that share a source file, an access level and a language.

    Stories without a file name are split into groups of `STORIES_PER_FILE`.
    """
    for (file_name, *_), group in groupby(
        stories, key=lambda story: (story.file, story.access, story.language)
    ):
        while source_file := list(islice(group, None if file_name else STORIES_PER_FILE)):
            yield source_file


@transaction.atomic
def store_stories(
    stories: Sequence[documents.StoryDocument], *, collection: Collection, access: str | None
) -> list[Recording]:
    """Create or update `stories`, and return the recordings that contain them."""
    new_documents = {compute_story_key(story): story for story in stories}
    existing_stories: list[Story] = []
    keys = iter(list(new_documents))
    while batch := list(islice(keys, 5_000)):
        existing_stories += Story.objects.exclude(key="").filter(key__in=batch).select_related("recording")
    recordings = []
    for recording, group in groupby(
        sorted(existing_stories, key=lambda story_row: story_row.recording_id),
        lambda story_row: story_row.recording,
    ):
        documents_by_segment = {story_row.segment_id: new_documents.pop(story_row.key) for story_row in group}
        update_story_texts(recording, documents_by_segment)
        # `access` is ignored here: an import's default must not hide a recording that was since published.
        if (
            strictest_level := get_strictest_level(
                recording.access, *(story.access for story in documents_by_segment.values())
            )
        ) != recording.access:
            tighten_access(recording, None, strictest_level or Access.STAFF)
        recordings.append(recording)
    return recordings + [
        create_newswire_recording(source_file, collection, access)
        for source_file in group_into_files(list(new_documents.values()))
    ]


def create_newswire_recording(
    source_file: Sequence[documents.StoryDocument], collection: Collection, access: str | None
) -> Recording:
    first_story, sources = source_file[0], {story.source for story in source_file}
    source, day = (
        first_story.source if len(sources) == 1 else "",
        min(story.date[:10] for story in source_file),
    )
    needs_suffix = not first_story.file or Recording.objects.filter(accession=first_story.file).exists()
    recording = Recording.objects.create(
        accession=f"{first_story.file or 'news'}-{compute_story_key(first_story)[:10]}"
        if needs_suffix
        else first_story.file,
        kind=Recording.Kind.NEWSWIRE,
        collection=collection,
        title=", ".join(filter(None, [source or "News", day or first_story.file])),
        source=source,
        date=day,
        sort_date=date.fromisoformat(day) if day else None,
        language=first_story.language,
        access=get_strictest_level(access or Access.STAFF, first_story.access) or Access.STAFF,
    )
    with lock_for_update(recording):
        transcripts.save_units(recording, [unit for story in source_file for unit in split_paragraphs(story)])
        story_rows, end_word = [], 0
        for story in source_file:
            words, day = story.text.split(), story.date[:10]
            segment = Segment(recording=recording, title=story.title, source_id=story.id)
            segment.first_word, segment.end_word = end_word, (end_word := end_word + len(words))
            story_row = Story(
                segment=segment,
                recording=recording,
                key=compute_story_key(story),
                source=story.source,
                url=story.url,
            )
            story_row.day, story_row.has_date = (
                date.fromisoformat(day) if day else timezone.localdate(),
                bool(day),
            )
            story_text.set_excerpt(story_row, words)
            story_rows.append(story_row)
        Segment.objects.bulk_create(story_row.segment for story_row in story_rows)
        Story.objects.bulk_create(story_rows)
    return recording


def update_story_texts(
    recording: Recording, documents_by_segment: dict[int, documents.StoryDocument]
) -> None:
    """Replace story texts with reimported ones, unless staff have edited the transcript or its segments."""
    if "transcript" in recording.edited_fields:
        return
    units, segments = (
        list(iter_units_with_offsets(transcripts.load_unredacted_units(recording))),
        list(recording.segments.all()),
    )
    old_units = [
        [unit for first_word, unit in units if first_word in segment.word_range] for segment in segments
    ]
    new_units = [
        split_paragraphs(documents_by_segment[segment.pk])
        if segment.pk in documents_by_segment
        else story_units
        for segment, story_units in zip(segments, old_units, strict=True)
    ]
    has_original_segments = (
        all(segment.source_id for segment in segments) and len(segments) == recording.stories.count()
    )
    if has_original_segments and list(map(split_words, old_units)) != list(map(split_words, new_units)):
        with lock_for_update(recording):
            transcripts.save_units(recording, [unit for story_units in new_units for unit in story_units])
            end_word = 0
            for segment, story_units in zip(segments, new_units, strict=True):
                segment.first_word, segment.end_word = (
                    end_word,
                    (end_word := end_word + len(split_words(story_units))),
                )
            Segment.objects.bulk_update(segments, ["first_word", "end_word"])


def register_broadcast_stories() -> None:
    """Create a `Story` for each news segment that has none, and delete those of non-story segments."""
    Story.objects.filter(segment__is_story=False, key="").delete()
    unregistered_segments = Segment.objects.filter(is_story=True, story=None).exclude(
        recording__kind=Recording.Kind.INTERVIEW
    )
    for recording in Recording.objects.filter(pk__in=unregistered_segments.values("recording")).order_by(
        "pk"
    ):
        with lock_for_derived_write(recording):
            shared_fields = {
                "source": recording.source,
                "day": recording.sort_date or timezone.localdate(recording.created_at),
                "has_date": bool(recording.sort_date),
            }
            stories = [
                Story(segment=segment, recording=recording, **shared_fields)
                for segment in unregistered_segments.filter(recording=recording)
            ]
            words = split_words(RecordingContent(recording, Audience.PUBLIC).units)
            for story in stories:
                story_text.set_excerpt(
                    story, words[story.segment.word_range.start : story.segment.word_range.stop]
                )
            Story.objects.bulk_create(stories)


def erase_news_data(recording: Recording, matcher: IdentifierMatcher) -> None:
    """Erase the data of `recording` from topics, subscriptions and checkpoints.

    Call it inside the deletion's transaction, while the stories of `recording` still exist.
    """
    if recording.kind == Recording.Kind.INTERVIEW and not recording.stories.exists():
        return
    other_stories = Story.objects.exclude(recording=recording)
    topic_ids = set(recording.stories.exclude(topic=None).values_list("topic", flat=True))
    Topic.objects.filter(pk__in=topic_ids).exclude(
        Exists(other_stories.filter(topic=OuterRef("pk")))
    ).delete()
    matcher.erase_fields(Topic.objects.filter(Q(pk__in=topic_ids) | Q(merged_into__in=topic_ids)), "title")

    examples = SubscriptionMatch.objects.filter(verdict=SubscriptionMatch.Verdict.ON)
    subscriptions = TopicSubscription.objects.filter(
        pk__in=examples.filter(story__recording=recording).values("subscription")
    )
    other_examples = examples.filter(subscription=OuterRef("pk")).exclude(story__recording=recording)
    subscriptions.exclude(Exists(other_examples)).update(title="")
    matcher.erase_fields(subscriptions, "title")
    reset_stream_checkpoints()


def reset_stream_checkpoints() -> None:
    """Discard the detector's and tracker's state, whose vocabulary holds the words of every story.

    The next job rebuilds it from the remaining stories. Each row gets a new id, so that a running job,
    which may have read the deleted stories, fails its conditional update and starts again.
    """
    for checkpoint in StreamCheckpoint.objects.select_for_update():
        schedule_file_deletion([checkpoint.state.name or ""])
        checkpoint.delete()
        StreamCheckpoint.objects.create(name=checkpoint.name, file_count=checkpoint.file_count)
