"""The supervised base models whose predictions are features of the ranker, and their training set."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array

from classify.auto.batch import HASH_BUCKETS, SegmentBatch
from classify.auto.linear import fit_linear_weights
from classify.datasets import LabelMatrix, iter_batches
from classify.embeddings import EMBEDDING_DIM, normalize_l2
from classify.serialization import StoredStruct
from classify.sparse import (
    filter_entries,
    get_row_indices,
    keep_top_k,
    normalize_rows_l2,
    scale_rows,
    stack_rows,
)
from classify.summaries import adapt_to_speech, get_training_text
from classify.thesaurus import Thesaurus
from classify.types import Options, Recording

MAX_NGRAMS_PER_SEGMENT = 150
MAX_COOCCURRING_TERMS = 60
POSITION_GRID = np.linspace(0, 1, 21)


@dataclass(frozen=True, slots=True)
class TrainingExamples:
    """The parts of a `SegmentBatch` that training needs, with one row for each example."""

    ngrams: csr_array
    embeddings: np.ndarray
    mention_counts: csr_array

    @classmethod
    def from_batch(cls, batch: SegmentBatch, rows: np.ndarray) -> "TrainingExamples":
        """Return the segments of `batch` at the indices `rows`."""
        return cls(batch.ngrams[rows], batch.embeddings[rows], batch.mentions.counts[rows])

    @classmethod
    def from_chunks(cls, chunks: Sequence["TrainingExamples"], term_count: int) -> "TrainingExamples":
        """Concatenate the rows of zero or more `chunks`, each built for `term_count` terms."""
        return cls(
            stack_rows([chunk.ngrams for chunk in chunks], 2 * HASH_BUCKETS),
            np.vstack([np.zeros((0, EMBEDDING_DIM), np.float32), *(chunk.embeddings for chunk in chunks)]),
            stack_rows([chunk.mention_counts for chunk in chunks], term_count),
        )


class TfidfVectorizer(StoredStruct, frozen=True):
    """TF-IDF weighting of the hashed unigrams and bigrams that occur in the training examples.

    Attributes
    ----------
    hash_to_feature : ndarray of shape (2 * HASH_BUCKETS,)
        Feature index of each hash bucket, or -1 if it is unused.
    idf : ndarray of shape (n_features,)
    """

    hash_to_feature: np.ndarray
    idf: np.ndarray

    @classmethod
    def from_ngrams(cls, ngrams: csr_array, speech_ngrams: csr_array) -> "TfidfVectorizer":
        """Fit the IDF to `ngrams` and adapt it to `speech_ngrams`, both with 2 * HASH_BUCKETS columns.

        Bigrams that occur in only one example are dropped.
        """
        frequencies = np.bincount(ngrams.indices, minlength=2 * HASH_BUCKETS)
        frequencies[HASH_BUCKETS:] *= frequencies[HASH_BUCKETS:] > 1
        buckets = np.flatnonzero(frequencies)
        hash_to_feature = np.full(2 * HASH_BUCKETS, -1, np.int32)
        hash_to_feature[buckets] = np.arange(len(buckets))
        speech_features = hash_to_feature[speech_ngrams.indices]
        speech_frequencies = np.bincount(speech_features + 1, minlength=len(buckets) + 1)[1:]
        frequencies, weights = adapt_to_speech(
            frequencies[buckets], ngrams.shape[0], speech_frequencies, speech_ngrams.shape[0]
        )
        idf = np.log((ngrams.shape[0] + 1) / (frequencies + 0.5)) ** 0.85 * weights
        return cls(hash_to_feature, idf.astype(np.float32))

    def transform_ngrams(self, ngrams: csr_array) -> csr_array:
        """Return unit-norm TF-IDF vectors of shape (n_segments, n_features) for `ngrams`.

        Only the `MAX_NGRAMS_PER_SEGMENT` largest entries of each row are kept.
        """
        known_ngrams = filter_entries(ngrams, self.hash_to_feature[ngrams.indices] >= 0)
        features = self.hash_to_feature[known_ngrams.indices]
        entries = (known_ngrams.data * self.idf[features], features, known_ngrams.indptr)
        vectors = csr_array(entries, (ngrams.shape[0], len(self.idf)))
        return normalize_rows_l2(keep_top_k(vectors, MAX_NGRAMS_PER_SEGMENT))


class BaseModels(StoredStruct, frozen=True):
    """Models and statistics fitted to the judged segments.

    Attributes
    ----------
    vectors : csr_array of shape (n_examples, n_features)
        TF-IDF vectors of the examples, for nearest neighbour search.
    linear_weights : csr_array of shape (n_features, n_terms)
        Weights of the one-vs-rest linear classifiers.
    cooccurrence : csr_array of shape (n_terms, n_terms)
        Smoothed probability of the column's term, given the row's term.
    mean_embedding : ndarray of shape (EMBEDDING_DIM,)
        Mean of the examples' embeddings.
    ridge_weights : ndarray of shape (n_terms, EMBEDDING_DIM)
        Ridge regression of the labels on the centred embeddings.
    term_prototypes : ndarray of shape (n_terms, EMBEDDING_DIM)
        The same regression with a larger penalty, normalized to unit length.
    term_statistics : ndarray of shape (n_terms, 5)
        See `_compute_term_statistics`.
    position_log_ratios : ndarray of shape (n_terms, len(POSITION_GRID))
        Log ratio of a term's observed to expected frequency at each relative position.
    """

    vectorizer: TfidfVectorizer
    vectors: csr_array
    label_matrix: LabelMatrix
    linear_weights: csr_array
    cooccurrence: csr_array
    mean_embedding: np.ndarray
    ridge_weights: np.ndarray
    term_prototypes: np.ndarray
    term_statistics: np.ndarray
    position_log_ratios: np.ndarray

    @classmethod
    def from_examples(
        cls, examples: TrainingExamples, label_matrix: LabelMatrix, speech_sample: TrainingExamples
    ) -> "BaseModels":
        """Fit all models to `examples` and their `label_matrix`, adapting the IDF to `speech_sample`."""
        vectorizer = TfidfVectorizer.from_ngrams(examples.ngrams, speech_sample.ngrams)
        vectors = vectorizer.transform_ngrams(examples.ngrams)
        term_examples = label_matrix.confirmed.T.tocsr()
        label_counts = term_examples.sum(axis=1)

        mean_embedding = examples.embeddings.sum(axis=0) / max(len(label_matrix), 1)
        centred = examples.embeddings - mean_embedding
        class_sums, scatter = term_examples @ centred, centred.T @ centred
        identity, prototype_penalty = np.eye(EMBEDDING_DIM, dtype=np.float32), 1 + 0.01 * np.trace(scatter)

        pair_counts = term_examples @ label_matrix.confirmed
        pair_counts = filter_entries(pair_counts, pair_counts.indices != get_row_indices(pair_counts))
        return cls(
            vectorizer=vectorizer,
            vectors=vectors,
            label_matrix=label_matrix,
            linear_weights=fit_linear_weights(vectors, label_matrix),
            cooccurrence=keep_top_k(scale_rows(pair_counts, 1 / (label_counts + 2)), MAX_COOCCURRING_TERMS),
            mean_embedding=mean_embedding,
            ridge_weights=class_sums @ np.linalg.inv(scatter + identity),
            term_prototypes=normalize_l2(class_sums @ np.linalg.inv(scatter + prototype_penalty * identity)),
            term_statistics=_compute_term_statistics(label_counts, examples.mention_counts, label_matrix),
            position_log_ratios=_compute_position_log_ratios(term_examples, label_matrix.positions),
        )

    def remap_terms(self, mapping: csr_array) -> "BaseModels":
        """Return a copy with terms reindexed by `mapping`, of shape (n_old_terms, n_new_terms)."""
        row_mapping = mapping.T.tocsr()
        return replace(
            self,
            label_matrix=self.label_matrix.remap_terms(mapping),
            linear_weights=self.linear_weights @ mapping,
            cooccurrence=row_mapping @ self.cooccurrence @ mapping,
            term_prototypes=row_mapping @ self.term_prototypes,
            ridge_weights=row_mapping @ self.ridge_weights,
            term_statistics=row_mapping @ self.term_statistics,
            position_log_ratios=row_mapping @ self.position_log_ratios,
        )


class TrainingSet:
    """Judged segments, preprocessed once so that base models can be fitted with any fold excluded."""

    def __init__(self, thesaurus: Thesaurus, speech_sample: Sequence[Recording], options: Options) -> None:
        self.thesaurus, self.options = thesaurus, options
        batches = (SegmentBatch.from_recordings(group, thesaurus) for group in iter_batches(speech_sample))
        speech_chunks = [TrainingExamples.from_batch(batch, np.arange(len(batch))) for batch in batches]
        self.speech_sample = TrainingExamples.from_chunks(speech_chunks, len(thesaurus))
        self.segment_ids: list[str] = []
        self._chunks: list[tuple[int, TrainingExamples, LabelMatrix]] = []

    def add_recordings(self, recordings: Sequence[Recording], fold: int = -1) -> SegmentBatch:
        """Add the judged, non-empty segments of `recordings` to `fold`. Return the batch of all segments."""
        batch = SegmentBatch.from_recordings(recordings, self.thesaurus, self.options)
        segments = [segment for recording in recordings for segment in recording.segments]
        rows = np.flatnonzero(
            [s.is_judged and bool(get_training_text(s, self.options).strip()) for s in segments]
        )
        label_matrix = LabelMatrix.from_recordings(recordings, self.thesaurus)[rows]
        self.segment_ids += [segments[row].id for row in rows]
        self._chunks.append((fold, TrainingExamples.from_batch(batch, rows), label_matrix))
        return batch

    def fit_base_models(self, excluded_fold: int | None = None) -> BaseModels:
        """Return base models fitted to every example that is not in `excluded_fold`."""
        chunks = [(examples, labels) for fold, examples, labels in self._chunks if fold != excluded_fold]
        return BaseModels.from_examples(
            TrainingExamples.from_chunks([examples for examples, _ in chunks], len(self.thesaurus)),
            LabelMatrix.from_chunks([labels for _, labels in chunks], len(self.thesaurus)),
            self.speech_sample,
        )


def _compute_term_statistics(
    label_counts: np.ndarray, mention_counts: csr_array, label_matrix: LabelMatrix
) -> np.ndarray:
    """Return an array of shape (n_terms, 5) with these columns for each term.

    0. The number of positive examples, `label_counts`.
    1. The number of examples that mention the term and are labelled, positively or negatively, for it.
    2. The number of positive examples that mention it.
    3. The total mention count in the examples of column 1.
    4. The total mention count in the examples of column 2.
    """
    explicit_labels = label_matrix.confirmed + label_matrix.rejected
    judged_mentions = scale_rows(mention_counts, label_matrix.is_complete) + scale_rows(
        mention_counts * explicit_labels, ~label_matrix.is_complete
    )
    confirmed_mentions = mention_counts * label_matrix.confirmed
    columns = [
        label_counts,
        judged_mentions.sign().sum(axis=0),
        confirmed_mentions.sign().sum(axis=0),
        judged_mentions.sum(axis=0),
        confirmed_mentions.sum(axis=0),
    ]
    return np.column_stack(columns).astype(np.float32)


def _compute_position_log_ratios(term_examples: csr_array, positions: np.ndarray) -> np.ndarray:
    """Return log((observed + 1) / (expected + 1)) of each term's kernel-smoothed count at each grid point.

    The pseudo-count keeps the ratios of rare terms near 1.
    """
    kernels = np.exp(-0.5 * ((positions[:, None] - POSITION_GRID) / 0.07) ** 2).astype(np.float32)
    expected = np.outer(term_examples.sum(axis=1), kernels.sum(axis=0) / max(len(positions), 1))
    return np.log((term_examples @ kernels + 1) / (expected + 1))
