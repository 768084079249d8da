"""Relative positions of segments, and their density estimates (Olsson and Oard 2007, section 6)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.sparse import csr_array

from classify.text import build_indicator_matrix
from classify.types import Recording, Segment

DENSITY_GRID = np.linspace(0, 1, 101)
MIN_MULTIMODAL_SAMPLES = 100
BANDWIDTH_GROWTH_FACTOR = 1.1


def compute_relative_positions(segments: Sequence[Segment]) -> list[float]:
    """Return the start of each of a recording's `segments` as a fraction of the recording's length.

    Times are used if every segment has a start time, and character offsets otherwise.
    """
    starts = [segment.start for segment in segments if segment.start is not None]
    length = max([0.0, *starts, *(segment.end or 0 for segment in segments)])
    if len(starts) < len(segments) or not length:
        *starts, length = accumulate((len(s.text or s.summary) + 1.0 for s in segments), initial=0.0)
    return [max(start, 0) / length for start in starts]


def estimate_time_density(positions: Sequence[float] | np.ndarray) -> np.ndarray:
    """Compute the Gaussian kernel density estimate f(x) = 1/(nb) Σ K((x - xᵢ)/b).

    The bandwidth b follows Silverman's rule. With fewer than `MIN_MULTIMODAL_SAMPLES` positions, it is
    increased until f is unimodal.

    Parameters
    ----------
    positions : array-like of shape (n_samples,)
        Relative positions xᵢ in [0, 1].

    Returns
    -------
    ndarray of shape (len(DENSITY_GRID),)
        f at each grid point; uniform if `positions` is empty.
    """
    points, counts = np.unique(np.round(positions, 3), return_counts=True)
    if not len(points):
        return np.ones(len(DENSITY_GRID))
    bandwidth = compute_silverman_bandwidth(np.asarray(positions))
    squared_distances = (DENSITY_GRID[:, None] - points) ** 2
    while True:
        kernels = np.exp(squared_distances / (-2 * bandwidth**2))
        density = kernels @ counts / (counts.sum() * bandwidth * np.sqrt(2 * np.pi))
        if counts.sum() >= MIN_MULTIMODAL_SAMPLES or count_modes(density) == 1:
            return density
        bandwidth *= BANDWIDTH_GROWTH_FACTOR


def compute_silverman_bandwidth(samples: np.ndarray) -> float:
    """Return b = 0.9 min(sd, IQR/1.34) n^(-1/5) for `samples` of shape (n,), and at least one grid step.

    If the IQR is 0 the standard deviation is used alone; if that is also 0, it is replaced by 1.
    """
    deviation = samples.std(ddof=1) if np.ptp(samples) else 0
    lower_quartile, upper_quartile = np.percentile(samples, [25, 75])
    dispersion = min(deviation, (upper_quartile - lower_quartile) / 1.34) or deviation or 1
    return max(float(0.9 * dispersion * len(samples) ** -0.2), float(DENSITY_GRID[1]))


def count_modes(density: np.ndarray) -> int:
    """Return the number of local maxima of the one-dimensional array `density`."""
    slopes = np.sign(np.diff(density, prepend=0, append=0))
    return int((np.diff(slopes[slopes != 0]) < 0).sum())


@dataclass(frozen=True, slots=True)
class SegmentTimeline:
    """Temporal structure of the concatenated segments of several recordings.

    Attributes
    ----------
    recording_indices : ndarray of shape (n_segments,)
        Index of each segment's recording.
    positions : ndarray of shape (n_segments,)
        Relative position of each segment in its recording.
    """

    recording_indices: np.ndarray
    positions: np.ndarray

    @classmethod
    def from_recordings(cls, recordings: Sequence[Recording]) -> "SegmentTimeline":
        """Return the timeline of all segments of `recordings`, in order."""
        indices = np.repeat(np.arange(len(recordings)), [len(r.segments) for r in recordings])
        positions = [position for r in recordings for position in compute_relative_positions(r.segments)]
        return cls(indices, np.array(positions, float))

    def __len__(self) -> int:
        return len(self.recording_indices)

    @property
    def recording_sizes(self) -> np.ndarray:
        """Number of segments in each segment's recording, with shape (n_segments,)."""
        return np.bincount(self.recording_indices)[self.recording_indices]

    def build_shift_matrix(self, offset: int) -> csr_array:
        """Return S of shape (n_segments, n_segments) such that `(S @ X)[i]` is `X[i + offset]`.

        Row `i` is empty if segment `i + offset` is not in the same recording.
        """
        targets = np.arange(len(self)) + max(-len(self), min(offset, len(self)))
        is_valid = (targets >= 0) & (targets < len(self))
        is_valid[is_valid] = self.recording_indices[targets[is_valid]] == self.recording_indices[is_valid]
        return build_indicator_matrix(targets[is_valid], np.append(0, np.cumsum(is_valid)), len(self))

    def build_adjacency_matrix(self) -> csr_array:
        """Return a matrix of shape (n_segments, n_segments) that selects the previous and next segments."""
        return self.build_shift_matrix(-1) + self.build_shift_matrix(1)

    def build_membership_matrix(self) -> csr_array:
        """Return the one-hot recording of each segment, with shape (n_segments, n_recordings)."""
        recording_count = self.recording_indices.max(initial=-1) + 1
        return build_indicator_matrix(self.recording_indices, np.arange(len(self) + 1), recording_count)
