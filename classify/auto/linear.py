"""One-vs-rest sparse linear classifiers, trained with hard negative mining."""

import numpy as np
from scipy.sparse import csr_array

from classify.datasets import LabelMatrix
from classify.sparse import (
    CsrArrays,
    compile_kernel,
    get_csr_arrays,
    replace_heap_root,
    run_in_blocks,
    scatter_values,
)

LOSS_WEIGHT = 1.0  # C in the objective.
MINING_ROUNDS = 3
EPOCHS_PER_ROUND = 2
MAX_WEIGHTS_PER_TERM = 400
MINING_FEATURE_COUNT = 40  # Number of top weights used to retrieve hard negatives.


def fit_linear_weights(vectors: csr_array, label_matrix: LabelMatrix) -> csr_array:
    """Fit, for each term, the w that minimizes ‖w‖²/2 + C Σ₊ max(0, 1 - w·x)² + C Σ₋ max(0, w·x)².

    The solver is dual coordinate descent (Hsieh et al., 2008). A negative example with w·x ≤ 0 has zero
    loss, so each round adds only the top-scoring negatives, retrieved through an inverted index.

    Parameters
    ----------
    vectors : csr_array of shape (n_examples, n_features)
        Unit-norm training vectors.
    label_matrix : LabelMatrix
        Labels of the examples. Negatives are mined from complete examples only.

    Returns
    -------
    csr_array of shape (n_features, n_terms)
        At most `MAX_WEIGHTS_PER_TERM` non-zero weights for each term.
    """
    positives, negatives = label_matrix.confirmed.T.tocsr(), label_matrix.rejected.T.tocsr()
    term_count = positives.shape[0]
    weights = np.zeros((term_count, MAX_WEIGHTS_PER_TERM), np.float32)
    features = np.zeros((term_count, MAX_WEIGHTS_PER_TERM), np.int32)
    examples, postings = get_csr_arrays(vectors), get_csr_arrays(vectors.T.tocsr())

    def fit_block(block: slice) -> None:
        labels = get_csr_arrays(positives[block]), get_csr_arrays(negatives[block])
        _fit_terms(examples, postings, *labels, label_matrix.is_complete, weights[block], features[block])

    run_in_blocks(fit_block, term_count, 128)
    return scatter_values(weights, features, vectors.shape[1]).T.tocsr()


@compile_kernel
def _fit_terms(
    examples: CsrArrays,
    postings: CsrArrays,
    positives: CsrArrays,
    negatives: CsrArrays,
    is_complete: np.ndarray,
    output_weights: np.ndarray,
    output_features: np.ndarray,
) -> None:
    example_count = len(is_complete)
    example_indptr, example_features, _values = examples
    # These buffers are shared by all terms. `signs` is +1 or -1 in the active set, and 0 outside it.
    weights = np.zeros(len(postings[0]), np.float32)
    scores, duals = np.zeros(example_count, np.float32), np.zeros(example_count, np.float32)
    signs, active = np.zeros(example_count, np.float32), np.zeros(example_count, np.int32)
    for term in range(len(output_weights)):
        active_count = 0
        for sign, (indptr, indices, _) in ((1, positives), (-1, negatives)):
            for entry in range(indptr[term], indptr[term + 1]):
                active[active_count], signs[indices[entry]] = indices[entry], sign
                active_count += 1
        if not active_count:
            continue
        negatives_per_round = 20 + active_count
        _run_epoch(examples, active[:active_count], signs, duals, weights)
        for _ in range(MINING_ROUNDS):
            top_weights = np.zeros(MINING_FEATURE_COUNT, np.float32)
            top_features = np.zeros(MINING_FEATURE_COUNT, np.int32)
            _select_top_weights(
                examples,
                active[:active_count],
                signs,
                duals,
                weights,
                top_weights,
                top_features,
                np.bool_(False),
            )
            negative_scores = np.zeros(negatives_per_round, np.float32)
            hard_negatives = np.zeros(negatives_per_round, np.int32)
            _mine_hard_negatives(
                postings,
                top_weights,
                top_features,
                is_complete,
                signs,
                scores,
                negative_scores,
                hard_negatives,
            )
            for index in range(negatives_per_round):
                if negative_scores[index] > 0:
                    active[active_count], signs[hard_negatives[index]] = hard_negatives[index], -1
                    active_count += 1
            for _ in range(EPOCHS_PER_ROUND):
                _run_epoch(examples, active[:active_count], signs, duals, weights)
        term_weights, term_features = output_weights[term], output_features[term]
        _select_top_weights(
            examples,
            active[:active_count],
            signs,
            duals,
            weights,
            term_weights,
            term_features,
            np.bool_(True),
        )
        for index in range(len(term_weights)):  # The heap holds absolute values; restore their signs.
            term_weights[index] = weights[term_features[index]] if term_weights[index] else 0
        for example in active[:active_count]:
            signs[example] = duals[example] = 0
            for entry in range(example_indptr[example], example_indptr[example + 1]):
                weights[example_features[entry]] = 0


