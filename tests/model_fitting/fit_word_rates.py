"""Compute the passage frequency of English stems in speech, from transcripts that no benchmark scores on.

python -m tests.model_fitting.fit_word_rates classify/word_frequencies.json RECORDINGS
"""

import argparse
import json
from pathlib import Path

import numpy as np

from archive.offline.classify import read_recordings
from classify.text import build_incidence_matrix
from classify.token_sequence import TokenSequence

PASSAGE_WORDS = 500
MAX_WORDS_PER_RECORDING = 15_000  # Limits the influence of any one narrator.
MIN_FREQUENCY = 0.003


def compute_frequencies(recordings):
    """Return, by stem, the fraction of passages that contain it, omitting rare stems and proper nouns."""
    passages = []
    for recording in recordings:
        words = " ".join(segment.text for segment in recording.segments).split()[:MAX_WORDS_PER_RECORDING]
        starts = range(0, len(words) - PASSAGE_WORDS, PASSAGE_WORDS)
        passages += [" ".join(words[start : start + PASSAGE_WORDS]) for start in starts]
    tokens = TokenSequence.from_texts(passages, "en")
    stems, stem_ids = np.unique(tokens.stems, return_inverse=True)
    counts = tokens.count_forms() @ build_incidence_matrix(stem_ids[:, None], len(stems))
    frequencies = np.bincount(counts.indices) / len(passages)
    # Proper nouns are frequent only in the region where the interviews were recorded.
    is_lowercase = ~tokens.is_capitalized | tokens.is_sentence_start
    lowercase_ratios = np.bincount(stem_ids[tokens.form_ids], is_lowercase) / counts.sum(axis=0)
    is_common = (frequencies > MIN_FREQUENCY) & ((lowercase_ratios > 0.3) | (frequencies > 0.5))
    return {str(stems[index]): round(frequencies[index], 3) for index in np.flatnonzero(is_common)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("recordings")
    options = parser.parse_args()
    frequencies = compute_frequencies(read_recordings(options.recordings)[::2])
    options.output.write_text(json.dumps(frequencies, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
