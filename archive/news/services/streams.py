"""Incremental topic detection and tracking.

Each source file is fed once to the detector and once to the tracker. Their state is checkpointed in the
same transaction as their results.
"""

import hashlib
import io
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import IO, TypeVar

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F, QuerySet

from archive.core.exceptions import RetryTask
from archive.news.models import Story, StreamCheckpoint, SubscriptionMatch, Topic, TopicSubscription
from archive.news.selectors.story_text import load_tdt_stories
from archive.news.services.stories import register_broadcast_stories
from archive.recordings.models import Recording, generate_storage_name
from archive.recordings.services.deletion import schedule_file_deletion
from tdt.detection import Detector, Placement
from tdt.state import StateError
from tdt.stories import ProgressCallback
from tdt.tracking import Match, Tracker

logger = logging.getLogger(__name__)
StreamState = TypeVar("StreamState")
Verdict = SubscriptionMatch.Verdict

STORIES_PER_COMMIT = 4_000
MAX_BACKFILL_STORIES = 20_000  # Per subscription, counted from the day of its earliest example.


def load_checkpoint(
    checkpoint: StreamCheckpoint, load_state: Callable[[IO[bytes]], StreamState]
) -> StreamState | None:
    """Return the saved state, or None if its file is missing or unreadable."""
    if not checkpoint.state:
        return None
    try:
        with default_storage.open(checkpoint.state.name) as file:
            return load_state(file)
    except (FileNotFoundError, StateError) as error:
        if checkpoint.file_count:
            logger.warning("Rebuilding the %s: %s", checkpoint, error)
        return None


@contextmanager
def save_checkpoint(
    checkpoint: StreamCheckpoint,
    save_state: Callable[[IO[bytes]], None],
    source_files: list[list[Story]],
    number_field: str,
) -> Iterator[None]:
    """Open a transaction that saves the state, and numbers the stories of `source_files` in `number_field`.

    Raises `RetryTask` if the checkpoint has changed since it was read, as after an expired lease.
    """
    save_state(buffer := io.BytesIO())
    old_name = checkpoint.state.name
    new_name = default_storage.save(generate_storage_name(checkpoint, "state.npz"), File(buffer))
    try:
        with transaction.atomic():
            unchanged_row = StreamCheckpoint.objects.filter(pk=checkpoint.pk, state=old_name)
            if not unchanged_row.update(state=new_name, file_count=checkpoint.file_count + len(source_files)):
                raise RetryTask
            for number, stories in enumerate(source_files, checkpoint.file_count + 1):
                Story.objects.filter(pk__in=[story.pk for story in stories]).update(**{number_field: number})
            yield
            if old_name:
                schedule_file_deletion([old_name])
    except BaseException:
        default_storage.delete(new_name)
        raise
    checkpoint.refresh_from_db()


def iter_source_files(stories: QuerySet[Story], order_field: str) -> Iterator[list[Story]]:
    """Yield `stories` in order of `order_field`, grouped by that field and by recording."""
    rows = stories.select_related("segment", "recording").order_by(order_field, "segment__first_word", "pk")
    for _, group in groupby(rows.iterator(), lambda story: (story.recording_id, getattr(story, order_field))):
        yield list(group)


def iter_commit_batches(stories: QuerySet[Story]) -> Iterator[list[list[Story]]]:
    """Yield batches of about `STORIES_PER_COMMIT` stories, as one source file per recording, oldest first.

    The last batch may be empty, so that a job without new stories still commits.
    """
    recordings = Recording.objects.filter(pk__in=stories.values("recording"))
    recordings = recordings.order_by(F("sort_date").asc(nulls_last=True), "pk")
    batch, story_count = [], 0
    for recording_id in list(recordings.values_list("pk", flat=True)):
        for source_file in iter_source_files(stories.filter(recording=recording_id), "recording_id"):
            batch.append(source_file)
            story_count += len(source_file)
        if story_count >= STORIES_PER_COMMIT:
            yield batch
            batch, story_count = [], 0
    yield batch


