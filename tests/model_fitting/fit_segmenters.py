"""Fit the two shipped segmentation models, or evaluate them with each corpus held out.

    python -m tests.model_fitting.fit_segmenters CORPORA [--leave-out train|test]

Only training splits are used for fitting. Run it again whenever a feature in tdt/segmentation changes.
"""

import argparse
import gzip
import json
import re
from collections import Counter
from dataclasses import asdict
from itertools import accumulate, cycle, groupby, pairwise
from pathlib import Path
from random import Random

import numpy as np

from archive.formats.parsing.speakers import split_speaker
from archive.offline.command_io import write_report
from tdt import segmentation
from tdt.scoring.cost import SEGMENTATION_COSTS, compute_pooled_rates
from tdt.scoring.segmentation import ReferenceSegmentation, count_window_errors
from tdt.segmentation import Deferral, Example, Segmenter, Transcript, Unit
from tdt.segmentation.auto import BlendedModel
from tdt.segmentation.boosted import BoostedModel
from tdt.segmentation.features import UnitFeatures
from tdt.segmentation.maxent import MaxEntModel
from tdt.segmentation.training_data import FOLD_COUNT, LabeledSequence

WINDOWS = {"cable-news": 50, "talk-show-asr": 50, "interviews": 200}
STORIES_PER_FILE = 20


def split_sentences(text):
    return re.split(r"(?<=[.?!])\s+", text.strip())


def compute_word_offsets(units):
    return np.cumsum([0, *(len(unit.text.split()) for unit in units)])


def read_split(path, split):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [row for row in map(json.loads, lines) if row["split"] == split]


def load_examples(corpus, split, *, include_sources=False):
    """Load one split. Sources are omitted by default, so no shipped model is specific to one."""
    return [
        Example(
            Transcript([Unit(**unit) for unit in row["units"]], row["source"] if include_sources else ""),
            row["boundaries"],
        )
        for row in read_split(corpus / "recordings.jsonl.gz", split)
    ]


def iter_newswire_examples(corpus, file_count):
    """Yield concatenated articles without titles, as the evaluation plan treats newswire."""
    texts, generator = [row["text"] for row in read_split(corpus / "stories.jsonl.gz", "train")], Random(0)
    for _ in range(file_count):
        stories = [
            split_sentences(text)[: generator.choice([4, 8, 16, 32])]
            for text in generator.sample(texts, STORIES_PER_FILE)
        ]
        units = [Unit(sentence) for story in stories for sentence in story]
        yield Example(Transcript(units), list(accumulate(map(len, stories[:-1]))))


