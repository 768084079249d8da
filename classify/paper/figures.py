"""Figures 5, 7, 9 and 10 of Olsson and Oard (2007), plotted for any corpus."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from classify.datasets import LabelMatrix
from classify.metrics import bootstrap_mean
from classify.paper.experiment import COMPARED_METHODS, FacetResults, LevelResults
from classify.paper.interpolation import InterpolationWeights
from classify.thesaurus import Thesaurus
from classify.timeline import DENSITY_GRID, estimate_time_density

METRIC_LABEL = "Clipped R-precision"
METHOD_LABELS = dict(zip(COMPARED_METHODS, ("Baseline", "TSC", "TLW", "Combination"), strict=True))


def plot_alpha_sweep(results: Sequence[FacetResults]) -> Figure:
    """Return Figure 5: the precision of each facet in `results` as a function of α, with β = 1."""
    x_label = "α: weight of the original scores, against TSC"
    return _plot_sweep(results, x_label, lambda _, alpha: InterpolationWeights(alpha, 1))


def plot_beta_sweep(results: Sequence[FacetResults]) -> Figure:
    """Return Figure 9: the precision of each facet in `results` as a function of β, at its best α."""
    x_label = "β: weight of TSC, against TLW"
    return _plot_sweep(results, x_label, lambda facet, beta: InterpolationWeights(facet.best_alpha, beta))


def plot_time_densities(label_matrix: LabelMatrix, thesaurus: Thesaurus) -> Figure:
    """Return Figure 7: the time densities and rug plots of three terms of `thesaurus`.

    They are the earliest, median and latest, by mean position, of the 20 most frequent in `label_matrix`.
    """
    figure, axes = _create_figure("Segment start time (fraction of the recording)", "Density")
    term_examples = label_matrix.confirmed.T.tocsr()
    top_columns = np.argsort(-np.diff(term_examples.indptr), kind="stable")[:20]
    columns = [column for column in top_columns if term_examples[[column]].nnz]
    positions = {column: label_matrix.positions[term_examples[[column]].indices] for column in columns}
    columns.sort(key=lambda column: positions[column].mean())
    for index, column in enumerate(dict.fromkeys([columns[0], columns[len(columns) // 2], columns[-1]])):
        term, color = thesaurus.terms[thesaurus.uris[column]], f"C{index}"
        name = next((label.text for label in term.labels if label.preferred), term.uri)
        # The leading space stops Matplotlib from omitting a label that begins with an underscore.
        legend_label = _escape_mathtext(f" {name}")
        axes.plot(DENSITY_GRID, estimate_time_density(positions[column]), color=color, label=legend_label)
        rug_heights = np.full(len(positions[column]), 0.02 + 0.03 * index)
        axes.plot(positions[column], rug_heights, "|", color=color, transform=axes.get_xaxis_transform())
    axes.set_ylim(bottom=0)
    axes.legend()
    return figure


def plot_method_comparison(results: Sequence[LevelResults]) -> Figure:
    """Return Figure 10: a bar chart of each method's precision for each facet and level in `results`."""
    figure, axes = _create_figure(
        "A dot marks a bar that is better than the one to its left (paired t-test, p < 0.01)"
    )
    for index, method in enumerate(COMPARED_METHODS):
        x_positions = np.arange(len(results)) + (index - 1.5) * 0.2
        heights = [result.compute_fold_means(method).mean() for result in results]
        axes.bar(x_positions, heights, 0.19, label=METHOD_LABELS[method])
        is_better = [
            index > 0 and r.is_significantly_better(method, COMPARED_METHODS[index - 1]) for r in results
        ]
        dot_positions = x_positions[is_better]
        axes.plot(
            dot_positions, np.full(len(dot_positions), 0.03), "ko", transform=axes.get_xaxis_transform()
        )
    axes.set_xticks(range(len(results)), [_escape_mathtext(f"{r.facet}\n{r.level}") for r in results])
    figure.legend(loc="outside upper center", ncols=len(COMPARED_METHODS))
    return figure


def _plot_sweep(
    results: Sequence[FacetResults],
    x_label: str,
    build_weights: Callable[[FacetResults, float], InterpolationWeights],
) -> Figure:
    figure, axes = _create_figure(x_label)
    x_values = np.linspace(0, 1, 21)
    for result in results:
        intervals = [
            bootstrap_mean(result.evaluate_weights(build_weights(result, float(x)))) for x in x_values
        ]
        means, lower_bounds, upper_bounds, _ = np.array(intervals).T
        axes.plot(x_values, means, ".-", label=_escape_mathtext(f"{result.facet}, with its 95% interval"))
        axes.fill_between(x_values, lower_bounds, upper_bounds, alpha=0.2)
    axes.legend()
    return figure


def _create_figure(x_label: str, y_label: str = METRIC_LABEL) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    return figure, figure.add_subplot(xlabel=x_label, ylabel=y_label)


def _escape_mathtext(text: str) -> str:
    return text.replace("$", r"\$")
