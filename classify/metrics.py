"""Clipped R-precision and its bootstrap confidence interval (Olsson and Oard 2007, section 3.3)."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from classify.types import Term, get_display_limit

BOOTSTRAP_SAMPLE_COUNT = 500


class Interval(NamedTuple):
    """A mean, the bounds of its 95% confidence interval, and the number of segments averaged."""

    mean: float
    low: float
    high: float
    segments: int


def clipped_r_precision(ranking: Sequence[str], true_uris: Collection[str], clip: int) -> float:
    """Return the precision of `ranking` at rank min(R, `clip`), where R > 0 is the number of `true_uris`.

    A URI that occurs more than once in `ranking` counts once.
    """
    relevant_uris = set(true_uris)
    cutoff = min(len(relevant_uris), clip)
    return len(relevant_uris.intersection(list(dict.fromkeys(ranking))[:cutoff])) / cutoff


def bootstrap_mean(values: Sequence[float] | np.ndarray) -> Interval:
    """Return the mean of non-empty `values` with its 95% percentile bootstrap interval. The seed is fixed."""
    sample, rng = np.asarray(values, float), np.random.default_rng(0)
    means = [rng.choice(sample, len(sample)).mean() for _ in range(BOOTSTRAP_SAMPLE_COUNT)]
    low, high = np.percentile(means, [2.5, 97.5])
    return Interval(float(sample.mean()), float(low), float(high), len(sample))


def compute_precisions(
    predictions: Iterable[tuple[Sequence[str], Collection[str]]],
    terms: Mapping[str, Term],
    caps: Mapping[str, int] | None = None,
) -> dict[str, list[float]]:
    """Return, by facet, the clipped R-precision of each segment that has a true term of that facet.

    Parameters
    ----------
    predictions : iterable of (ranked URIs, true URIs)
        One pair for each segment.
    terms : mapping of str to Term
        Terms by URI. Any other URI is ignored.
    caps : mapping of str to int, optional
        Clipping level by facet. The default is `get_display_limit(facet)`.
    """
    precisions: dict[str, list[float]] = {}
    for ranking, true_uris in predictions:
        for facet in sorted({terms[uri].facet for uri in true_uris if uri in terms}):
            facet_ranking, facet_true_uris = (
                [uri for uri in uris if uri in terms and terms[uri].facet == facet]
                for uris in (ranking, true_uris)
            )
            clip = (caps or {}).get(facet, get_display_limit(facet))
            precisions.setdefault(facet, []).append(clipped_r_precision(facet_ranking, facet_true_uris, clip))
    return precisions


def evaluate_rankings(
    predictions: Iterable[tuple[Sequence[str], Collection[str]]],
    terms: Mapping[str, Term],
    caps: Mapping[str, int] | None = None,
) -> dict[str, Interval]:
    """Return the mean clipped R-precision by facet. The parameters are those of `compute_precisions`."""
    precisions = compute_precisions(predictions, terms, caps)
    return {facet: bootstrap_mean(values) for facet, values in precisions.items()}
