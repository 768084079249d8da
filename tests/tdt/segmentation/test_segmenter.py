from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tdt.segmentation import METHODS, Deferral, Example, SegmentationError, Segmenter, Transcript, Unit
from tdt.state import StateError


def compute_word_offsets(transcript):
    return np.cumsum([0, *(len(unit.text.split()) for unit in transcript.units)])


def compute_segment_lengths(transcript, boundaries):
    return np.diff(compute_word_offsets(transcript)[[0, *boundaries, -1]])


@pytest.fixture(scope="module", params=METHODS)
def trained_segmenter(request, build_program):
    examples = [build_program(seed, stories=16, cue="zebra", changes_subject=False) for seed in range(8)]
    return Segmenter.train(examples, method=request.param)


def test_untrained_segmenter_finds_subject_changes(build_program):
    example = build_program(1, stories=30)
    is_near = abs(np.subtract.outer(example.boundaries, Segmenter().cut(example.transcript))) <= 1
    assert is_near.any(axis=1).mean() > 0.7
    assert is_near.any(axis=0).mean() > 0.9


def test_caption_story_marker_is_boundary(build_program):
    units = list(build_program(1, changes_subject=False).transcript.units)
    units[50] = units[50]._replace(text=f">>> {units[50].text}")
    assert 50 in Segmenter().cut(Transcript(units))


def test_training_learns_cue_word(trained_segmenter, build_program):
    example = build_program(99, cue="zebra", changes_subject=False)
    assert trained_segmenter.cut(example.transcript) == example.boundaries


def test_save_and_load_preserve_probabilities(trained_segmenter, build_program):
    file, transcript = BytesIO(), build_program(99, cue="zebra").transcript
    trained_segmenter.save(file)
    file.seek(0)
    assert (
        Segmenter.load(file).predict_probabilities(transcript).tolist()
        == trained_segmenter.predict_probabilities(transcript).tolist()
    )


def test_load_rejects_damaged_file():
    with pytest.raises(StateError):
        Segmenter.load(BytesIO(b"not a model"))


@pytest.mark.parametrize("method", METHODS)
def test_unmarked_ranges_are_not_negatives(method, build_program):
    examples, steps = [], []
    for seed in range(12):
        complete = build_program(seed, stories=30, cue="zebra", changes_subject=False)
        examples.append(
            Example(complete.transcript, complete.boundaries[:8], [range(complete.boundaries[8])])
        )
    segmenter = Segmenter.train(examples, method=method, progress=lambda *step: steps.append(step))
    example = build_program(99, stories=30, cue="zebra", changes_subject=False)
    assert np.median(segmenter.predict_probabilities(example.transcript)[example.boundaries[10:]]) > 0.5
    assert steps[-1][0] == steps[-1][1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("deferral", [Deferral(100), Deferral(1000), Deferral(30, "seconds")])
def test_decisions_ignore_words_beyond_deferral(method, deferral, build_program):
    def add_speakers(example):
        return [u._replace(speaker="AB"[n % 7 > 1]) for n, u in enumerate(example.transcript.units)]

    segmenter = Segmenter.train([], method=method, deferral=deferral)
    units, other = (
        add_speakers(build_program(3, stories=14, cue="coming up")),
        add_speakers(build_program(4, stories=14)),
    )
    complete = Transcript(units)
    positions = compute_word_offsets(complete) if deferral.unit == "words" else np.arange(len(units)) * 4
    for stop in (130, 171):
        settled = np.searchsorted(positions, positions[stop] - deferral.amount)
        for changed in (Transcript(units[:stop]), Transcript(units[:stop] + other[stop:])):
            assert segmenter.predict_probabilities(changed)[:settled] == pytest.approx(
                segmenter.predict_probabilities(complete)[:settled]
            )
            for cut in (segmenter.cut, lambda transcript: segmenter.cut_to_length(transcript, 150)):
                assert [b for b in cut(changed) if b < settled] == [b for b in cut(complete) if b < settled]


def test_deferral_in_seconds_requires_times():
    with pytest.raises(SegmentationError, match="requires a transcript with times"):
        Segmenter(deferral=Deferral(30, "seconds")).cut(Transcript([Unit("one"), Unit("two")]))


@pytest.mark.parametrize("deferral", [Deferral(), Deferral(20)])
@pytest.mark.parametrize("typical", [120, 500])
def test_uniform_text_is_cut_near_typical_length(typical, deferral):
    transcript = Transcript([Unit("and then we went on and on again")] * 900)
    actual = compute_segment_lengths(
        transcript, Segmenter(deferral=deferral).cut_to_length(transcript, typical)
    )
    assert actual.max() < 2.5 * typical
    assert np.median(actual) > typical / 2


def test_cut_to_length_keeps_pinned_and_whole_segments(build_program):
    transcript = build_program(1, stories=12).transcript
    actual = Segmenter().cut_to_length(transcript, 150, pinned=[0, 5, 6, 40, 120], whole=[range(40, 120)])
    assert {5, 6, 40, 120} < set(actual)
    assert not [unit for unit in actual if unit == 0 or 40 < unit < 120]


def test_empty_units_do_not_move_boundaries(build_program):
    transcript = build_program(1).transcript
    padded = replace(transcript, units=[each for unit in transcript.units for each in (unit, Unit(" "))])
    assert Segmenter().cut(padded) == [2 * unit for unit in Segmenter().cut(transcript)]


times = st.none() | st.floats(-10, 1e6)
arbitrary_units = st.lists(
    st.builds(Unit, st.text(max_size=30), times, times, st.sampled_from(["", "A"])), max_size=12
)


@settings(max_examples=30)
@given(arbitrary_units, st.sampled_from(list(METHODS)))
def test_boundaries_are_sorted_and_in_range(units, method):
    segmenter, transcript = (
        Segmenter.train([Example(Transcript(units), [])], method=method),
        Transcript(units),
    )
    for actual in (segmenter.cut(transcript), segmenter.cut_to_length(transcript, 2)):
        assert actual == sorted(set(actual) & set(range(1, len(units))))
