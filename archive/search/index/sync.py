"""Synchronizes this host's index with the database."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

import msgspec
import tantivy
from django.conf import settings
from django.db.models import Count
from filelock import FileLock

from archive.indexing.models import Assignment
from archive.jobs.job_types import JobType
from archive.jobs.models import Job
from archive.recordings.models import Collection, Recording
from archive.search.index import reader, versions
from archive.search.index.documents import DocumentBuilder, TermFieldBuilder, get_term_field_builder
from archive.search.index.schema import MANIFEST, SCHEMA, IndexManifest, build_term_query
from archive.thesaurus.models import ThesaurusVersion
from archive.thesaurus.snapshot import get_snapshot

logger = logging.getLogger(__name__)

BATCH_SIZE = 20  # Recordings.
COMMIT_INTERVAL_SECONDS = 8  # After each commit of a long rebuild, newly changed recordings go first.
WRITER_HEAP_BYTES = 200_000_000


def get_last_reindex_time() -> float:
    """Return the timestamp at which the latest `reindex` job was created, or 0."""
    created_at = Job.objects.filter(kind=JobType.REINDEX).values_list("created_at", flat=True).first()
    return created_at.timestamp() if created_at else 0


def get_change_token() -> object:
    """Return a cheaply computed value that changes whenever the index may need an update."""
    recording_state = Recording.objects.aggregate(Count("pk"), **versions.CHANGE_AGGREGATES)
    collection_ids = list(Collection.objects.filter(show_suggestions=True).values_list("pk"))
    return recording_state, collection_ids, ThesaurusVersion.get_cache_key(), get_last_reindex_time()


def sync_index(report_progress: Callable[[int, int], None] = lambda done_count, total_count: None) -> None:
    """Update the index until it matches the database. A file lock allows one writer per host."""
    total_count = 0
    while True:
        with FileLock(settings.HOME / "search.lock"):
            done_count, remaining_count = commit_pending_changes()
        if not remaining_count:
            return
        total_count = max(total_count, done_count + remaining_count)
        report_progress(total_count - remaining_count, total_count)


def commit_pending_changes() -> tuple[int, int]:
    """Write one commit. Return the number of recordings processed, and the number remaining."""
    old_manifest = open_or_recreate_index().manifest
    manifest = msgspec.structs.replace(
        old_manifest,
        versions=dict(old_manifest.versions),
        stale_recording_ids=set(old_manifest.stale_recording_ids),
    )
    current_versions = versions.load_current_versions()
    term_field_builder = get_term_field_builder(get_snapshot())
    deleted_ids = manifest.versions.keys() - current_versions.keys()
    apply_thesaurus_changes(manifest, term_field_builder)
    # A deleted document's text stays on disk until every document in its Tantivy segment is rewritten.
    if (reindex_time := get_last_reindex_time()) != manifest.reindex_requested_at or deleted_ids:
        manifest.stale_recording_ids, manifest.reindex_requested_at = set(manifest.versions), reindex_time
    changed_ids = [pk for pk, version in current_versions.items() if version != manifest.versions.get(pk)]
    changed_ids.sort(key=lambda pk: current_versions[pk].updated_at, reverse=True)
    manifest.stale_recording_ids &= current_versions.keys()
    queue = [*changed_ids, *sorted(manifest.stale_recording_ids.difference(changed_ids))]
    if not queue and not deleted_ids and manifest == old_manifest:
        return 0, 0

    done_count, deadline = 0, time.monotonic() + COMMIT_INTERVAL_SECONDS
    with open_writer(manifest, old_manifest) as writer:
        for pk in deleted_ids:
            writer.delete_documents_by_query(build_term_query("recording", pk))
            del manifest.versions[pk]
        while done_count < len(queue) and time.monotonic() < deadline:
            batch_ids = queue[done_count : done_count + BATCH_SIZE]
            for pk in index_recordings(writer, batch_ids, term_field_builder):
                manifest.versions[pk] = current_versions[pk]
            manifest.stale_recording_ids.difference_update(batch_ids)
            done_count += len(batch_ids)
    return done_count, len(queue) - done_count


def index_recordings(
    writer: tantivy.IndexWriter, recording_ids: list[int], term_field_builder: TermFieldBuilder
) -> Iterator[int]:
    """Replace each recording's documents and yield its id. A recording that fails is logged and skipped."""
    recordings = list(Recording.objects.filter(pk__in=recording_ids).select_related("collection"))
    document_builder = DocumentBuilder(recordings, term_field_builder)
    for recording in recordings:
        try:
            documents = list(document_builder.build_documents(recording))
        except (ValueError, TypeError, LookupError) as error:
            logger.error("Recording %s cannot be indexed: %s", recording.pk, type(error).__name__)
            continue
        writer.delete_documents_by_query(build_term_query("recording", recording.pk))
        for document in documents:
            writer.add_document(document)
        yield recording.pk


def apply_thesaurus_changes(manifest: IndexManifest, term_field_builder: TermFieldBuilder) -> None:
    """Mark as stale in `manifest` the recordings that have a term whose checksum has changed."""
    cache_key = term_field_builder.thesaurus.cache_key
    if manifest.thesaurus_cache_key == cache_key:
        return
    checksums = term_field_builder.compute_checksums()
    changed_ids = (pk for pk, checksum in checksums.items() if checksum != manifest.term_checksums.get(pk))
    while manifest.versions and (batch_ids := list(islice(changed_ids, 10_000))):
        assignments = Assignment.objects.filter(term__in=batch_ids)
        manifest.stale_recording_ids.update(
            assignments.values_list("segment__recording", flat=True).distinct()
        )
    manifest.thesaurus_cache_key, manifest.term_checksums = cache_key, checksums


def open_or_recreate_index() -> reader.IndexSnapshot:
    """Return the latest commit, after replacing an unusable index with an empty one."""
    try:
        return reader.get_latest_snapshot()
    except reader.UnusableIndexError as error:
        directory = reader.get_index_directory()
        if directory.exists():
            logger.warning("Rebuilding the search index: %s", error)
            shutil.rmtree(directory)
        directory.mkdir()
        tantivy.Index(SCHEMA, str(directory))
        return reader.get_latest_snapshot()


@contextmanager
def open_writer(manifest: IndexManifest, old_manifest: IndexManifest) -> Iterator[tantivy.IndexWriter]:
    """Yield a writer. On exit, commit its documents atomically with `manifest`, if `manifest` has changed."""
    index = tantivy.Index.open(str(reader.get_index_directory()))
    index.config_reader("Manual")
    writer = index.writer(WRITER_HEAP_BYTES, num_threads=1)
    try:
        yield writer
        if manifest == old_manifest:
            return
        writer.delete_documents_by_query(build_term_query("audience", MANIFEST))
        fields = {"audience": MANIFEST, "stored": msgspec.msgpack.encode(manifest)}
        writer.add_document(tantivy.Document.from_dict(fields, SCHEMA))
        writer.commit()
    finally:
        writer.wait_merging_threads()
