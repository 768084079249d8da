"""The baseline: k nearest neighbours with symmetric Okapi weights (Olsson and Oard 2007, section 4)."""

import numpy as np
from scipy.sparse import csr_array

from classify.serialization import StoredStruct
from classify.sparse import filter_entries, find_nearest_neighbours, get_row_indices, replace_values
from classify.summaries import adapt_to_speech

NEIGHBOUR_COUNT = 100


def compute_okapi_weights(counts: csr_array, lengths: np.ndarray, average_length: float) -> csr_array:
    """Return w(tf, dl) = tf / (0.5 + 1.5 dl/avdl + tf).

    `counts` holds tf, with shape (n_segments, n_stems); `lengths` holds dl, with shape (n_segments,); and
    `average_length` is avdl.
    """
    entry_lengths = lengths[get_row_indices(counts)]
    return replace_values(counts, counts.data / (0.5 + 1.5 * entry_lengths / average_length + counts.data))


def compute_idf(frequencies: np.ndarray, document_count: int) -> np.ndarray:
    """Return max(log((D - df + 0.5) / (df + 0.5)), 0), where df is `frequencies` and D is `document_count`.

    The paper has no lower bound, which makes a shared common word reduce the similarity of two texts.
    """
    return np.maximum(np.log((document_count - frequencies + 0.5) / (frequencies + 0.5)), 0)


def compute_max_chi_square(counts: csr_array, labels: csr_array) -> np.ndarray:
    """Compute each stem's maximum, over the terms it co-occurs with, of N (AD - BC)² / (A+B)(C+D)(A+C)(B+D).

    Parameters
    ----------
    counts : csr_array of shape (n_segments, n_stems)
    labels : csr_array of shape (n_segments, n_terms)

    Returns
    -------
    ndarray of shape (n_stems,)
    """
    occurrences, total = replace_values(counts, np.ones(counts.nnz)), counts.shape[0]
    joint_counts = occurrences.T.tocsr() @ labels
    stem_indices = get_row_indices(joint_counts)
    stem_totals = occurrences.sum(axis=0).astype(float)[stem_indices]
    term_totals = labels.sum(axis=0).astype(float)[joint_counts.indices]
    numerators = total * (total * joint_counts.data.astype(float) - stem_totals * term_totals) ** 2
    denominators = stem_totals * (total - stem_totals) * term_totals * (total - term_totals)
    max_statistics = np.zeros(counts.shape[1])
    np.maximum.at(max_statistics, stem_indices, numerators / np.maximum(denominators, 1))
    return max_statistics


class OkapiKnn(StoredStruct, frozen=True):
    """A fitted k nearest neighbours classifier.

    Attributes
    ----------
    vectors : csr_array of shape (n_examples, n_stems)
        Okapi weights of the training examples.
    labels : csr_array of shape (n_examples, n_terms)
    idf : ndarray of shape (n_stems,)
        0 for a stem that feature selection removed.
    average_length : float
        The avdl for queries.
    """

    vectors: csr_array
    labels: csr_array
    idf: np.ndarray
    average_length: float

    @classmethod
    def from_counts(
        cls, counts: csr_array, labels: csr_array, speech_counts: csr_array, max_features: int | None
    ) -> "OkapiKnn":
        """Fit the classifier.

        Parameters
        ----------
        counts : csr_array of shape (n_examples, n_stems)
        labels : csr_array of shape (n_examples, n_terms)
            An example without labels is never a neighbour. It becomes an empty row, to preserve row indices.
        speech_counts : csr_array of shape (n_speech_segments, n_stems)
            The sample for `adapt_to_speech`. It may have no rows.
        max_features : int or None
            Number of stems to select by chi-square, or None for all.
        """
        has_labels = np.diff(labels.indptr) > 0
        counts, example_count = (
            filter_entries(counts, has_labels[get_row_indices(counts)]),
            int(has_labels.sum()),
        )
        lengths = counts.sum(axis=1)
        average_length = max(float(lengths.sum()) / max(example_count, 1), 1)
        training_frequencies, speech_frequencies = (
            np.bincount(matrix.indices, minlength=counts.shape[1]) for matrix in (counts, speech_counts)
        )
        frequencies, stem_weights = adapt_to_speech(
            training_frequencies, example_count, speech_frequencies, speech_counts.shape[0]
        )
        idf = compute_idf(frequencies, example_count) * stem_weights
        if max_features:
            rows = np.flatnonzero(has_labels)
            idf[
                np.argsort(-compute_max_chi_square(counts[rows], labels[rows]), kind="stable")[max_features:]
            ] = 0
        vectors = compute_okapi_weights(counts, lengths, average_length)
        if speech_counts.nnz:
            average_length = float(speech_counts.sum()) / speech_counts.shape[0]
        return cls(filter_entries(vectors, idf[vectors.indices] > 0), labels, idf, average_length)

    def build_queries(self, counts: csr_array) -> csr_array:
        """Return the query vectors A w_T, with shape (n_segments, n_stems), where A is diag(idf).

        Columns of `counts` beyond n_stems are out-of-vocabulary stems, which count only toward the length.
        """
        weights = compute_okapi_weights(counts, counts.sum(axis=1), self.average_length)[:, : len(self.idf)]
        return replace_values(weights, weights.data * self.idf[weights.indices])

    def compute_scores(self, counts: csr_array) -> csr_array:
        """Return score(w_T, c) = Σ (A w_T)ᵀ w_j, summed over the k nearest w_j that have label c.

        `counts` has one row for each segment. The result has shape (n_segments, n_terms).
        """
        return (
            find_nearest_neighbours(self.build_queries(counts), self.vectors, NEIGHBOUR_COUNT) @ self.labels
        )
