"""Fuses the features into one score with fitted weights, and decides which candidates are relevant."""

import json
from functools import cache
from pathlib import Path

import numpy as np

WEIGHTS_PATH = Path(__file__).with_name("weights.json")
# Every other weight is clipped at 0, so that a better match never lowers a score, whatever the query.
SIGNED_FEATURES = frozenset({"log_length", "is_first_segment"})
MIN_MULTIWORD_COVERAGE = 0.25
# Scores are log odds, so a candidate this far below the top is about 150 times less likely to be relevant.
MAX_SCORE_GAP = 5.0

Features = dict[str, np.ndarray]  # By name, one value per candidate.
Weights = dict[str, dict[str, float]]  # By feature, the coefficient of each query feature.


@cache
def load_weights() -> Weights:
    return json.loads(WEIGHTS_PATH.read_text())


def fuse_features(features: Features, query_features: dict[str, float], weights: Weights) -> np.ndarray:
    """Return a weighted sum of `features`, in which each weight is a linear function of `query_features`."""
    weighted_features = []
    for name, coefficients in weights.items():
        weight = sum(value * query_features[key] for key, value in coefficients.items())
        weighted_features.append(features[name] * (weight if name in SIGNED_FEATURES else max(weight, 0)))
    return np.sum(weighted_features, axis=0)


def is_answerable(features: Features, word_count: int, *, is_sentence: bool) -> bool:
    """Return whether the candidates have enough of the query's `word_count` content words to be related.

    One candidate needs more than half of the words' total weight, or several words that are either half of
    the words or `MIN_MULTIWORD_COVERAGE` of the weight. For a sentence, any match is enough.
    """
    coverage, fractions = features["coverage"].round(6), features["matched_fraction"]
    has_several_words = (fractions * word_count).round() > 1
    is_sufficient = (coverage > 0.5) | has_several_words & (
        (coverage >= MIN_MULTIWORD_COVERAGE) | (fractions >= 0.5)
    )
    return is_sentence or bool(is_sufficient.any())


def select_relevant(features: Features, scores: np.ndarray) -> np.ndarray:
    """Return a mask of the candidates within `MAX_SCORE_GAP` of the top, or with most of the query."""
    return (scores >= scores.max() - MAX_SCORE_GAP) | (features["coverage"].round(6) > 0.5)
