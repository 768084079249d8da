"""Training on indexers' summaries, with domain adaptation of their vocabulary to speech."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from classify.types import Options, Recording, Segment

MAX_SPEECH_SAMPLE_SEGMENTS = 1000


def uses_summary(segment: Segment, options: Options) -> bool:
    """Return whether training with `options` reads the summary of `segment` instead of its transcript."""
    return bool(segment.summary.strip()) and (options.summaries or not segment.text.strip())


def get_training_text(segment: Segment, options: Options) -> str:
    """Return the summary of `segment` if `uses_summary` is true for `options`, and otherwise its text."""
    return segment.summary if uses_summary(segment, options) else segment.text


def sample_speech(recordings: Iterable[Recording], options: Options) -> list[Recording]:
    """Return evenly spaced transcribed segments of `recordings`, each as an unlabelled recording.

    The sample is empty if `options.reweight` is false or no judged segment is trained on its summary.
    """
    pairs = [(recording, segment) for recording in recordings for segment in recording.segments]
    if not options.reweight or not any(s.is_judged and uses_summary(s, options) for _, s in pairs):
        return []
    transcribed = [(recording, segment) for recording, segment in pairs if segment.text.strip()]
    stride = len(transcribed) // MAX_SPEECH_SAMPLE_SEGMENTS + 1
    sample = [replace(r, segments=[Segment(s.id, s.text)]) for r, s in transcribed[::stride]]
    return sorted(sample, key=lambda recording: recording.language)


def adapt_to_speech(
    training_frequencies: np.ndarray, training_count: int, speech_frequencies: np.ndarray, speech_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Adapt the document frequencies of summary words to speech.

    A word that is more frequent in speech ("know") takes its speech frequency, which lowers its IDF. A word
    that is rarer in speech ("describes") is weighted by the square root of the ratio of its frequencies.

    Parameters
    ----------
    training_frequencies, speech_frequencies : ndarray of shape (n_words,)
        Document frequencies in the training texts and in the speech sample.
    training_count, speech_count : int
        Number of documents in each. If `speech_count` is 0, nothing is adapted.

    Returns
    -------
    frequencies, weights : ndarray of shape (n_words,)
        Adapted document frequencies, and weights in (0, 1].
    """
    if not speech_count:
        return training_frequencies, np.ones(len(training_frequencies))
    scaled_frequencies = speech_frequencies * training_count / speech_count
    smoothing = training_count / speech_count  # Add-one smoothing of `speech_frequencies`.
    ratios = (scaled_frequencies + smoothing) / np.maximum(training_frequencies, 1)
    return np.maximum(training_frequencies, scaled_frequencies), np.sqrt(np.minimum(ratios, 1))
