"""Batches, cross-validation folds and label matrices of recordings."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from classify.serialization import StoredStruct
from classify.sparse import stack_rows
from classify.text import get_base_language
from classify.thesaurus import Thesaurus
from classify.timeline import SegmentTimeline
from classify.types import Recording

BATCH_SEGMENTS = 2000
BATCH_CHARACTERS = 6_000_000


def iter_batches(recordings: Iterable[Recording]) -> Iterator[list[Recording]]:
    """Yield consecutive `recordings` in batches that share a language. A recording is never split.

    To bound memory use, a batch ends once it has about `BATCH_SEGMENTS` segments or `BATCH_CHARACTERS`
    characters.
    """
    batch: list[Recording] = []
    fill_ratio = 0.0
    for recording in recordings:
        language = get_base_language(recording.language)
        if batch and (fill_ratio >= 1 or language != get_base_language(batch[0].language)):
            yield batch
            batch, fill_ratio = [], 0
        batch.append(recording)
        fill_ratio += sum(
            max(1 / BATCH_SEGMENTS, len(s.text or s.summary) / BATCH_CHARACTERS) for s in recording.segments
        )
    if batch:
        yield batch


def count_scorable_segments(recordings: Sequence[Recording]) -> np.ndarray:
    """Return the number of scorable segments in each of `recordings`, with shape (n_recordings,)."""
    return np.array([sum(segment.is_scorable for segment in recording.segments) for recording in recordings])


def assign_folds(sizes: np.ndarray, fold_count: int) -> np.ndarray:
    """Assign recordings to `fold_count` folds of about equal total size, greedily and deterministically.

    `sizes` and the returned fold indices have shape (n_recordings,).
    """
    permutation = np.random.default_rng(0).permutation(len(sizes))
    folds, fold_sizes = np.zeros(len(sizes), int), [0] * fold_count
    for index in permutation[np.argsort(-sizes[permutation], kind="stable")]:
        folds[index] = fold = fold_sizes.index(min(fold_sizes))
        fold_sizes[fold] += sizes[index]
    return folds


def assign_validation_folds(sizes: np.ndarray, min_fold_count: int, target_size: int) -> np.ndarray:
    """Assign recordings to folds, keeping only as many folds as validation needs.

    Parameters
    ----------
    sizes : ndarray of shape (n_recordings,)
        Number of scorable segments in each recording.
    min_fold_count : int
        Minimum number of folds to split into, if there are that many non-empty recordings.
    target_size : int
        Approximate total size of the folds to keep.

    Returns
    -------
    ndarray of shape (n_recordings,)
        Fold indices, with -1 for recordings that are never held out. All are -1 if fewer than two
        recordings are non-empty.
    """
    if np.count_nonzero(sizes) < 2:
        return np.full(len(sizes), -1)
    fold_count = min(max(min_fold_count, int(sizes.sum()) // target_size), int(np.count_nonzero(sizes)))
    folds = assign_folds(sizes, fold_count)
    validation_fold_count = max(1, round(target_size * fold_count / sizes.sum()))
    return np.where((sizes > 0) & (folds < validation_fold_count), folds, -1)


def encode_true_labels(recordings: Sequence[Recording], thesaurus: Thesaurus) -> csr_array:
    """Return confirmed terms, with shape (n_segments, n_terms). Rows of non-scorable segments are empty."""
    return thesaurus.encode_uris(s.confirmed if s.is_scorable else () for r in recordings for s in r.segments)


class LabelMatrix(StoredStruct, frozen=True):
    """Training labels of a sequence of segments.

    Attributes
    ----------
    confirmed : csr_array of shape (n_segments, n_terms)
        Positive labels.
    rejected : csr_array of shape (n_segments, n_terms)
        Explicit negative labels. Empty for complete segments, where every unconfirmed term is negative.
    shifted_confirmed : csr_array of shape (n_segments, n_terms)
        Positive labels of the segment `shift` positions later in the same recording.
    is_complete : bool ndarray of shape (n_segments,)
    positions : ndarray of shape (n_segments,)
        Relative position of each segment in its recording.
    """

    confirmed: csr_array
    rejected: csr_array
    shifted_confirmed: csr_array
    is_complete: np.ndarray
    positions: np.ndarray

    @classmethod
    def from_recordings(
        cls, recordings: Sequence[Recording], thesaurus: Thesaurus, shift: int = 1
    ) -> "LabelMatrix":
        """Encode the labels of every segment of `recordings` in the columns of `thesaurus`."""
        segments = [segment for recording in recordings for segment in recording.segments]
        timeline = SegmentTimeline.from_recordings(recordings)
        confirmed = thesaurus.encode_uris(segment.confirmed for segment in segments)
        rejected = thesaurus.encode_uris(
            () if s.complete else {*s.rejected} - {*s.confirmed} for s in segments
        )
        return cls(
            confirmed=confirmed,
            rejected=rejected,
            shifted_confirmed=timeline.build_shift_matrix(shift) @ confirmed,
            is_complete=np.array([segment.complete for segment in segments], bool),
            positions=timeline.positions,
        )

    @classmethod
    def from_chunks(cls, chunks: Sequence["LabelMatrix"], term_count: int) -> "LabelMatrix":
        """Concatenate the rows of zero or more `chunks`, each with `term_count` columns."""
        return cls(
            confirmed=stack_rows([chunk.confirmed for chunk in chunks], term_count),
            rejected=stack_rows([chunk.rejected for chunk in chunks], term_count),
            shifted_confirmed=stack_rows([chunk.shifted_confirmed for chunk in chunks], term_count),
            is_complete=np.concatenate([np.zeros(0, bool), *(chunk.is_complete for chunk in chunks)]),
            positions=np.concatenate([np.zeros(0), *(chunk.positions for chunk in chunks)]),
        )

    def __len__(self) -> int:
        return len(self.is_complete)

    def __getitem__(self, rows: np.ndarray) -> "LabelMatrix":
        return LabelMatrix(
            self.confirmed[rows],
            self.rejected[rows],
            self.shifted_confirmed[rows],
            self.is_complete[rows],
            self.positions[rows],
        )

    def remap_terms(self, mapping: csr_array) -> "LabelMatrix":
        """Return a copy with term columns moved by `mapping`, of shape (n_old_terms, n_new_terms)."""
        return LabelMatrix(
            self.confirmed @ mapping,
            self.rejected @ mapping,
            self.shifted_confirmed @ mapping,
            self.is_complete,
            self.positions,
        )