def run_detection(report_progress: ProgressCallback) -> None:
    """Assign a topic to every story that the detector has not processed."""
    register_broadcast_stories()
    checkpoint, _ = StreamCheckpoint.objects.get_or_create(name="detector")
    placements: list[Placement] = []
    if not (detector := load_checkpoint(checkpoint, Detector.load)):
        detector, placements = rebuild_detector(report_progress)
    moved_ids_by_topic = apply_manual_moves(detector, Story.objects.filter(has_pending_move=True))
    buffered_ids = set(map(int, detector.story_ids))
    existing_stories = Story.objects.filter(pk__in=buffered_ids, segment__is_story=True)
    deleted_ids = buffered_ids - set(existing_stories.values_list("pk", flat=True))
    detector.remove(map(str, deleted_ids))

    pending_stories = Story.objects.filter(detection_file_number=0, segment__is_story=True)
    done_count, total_count = 0, pending_stories.count()
    for batch in iter_commit_batches(pending_stories):
        for source_file in batch:
            placements += detector.add_file(load_tdt_stories(source_file))
            done_count += len(source_file)
            report_progress(done_count, total_count)
        with save_checkpoint(checkpoint, detector.save, batch, "detection_file_number"):
            save_assignments(placements)
            # A story that was moved again stays pending.
            for topic_key, story_ids in moved_ids_by_topic.items():
                Story.objects.filter(pk__in=story_ids, topic__key=topic_key).update(has_pending_move=False)
            update_retired_topics(detector.get_active_topics())
        placements, moved_ids_by_topic = [], {}


def rebuild_detector(report_progress: ProgressCallback) -> tuple[Detector, list[Placement]]:
    """Replay the processed source files. Return the detector and the placements of unsettled stories.

    Settled stories keep their stored topics.
    """
    detector, stories = Detector(), Story.objects.filter(detection_file_number__gt=0)
    placements: dict[int, Placement] = {}
    total_count = stories.count()
    for source_file in iter_source_files(stories, "detection_file_number"):
        for placement in detector.add_file(load_tdt_stories(source_file)):
            placements[int(placement.story)] = placement
        report_progress(len(placements), total_count)
    settled_stories = stories.filter(is_settled=True, pk__in=list(map(int, detector.story_ids)))
    stored_keys = settled_stories.values_list("pk", "topic__key")
    mismatched_ids = [pk for pk, topic_key in stored_keys if placements[pk].topic != topic_key]
    apply_manual_moves(detector, Story.objects.filter(pk__in=mismatched_ids))
    return detector, [placements[pk] for pk in stories.filter(is_settled=False).values_list("pk", flat=True)]


def apply_manual_moves(detector: Detector, stories: QuerySet[Story]) -> dict[str | None, list[int]]:
    """Move `stories` to their stored topics in `detector`. Return their ids by topic key."""
    moved_ids_by_topic: dict[str | None, list[int]] = defaultdict(list)
    processed_stories = stories.filter(detection_file_number__gt=0).order_by("pk")
    for story_id, topic_key in processed_stories.values_list("pk", "topic__key"):
        moved_ids_by_topic[topic_key].append(story_id)
    for target_key, story_ids in moved_ids_by_topic.items():
        if target_key:
            detector.move(map(str, story_ids), target_key)
        else:
            detector.remove(map(str, story_ids))
    return moved_ids_by_topic


def save_assignments(placements: Iterable[Placement]) -> None:
    """Store the last placement of each story, unless the story is settled or manually assigned."""
    last_placements = {int(placement.story): placement for placement in placements}
    topic_keys = sorted({placement.topic for placement in last_placements.values()})
    topics = Topic.objects.in_bulk(topic_keys, field_name="key")
    new_topics = Topic.objects.bulk_create([Topic(key=key) for key in topic_keys if key not in topics])
    topics |= {topic.key: topic for topic in new_topics}
    movable_stories = Story.objects.filter(is_manually_assigned=False, is_settled=False)
    stories = movable_stories.select_for_update().in_bulk(last_placements).values()
    previous_topic_ids = {story.topic_id for story in stories if story.topic_id}
    for story in stories:
        placement = last_placements[story.pk]
        topic = topics[placement.topic]
        story.topic_id = topic.merged_into_id or topic.pk
        story.score, story.is_settled = placement.score, placement.settled
    fields = ["topic", "score", "is_settled"]
    Story.objects.bulk_create(stories, update_conflicts=True, update_fields=fields, unique_fields=["id"])
    # A topic with a revision is referenced by a change that can be undone.
    Topic.objects.filter(
        pk__in=previous_topic_ids, stories=None, title="", merged_into=None, revision=0
    ).delete()


def update_retired_topics(active_keys: set[str]) -> None:
    Topic.objects.filter(is_retired=False).exclude(key__in=active_keys).update(is_retired=True)
    Topic.objects.filter(is_retired=True, key__in=active_keys).update(is_retired=False)


