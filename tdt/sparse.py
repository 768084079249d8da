"""Fixed-width sparse vectors: each row holds terms and weights in descending order, padded with weight 0."""

import numpy as np
from numba import njit

from tdt.token_cache import HASH_BUCKET_COUNT


def add_document_frequencies(frequencies: np.ndarray, terms: np.ndarray, story_indexes: np.ndarray) -> None:
    """Add to `frequencies` the number of stories that contain each term.

    `terms` and `story_indexes` have shape (n_tokens,); `frequencies` has shape (HASH_BUCKET_COUNT,).
    """
    pairs = np.sort(story_indexes * HASH_BUCKET_COUNT + terms)
    np.add.at(frequencies, pairs[np.diff(pairs, prepend=-1) > 0] % HASH_BUCKET_COUNT, np.int32(1))


@njit(cache=True)
def keep_top_terms(
    terms: np.ndarray,
    idf: np.ndarray,
    token_weights: np.ndarray,
    lengths: np.ndarray,
    output_terms: np.ndarray,
    output_weights: np.ndarray,
) -> None:
    """Write each story's top terms as a unit vector, with weight = idf * log(1 + sum of token weights).

    `terms`, `idf` and `token_weights` have shape (n_tokens,), `lengths` has shape (n_stories,), and
    `output_terms` and `output_weights` have shape (n_stories, width).
    """
    end = 0
    for story_index, length in enumerate(lengths):
        start, end = end, end + length
        first_token_by_term = {-1: -1}
        term_frequencies = np.zeros(length)
        for token_index in range(length):
            if idf[start + token_index] > 0:
                term_frequencies[first_token_by_term.setdefault(terms[start + token_index], token_index)] += (
                    token_weights[start + token_index]
                )
        unique_tokens = np.flatnonzero(term_frequencies)
        weights = idf[start + unique_tokens] * np.log1p(term_frequencies[unique_tokens])
        top_indexes = np.argsort(-weights, kind="mergesort")[: output_terms.shape[1]]
        norm = np.sqrt(np.sum(weights[top_indexes] ** 2))
        for rank, entry in enumerate(top_indexes):
            output_terms[story_index, rank] = terms[start + unique_tokens[entry]]
            output_weights[story_index, rank] = weights[entry] / norm


@njit("void(i4[:, :], f4[:, :], i4[:, :], f4[:, :], f4[:, :])", cache=True)
def add_dot_products(
    query_terms: np.ndarray,
    query_weights: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    output: np.ndarray,
) -> None:
    """Add the dot product of each query row with each other row to `output`, of shape (n_queries, n_rows).

    The queries' terms go in a chained hash table that fits the CPU cache, and the other rows are scanned.
    """
    mask = 0xFFFF
    bucket_heads = np.full(mask + 1, -1, np.int32)
    chain = np.empty((query_terms.size, 4), np.int32)
    entry_count = 0
    for row in range(len(query_terms)):
        for rank in range(query_terms.shape[1]):
            if query_weights[row, rank] > 0:
                term = query_terms[row, rank]
                chain[entry_count] = bucket_heads[term & mask], term, np.int32(row), np.int32(rank)
                bucket_heads[term & mask] = entry_count
                entry_count += 1
    hits = np.empty(terms.shape[1], np.uint32)
    for column in range(len(terms)):
        # Most lookups miss unpredictably, so hits are collected without a branch.
        hit_count = np.uint32(0)
        for index in range(len(hits)):
            hits[hit_count] = index
            hit_count += np.uint32(bucket_heads[np.uint32(terms[column, index] & mask)] >= 0)
        for index in hits[:hit_count]:
            term, weight = terms[column, index], weights[column, index]
            entry = bucket_heads[term & mask]
            while entry >= 0:
                entry, entry_term, row, rank = chain[np.uint32(entry)]
                if entry_term == term:
                    output[np.uint32(row), column] += weight * query_weights[np.uint32(row), np.uint32(rank)]
