"""The public `Segmenter`: training, prediction, saving and loading for either method."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import IO

import numpy as np

from tdt.segmentation.auto import BlendedModel
from tdt.segmentation.decoding import decode_boundaries_by_length
from tdt.segmentation.maxent import MaxEntModel
from tdt.segmentation.training_data import LabeledSequence
from tdt.segmentation.transcripts import Deferral, Example, Transcript
from tdt.segmentation.unit_sequence import UnitSequence
from tdt.state import read_state, write_state
from tdt.stories import ProgressCallback

METHODS: dict[str, type[BlendedModel | MaxEntModel]] = {"auto": BlendedModel, "maxent": MaxEntModel}
STATE_KIND = "segmenter 3"  # Increment the number whenever a feature changes.
MAX_TRAINING_WORDS = 3_000_000  # Limits training to about a minute and 2 GB.


@dataclass(frozen=True, slots=True)
class Segmenter:
    """Finds the units that start a segment. `Segmenter()` uses the shipped model.

    `window` is the k, in words, of the TDT cost that `cut` minimizes.
    """

    model: BlendedModel | MaxEntModel = field(default_factory=BlendedModel)
    deferral: Deferral = field(default_factory=Deferral)
    window: int = 50

    @classmethod
    def train(
        cls,
        examples: Iterable[Example],
        *,
        method: str = "auto",
        deferral: Deferral | None = None,
        window: int = 50,
        progress: ProgressCallback = lambda done, total: None,
    ) -> "Segmenter":
        """Train on `examples`, in order, up to `MAX_TRAINING_WORDS`.

        With fewer than `MIN_TRAINING_BOUNDARIES` boundaries, the shipped model of `method` is used.
        """
        deferral, labeled_sequences, word_count = deferral or Deferral(), [], 0
        for example in examples:
            if (labeled := LabeledSequence.from_example(example, deferral)).is_labeled.any():
                labeled_sequences.append(labeled)
                word_count += len(labeled.sequence.word_ids)
            if word_count >= MAX_TRAINING_WORDS:
                break
        return cls(METHODS[method].fit(labeled_sequences, window, progress), deferral, window)

    def cut(self, transcript: Transcript) -> list[int]:
        """Return the index of each unit that starts a segment, except unit 0."""
        sequence = UnitSequence(transcript, self.deferral)
        return (
            sequence.unit_indexes[self.model.select_boundaries(sequence, self.window)].tolist()
            if len(sequence) > 1
            else []
        )

    def predict_probabilities(self, transcript: Transcript) -> np.ndarray:
        """Return the probability that each unit starts a segment, with shape (n_units,)."""
        sequence, probabilities = UnitSequence(transcript, self.deferral), np.zeros(len(transcript.units))
        if len(sequence) > 1:
            probabilities[sequence.unit_indexes[1:]] = self.model.predict_probabilities(sequence)[1:]
        return probabilities

    def cut_to_length(
        self,
        transcript: Transcript,
        typical_words: int = 500,
        *,
        pinned: Sequence[int] = (),
        whole: Sequence[range] = (),
    ) -> list[int]:
        """Like `cut`, for segments of about `typical_words` and, where units allow, under 2.5 times that.

        Every unit index in `pinned` starts a segment, and no new boundary falls inside a range in `whole`.
        """
        sequence, pinned_units = UnitSequence(transcript, self.deferral), set(pinned) - {0}
        if len(sequence) < 2:
            return sorted(pinned_units)
        interiors = [range(span.start + 1, span.stop) for span in whole]
        is_pinned, is_forbidden = sequence.build_labels(Example(transcript, sorted(pinned_units), interiors))
        boundaries = decode_boundaries_by_length(
            sequence, self.model.predict_probabilities(sequence), typical_words, is_pinned, is_forbidden
        )
        return sorted(pinned_units.union(sequence.unit_indexes[boundaries[~is_pinned[boundaries]]].tolist()))

    def save(self, file: IO[bytes]) -> None:
        metadata, arrays = self.model.to_state()
        method = next(name for name, model_class in METHODS.items() if isinstance(self.model, model_class))
        settings = {"method": method, "deferral": asdict(self.deferral), "window": self.window}
        write_state(file, STATE_KIND, settings | {"model": metadata}, arrays)

    @classmethod
    def load(cls, file: IO[bytes]) -> "Segmenter":
        """Load a saved segmenter. Raises `tdt.state.StateError` for a damaged file or another version."""
        metadata, arrays = read_state(file, STATE_KIND)
        model = METHODS[metadata["method"]].from_state(metadata["model"], arrays)
        return cls(model, Deferral(**metadata["deferral"]), metadata["window"])
