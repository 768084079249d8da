"""Writes to a user's saved searches, saved passages and lists."""

from django.db import transaction
from django.http import QueryDict

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.indexing.selectors.assignments import get_segment_or_404
from archive.recordings.models import Recording
from archive.search.active_filters import QueryString
from archive.search.models import DEFAULT_LIST_NAME, SavedPassage, SavedSearch
from archive.search.params import clean_query_params, parse_search_params
from archive.search.selectors import get_saved_passages


def save_search(user: User, query: str, name: str = "") -> SavedSearch:
    """Save the query string `query`. If `user` has already saved it, only the name changes."""
    query_params = clean_query_params(QueryDict(query.removeprefix("?")))
    params, normalized_query = parse_search_params(query_params), str(QueryString(query_params))
    saved_search = user.saved_searches.filter(query=normalized_query).first() or SavedSearch(user=user)
    saved_search.name, saved_search.query = name or params.q[:200] or "Search by terms", normalized_query
    saved_search.save()
    return saved_search


@transaction.atomic
def save_segment(user: User, segment_id: int, list_name: str = "", note: str = "") -> SavedPassage:
    """Save the segment's word range in `list_name`, by default the list of the user's latest passage."""
    # The lock prevents a transcript edit from shifting the word range between the read and the write.
    Recording.objects.select_for_update().filter(pk=get_segment_or_404(user, segment_id).recording_id).first()
    segment = get_segment_or_404(user, segment_id)
    latest_passage = user.saved_passages.order_by("pk").last()
    fields = {
        name: getattr(segment, name) for name in ("recording", "first_word", "end_word", "start", "end")
    }
    fields["list_name"] = list_name or (latest_passage.list_name if latest_passage else DEFAULT_LIST_NAME)
    if existing_passage := user.saved_passages.filter(**fields).first():
        return update_passage(existing_passage, note=note or None)
    return user.saved_passages.create(note=note, **fields)


def lock_passage(passage: SavedPassage) -> None:
    try:
        passage.refresh_from_db(from_queryset=SavedPassage.objects.select_for_update())
    except SavedPassage.DoesNotExist:
        raise ConflictError("This segment has been removed from your lists.") from None


def check_revision(passage: SavedPassage, expected_revision: int | None) -> None:
    if expected_revision not in (None, passage.revision):
        raise ConflictError("The note or list of this segment was changed after you opened it.")


@transaction.atomic
def update_passage(
    passage: SavedPassage,
    *,
    list_name: str | None = None,
    note: str | None = None,
    revision: int | None = None,
) -> SavedPassage:
    """Set the fields that are not None. Raises `ConflictError` if they differ and `revision` is stale."""
    lock_passage(passage)
    new_values = (list_name or passage.list_name, passage.note if note is None else note)
    if new_values != (passage.list_name, passage.note):
        check_revision(passage, revision)
        passage.list_name, passage.note = new_values
        passage.revision += 1
        passage.save(update_fields=["list_name", "note", "revision"])
    return passage


@transaction.atomic
def delete_passage(passage: SavedPassage, *, revision: int | None = None) -> None:
    lock_passage(passage)
    check_revision(passage, revision)
    passage.delete()


@transaction.atomic
def delete_list(user: User, list_name: str, expected_count: int | None = None) -> int:
    """Delete a list's visible passages and return their number.

    Raises `ConflictError` if `expected_count` is given and differs from that number.
    """
    passage_ids = list(get_saved_passages(user).filter(list_name=list_name).values_list("pk", flat=True))
    if expected_count not in (None, len(passage_ids)):
        raise ConflictError(
            f"The list was not deleted: its segment count is now {len(passage_ids)}, not {expected_count}."
        )
    SavedPassage.objects.filter(pk__in=passage_ids).delete()
    return len(passage_ids)