def iter_indexed_interviews(corpus):
    """Yield interviews indexed by the minute, each boundary moved to the longest nearby question."""
    with gzip.open(corpus / "recordings.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    for row in rows:
        units, indexed_units = [], []
        for segment in row["segments"]:
            indexed_units.append(len(units))
            for line in segment["text"].splitlines():
                speaker, text = split_speaker(line)
                units += [Unit(sentence, speaker=speaker) for sentence in split_sentences(text)]
        word_offsets, turn_lengths = compute_word_offsets(units), dict(iter_interviewer_turns(units))
        boundaries = set()
        for indexed_unit in indexed_units[1:]:
            if nearby_turns := [
                first for first in turn_lengths if abs(word_offsets[first] - word_offsets[indexed_unit]) < 150
            ]:
                boundaries.add(max(nearby_turns, key=turn_lengths.get))
        if len(boundaries) >= max(len(indexed_units) / 2, 3):
            yield Example(Transcript(units), sorted(boundaries))


def iter_interviewer_turns(units):
    """Yield (first unit, word count) for each turn of the speaker with the highest question rate."""
    question_counts = Counter(unit.speaker for unit in units if unit.text.endswith("?"))
    unit_counts = Counter(unit.speaker for unit in units)
    interviewer = max(
        unit_counts, key=lambda speaker: question_counts[speaker] / (unit_counts[speaker] + 20), default=""
    )
    for speaker, group in groupby(enumerate(units), lambda item: item[1].speaker):
        unit_indexes, turn = zip(*group, strict=True)
        if speaker == interviewer and (word_count := compute_word_offsets(turn)[-1]) >= 6:
            yield unit_indexes[0], word_count


def strip_times_and_speakers(example):
    """Return `example` with text only."""
    return Example(Transcript([Unit(unit.text) for unit in example.transcript.units]), example.boundaries)


def strip_punctuation(example):
    units = [
        unit._replace(text=re.sub(r"[^\w\s']", "", unit.text.lower()), speaker="")
        for unit in example.transcript.units
    ]
    return Example(Transcript(units), example.boundaries)


def join_units(example):
    """Merge units into sentences or, where speakers are labeled, into turns."""
    units, boundaries = example.transcript.units, set(example.boundaries)
    first_units = [0] + [
        index
        for index, (previous, unit) in enumerate(pairwise(units), 1)
        if index in boundaries
        or (unit.speaker != previous.speaker if unit.speaker else previous.text.endswith((".", "?", "!")))
    ]
    merged_units = [
        Unit(
            " ".join(merged.text for merged in units[first_index:stop_index]),
            units[first_index].start,
            units[stop_index - 1].end,
            units[first_index].speaker,
        )
        for first_index, stop_index in pairwise([*first_units, len(units)])
    ]
    return Example(
        Transcript(merged_units), [index for index, first in enumerate(first_units) if first in boundaries]
    )


def augment_examples(examples, copy_count):
    """Return each example, then `copy_count` transformed copies, some with a short deferral.

    The count is a multiple of `FOLD_COUNT`, so a recording's copies fall in its fold.
    """
    examples = examples[: len(examples) // FOLD_COUNT * FOLD_COUNT]
    transforms = [
        (strip_times_and_speakers, 1000),
        (join_units, 1000),
        (lambda example: example, 100),
        (strip_punctuation, 1000),
        (join_units, 100),
    ]
    labeled_sequences = [LabeledSequence.from_example(example, Deferral(1000)) for example in examples]
    for copy in range(copy_count):
        for example, (transform, deferral_words) in zip(
            examples, cycle(transforms[copy * 2 :] + transforms[: copy * 2])
        ):
            labeled_sequences.append(
                LabeledSequence.from_example(transform(example), Deferral(deferral_words))
            )
    return labeled_sequences


def build_training_sets(corpora):
    """Return labeled sequences by corpus, in amounts that balance the corpora."""
    interviews = load_examples(corpora / "interviews", "train")
    return {
        "cable-news": augment_examples(load_examples(corpora / "cable-news", "train"), 2),
        "talk-show-asr": augment_examples(load_examples(corpora / "talk-show-asr", "train"), 1),
        "interviews": augment_examples(interviews[:84], 0) + augment_examples(interviews[84:], 1),
        "latah": augment_examples(list(iter_indexed_interviews(corpora / "latah"))[::2][:60], 0),
        "allsides": augment_examples(list(iter_newswire_examples(corpora / "allsides", 32)), 1),
    }


def fit_general_model(labeled_sequences):
    return BoostedModel.fit(
        labeled_sequences,
        [UnitFeatures.from_sequence(labeled.sequence) for labeled in labeled_sequences],
        lambda: None,
    )[0]


def compute_metrics(examples, predictions, window):
    errors = []
    for example, boundaries in zip(examples, predictions, strict=True):
        word_offsets = compute_word_offsets(example.transcript.units)
        reference = ReferenceSegmentation(word_offsets[[0, *example.boundaries]], word_offsets[-1])
        errors.append(count_window_errors(reference, word_offsets[boundaries], window))
    return SEGMENTATION_COSTS["tdt2"].build_metrics(compute_pooled_rates(errors))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--leave-out", choices=("train", "test"), help="the split to measure on")
    options = parser.parse_args()
    by_corpus = build_training_sets(options.corpora)
    if options.leave_out:
        rows = []
        for name, window in WINDOWS.items():
            general = fit_general_model(
                [labeled for other in by_corpus if other != name for labeled in by_corpus[other]]
            )
            segmenter = Segmenter(BlendedModel(general), Deferral(1000), window)
            examples = load_examples(options.corpora / name, options.leave_out)
            predictions = [segmenter.cut(example.transcript) for example in examples]
            rows.append({"left out": name} | compute_metrics(examples, predictions, window))
        write_report(rows, as_json=False)
        return
    output_directory = Path(segmentation.__file__).parent
    general = fit_general_model([labeled for corpus in by_corpus.values() for labeled in corpus])
    np.savez_compressed(output_directory / "general.npz", **general.to_arrays())
    # CMU's system is for broadcasts, and has one threshold for them all.
    maxent = MaxEntModel.fit(
        by_corpus["cable-news"] + by_corpus["talk-show-asr"], 50, lambda done, total: None
    )
    (output_directory / "maxent.json").write_text(json.dumps(asdict(maxent), indent=0) + "\n")


if __name__ == "__main__":
    main()
