"""Labelled corpora: directories of `thesaurus.ttl`, `task.json` and `recordings.jsonl.gz` (with `fold`)."""

import json
from dataclasses import dataclass, replace

from archive.formats.containers.json import read_json_lines
from archive.offline.classify import read_recordings, read_terms
from archive.offline.command_io import read_input


@dataclass
class LabelledCorpus:
    name: str
    terms: list
    folds: dict  # Recordings by fold index.
    test_folds: list  # Indices of the folds on which results are reported.

    @classmethod
    def from_directory(cls, directory):
        path, folds = directory / "recordings.jsonl.gz", {}
        indices = read_input(lambda name, data: read_json_lines(name, data, lambda row: row["fold"]), path)
        for index, recording in zip(indices, read_recordings(path), strict=True):
            folds.setdefault(index, []).append(recording)
        test_folds = json.loads((directory / "task.json").read_text())["folds"]
        terms = read_terms(directory / "thesaurus.ttl")
        return cls(directory.name, terms, dict(sorted(folds.items())), test_folds)

    def exclude_folds(self, *excluded_folds):
        """Return the recordings of all folds except `excluded_folds`."""
        return [
            r for fold, recordings in self.folds.items() if fold not in excluded_folds for r in recordings
        ]


def subsample_labels(recordings, segment_count, rng, *, partial=False):
    """Return `recordings` with labels on only `segment_count` random segments.

    If `partial` is true, 90% of those segments keep one confirmed term and are marked incomplete.
    """
    judged_ids = [
        segment.id for recording in recordings for segment in recording.segments if segment.is_judged
    ]
    sampled_ids = set(rng.sample(judged_ids, min(segment_count, len(judged_ids))))

    def mask_labels(segment):
        if segment.id not in sampled_ids:
            return replace(segment, confirmed=(), complete=False)
        if partial and rng.random() < 0.9:
            return replace(segment, confirmed=[rng.choice(segment.confirmed)], complete=False)
        return segment

    return [replace(r, segments=[mask_labels(segment) for segment in r.segments]) for r in recordings]
