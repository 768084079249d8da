"""Released model and state files load through the documented Python API and give the same outputs."""

import datetime

import pytest

import classify
from tdt.detection import Detector
from tdt.segmentation import Segmenter, Transcript, Unit
from tdt.stories import Story, source_files
from tdt.tracking import Tracker
from tests.release.support import extract_fixture, find_differences, read_json


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    return extract_fixture("models", tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def expected(model_directory):
    return read_json(model_directory / "expected.json")


@pytest.mark.parametrize("method", ["auto", "knn", "tsc", "tlw", "tsc+tlw", "sequence", "decay"])
def test_classifier_gives_same_scores(model_directory, expected, method):
    terms = [
        classify.Term(uri, [classify.Label(label, "en") for label in labels], facet)
        for uri, labels, facet in expected["terms"]
    ]
    with (model_directory / f"classifier-{method}.npz").open("rb") as file:
        model = classify.load(file, terms)
    segments = [classify.Segment(str(index), text) for index, text in enumerate(expected["texts"])]
    [rankings] = model.label([classify.Recording("test", segments)])
    for ranking, expected_scores in zip(rankings, expected["classifiers"][method], strict=True):
        # Only the top ten are compared: rounding can change which term falls at the ranking's cutoff.
        top_scores = dict(list(expected_scores.items())[:10])
        assert top_scores
        assert find_differences(top_scores, {uri: score for uri, _, score in ranking}) == []


@pytest.mark.parametrize("method", ["auto", "maxent"])
def test_segmenter_gives_same_boundaries(model_directory, expected, method):
    with (model_directory / f"segmenter-{method}.npz").open("rb") as file:
        segmenter = Segmenter.load(file)
    transcript = Transcript([Unit(text, speaker=speaker) for text, speaker in expected["units"]])
    boundaries = {"cut": segmenter.cut(transcript), "cut_to_length": segmenter.cut_to_length(transcript, 60)}
    assert boundaries == expected["segmenters"][method]


@pytest.mark.parametrize(
    ("state_class", "file_name", "output_key"),
    [(Detector, "detector.npz", "placements"), (Tracker, "tracker.npz", "matches")],
)
def test_stream_state_gives_same_results(model_directory, expected, state_class, file_name, output_key):
    with (model_directory / file_name).open("rb") as file:
        state = state_class.load(file)
    stories = [
        Story(**row | {"date": datetime.date.fromisoformat(row["date"])}) for row in expected["stories"]
    ]
    results = [list(result) for batch in source_files(stories) for result in state.add_file(batch)]
    assert find_differences(expected[output_key], results) == []