@compile_kernel
def _run_epoch(
    examples: CsrArrays, active: np.ndarray, signs: np.ndarray, duals: np.ndarray, weights: np.ndarray
) -> None:
    """Update `duals` and `weights` in place with one coordinate descent step for each `active` example."""
    indptr, features, values = examples
    diagonal = np.float32(0.5 / LOSS_WEIGHT)
    for iteration in range(len(active)):
        # A prime stride interleaves positives and negatives.
        example = active[iteration * 1_000_003 % len(active)]
        score = np.float32(0)
        for entry in range(indptr[example], indptr[example + 1]):
            score += weights[features[entry]] * values[entry]
        gradient = signs[example] * score - (signs[example] > 0) + diagonal * duals[example]
        step = np.float32(max(-gradient / (1 + diagonal), -duals[example]))
        if step:
            duals[example] += step
            step *= signs[example]
            for entry in range(indptr[example], indptr[example + 1]):
                weights[features[entry]] += step * values[entry]


@compile_kernel
def _select_top_weights(
    examples: CsrArrays,
    active: np.ndarray,
    signs: np.ndarray,
    duals: np.ndarray,
    weights: np.ndarray,
    heap_weights: np.ndarray,
    heap_features: np.ndarray,
    use_absolute_value: np.bool_,
) -> None:
    """Fill the heap with the largest `weights`, scanning only the features of support vectors."""
    indptr, features, _ = examples
    is_selected = np.zeros(len(weights), np.bool_)
    for example in active:
        if duals[example] and (use_absolute_value or signs[example] > 0):
            for entry in range(indptr[example], indptr[example + 1]):
                feature = features[entry]
                weight = abs(weights[feature]) if use_absolute_value else weights[feature]
                if weight > heap_weights[0] and not is_selected[feature]:
                    is_selected[feature] = True
                    replace_heap_root(heap_weights, heap_features, weight, np.int64(feature))


@compile_kernel
def _mine_hard_negatives(
    postings: CsrArrays,
    weights: np.ndarray,
    features: np.ndarray,
    is_complete: np.ndarray,
    signs: np.ndarray,
    scores: np.ndarray,
    heap_scores: np.ndarray,
    heap_examples: np.ndarray,
) -> None:
    """Fill the heap with the complete, inactive examples that score highest on `features` with `weights`."""
    indptr, examples, values = postings
    for index in range(len(features)):
        if weights[index]:
            for entry in range(indptr[features[index]], indptr[features[index] + 1]):
                scores[examples[entry]] += weights[index] * values[entry]
    for example in range(len(scores)):
        if scores[example] > heap_scores[0] and is_complete[example] and not signs[example]:
            replace_heap_root(heap_scores, heap_examples, scores[example], example)
        scores[example] = 0
