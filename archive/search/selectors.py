"""Reads of a user's saved passages."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import msgspec
from django.db.models import Count, QuerySet

from archive.accounts.models import User
from archive.recordings.models import build_permission_filter
from archive.search.index.schema import SpeakerTurn, StoredDocument, build_term_query
from archive.search.models import SavedPassage
from archive.search.params import SearchParams
from archive.search.results import Hit, build_hits
from archive.search.scope import get_search_scope
from archive.search.searcher import Search


class PassageResult(NamedTuple):
    passage: SavedPassage
    hit: Hit
    text: str


def get_saved_passages(user: User, list_name: str = "") -> QuerySet[SavedPassage]:
    """Return the passages of one list or of all. Those in unreadable recordings are hidden, not deleted."""
    passages = user.saved_passages.filter(build_permission_filter(user)).order_by("pk")
    return passages.filter(list_name=list_name) if list_name else passages


def count_passages_by_list(user: User) -> dict[str, int]:
    return dict(get_saved_passages(user).order_by("list_name").values_list("list_name").annotate(Count("pk")))


def load_passage_results(user: User, passages: Sequence[SavedPassage]) -> list[PassageResult]:
    """Read each passage's current text from the index, as `user` may see it."""
    scope = get_search_scope(user)

    @cache
    def load_recording_documents(recording_id: int) -> list[StoredDocument]:
        query = build_term_query("recording", recording_id)
        documents = scope.load_documents(query, scope.count_matches(query) + 1)
        return sorted(documents, key=lambda document: document.first_word)

    documents = [
        extract_passage(passage, load_recording_documents(passage.recording_id)) for passage in passages
    ]
    hits = build_hits(Search(scope, SearchParams()), documents)
    existing_ids = {hit.recording.pk for hit in hits}  # A recording may have been deleted concurrently.
    pairs = [pair for pair in zip(passages, documents, strict=True) if pair[1].recording_id in existing_ids]
    return [
        PassageResult(passage, hit, format_turns(document.turns))
        for (passage, document), hit in zip(pairs, hits, strict=True)
    ]


def format_turns(turns: Sequence[SpeakerTurn]) -> str:
    return "\n".join(f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text for turn in turns)


def extract_passage(passage: SavedPassage, documents: Sequence[StoredDocument]) -> StoredDocument:
    """Return a document with the words of `passage`, and the metadata of the one that overlaps it most."""
    turns: list[SpeakerTurn] = []
    word_range, match_scores = passage.word_range, []
    next_word = word_range.start  # Segments may overlap, and each word is copied only once.
    for document in documents:
        offset, overlap = document.first_word, 0
        for turn in document.turns:
            words = turn.text.split()
            start, stop = max(next_word - offset, 0), max(word_range.stop - offset, 0)
            if new_words := words[start:stop]:
                turns.append(SpeakerTurn(" ".join(new_words), turn.speaker, turn.is_interviewer))
                next_word = offset + start + len(new_words)
            overlap += len(words[max(word_range.start - offset, 0) : stop])
            offset += len(words)
        time_distance = abs((document.start or 0) - (passage.start or 0))
        match_scores.append((overlap, -abs(offset - word_range.stop), -time_distance))
    if documents:
        best_match = documents[match_scores.index(max(match_scores))]
    else:  # The recording is waiting to be indexed.
        best_match = StoredDocument(passage.recording_id, None, 0, None, "", [])
    return msgspec.structs.replace(
        best_match, turns=turns, first_word=word_range.start, start=passage.start, recording_metadata=[]
    )