def run_tracking(report_progress: ProgressCallback) -> None:
    """Retrain subscriptions whose judgements have changed, and match all subscriptions to new stories."""
    register_broadcast_stories()
    checkpoint, _ = StreamCheckpoint.objects.get_or_create(name="tracker")
    if not (tracker := load_checkpoint(checkpoint, Tracker.load)):
        tracker = Tracker()
        processed_stories = Story.objects.filter(tracking_file_number__gt=0)
        for source_file in iter_source_files(processed_stories, "tracking_file_number"):
            tracker.add_file(load_tdt_stories(source_file))
    subscriptions = {
        str(subscription.pk): subscription
        for subscription in TopicSubscription.objects.filter(matches__verdict=Verdict.ON).distinct()
    }
    for topic_key in set(tracker.topics) - set(subscriptions):
        tracker.unfollow(topic_key)
    matches, retrained_subscriptions = [], []
    for topic_key, subscription in subscriptions.items():
        checksum = compute_judgement_checksum(subscription)
        if checksum != subscription.judgement_checksum or topic_key not in tracker.topics:
            matches += start_tracking(tracker, subscription)
            subscription.judgement_checksum = checksum
            retrained_subscriptions.append(subscription)

    pending_stories = Story.objects.filter(tracking_file_number=0, segment__is_story=True)
    done_count, total_count = 0, pending_stories.count()
    for batch in iter_commit_batches(pending_stories):
        for source_file in batch:
            matches += tracker.add_file(load_tdt_stories(source_file))
            done_count += len(source_file)
            report_progress(done_count, total_count)
        with save_checkpoint(checkpoint, tracker.save, batch, "tracking_file_number"):
            TopicSubscription.objects.bulk_update(retrained_subscriptions, ["judgement_checksum"])
            SubscriptionMatch.objects.filter(
                subscription__in=retrained_subscriptions, verdict=Verdict.FOUND
            ).delete()
            save_matches(matches)
        matches, retrained_subscriptions = [], []


def compute_judgement_checksum(subscription: TopicSubscription) -> str:
    """Return a hash of the user's judgements, and of the restriction revisions of the judged stories."""
    judgements = subscription.matches.exclude(verdict=Verdict.FOUND).order_by("story")
    rows = judgements.values_list("story", "verdict", "story__recording__restriction_revision")
    return hashlib.sha256(repr(list(rows)).encode()).hexdigest()


def get_judged_stories(subscription: TopicSubscription, verdict: str) -> QuerySet[Story]:
    stories = Story.objects.filter(matches__subscription=subscription, matches__verdict=verdict)
    return stories.select_related("segment", "recording").order_by("day", "pk")


def start_tracking(tracker: Tracker, subscription: TopicSubscription) -> list[Match]:
    """Train `tracker` on the judgements, and return the matches among the stories since the first example."""
    topic_key, examples = str(subscription.pk), list(get_judged_stories(subscription, Verdict.ON))
    if not examples:  # The subscription was deleted while this job ran.
        return []
    negative_examples = get_judged_stories(subscription, Verdict.OFF)
    tracker.follow(topic_key, load_tdt_stories(examples), load_tdt_stories(negative_examples))
    later_stories = Story.objects.filter(tracking_file_number__gt=0, day__gte=examples[0].day)
    backfill_ids = later_stories.order_by("day", "tracking_file_number").values("pk")[:MAX_BACKFILL_STORIES]
    return [
        match
        for source_file in iter_source_files(
            Story.objects.filter(pk__in=backfill_ids), "tracking_file_number"
        )
        for match in tracker.catch_up(topic_key, load_tdt_stories(source_file))
    ]


def save_matches(matches: Sequence[Match]) -> None:
    """Store `matches`, except where the story is already judged, or it or the subscription was deleted."""
    subscription_ids = set(TopicSubscription.objects.values_list("pk", flat=True))
    existing_stories = Story.objects.only("pk").in_bulk({int(match.story) for match in matches})
    rows = (
        SubscriptionMatch(subscription_id=int(match.topic), story_id=int(match.story), score=match.score)
        for match in matches
    )
    SubscriptionMatch.objects.bulk_create(
        (row for row in rows if row.subscription_id in subscription_ids and row.story_id in existing_stories),
        ignore_conflicts=True,
    )
