import random
from itertools import accumulate, pairwise

import pytest

from archive.core.exceptions import ConflictError
from archive.formats.documents import Unit
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Collection, Recording, SavedSegmenter
from archive.recordings.services import segmentation
from tests.support.factories import make_recording

pytestmark = pytest.mark.django_db
SUBJECTS = [
    "wheat barn horse plough harvest",
    "school teacher slate lesson desk",
    "ship harbour net herring tide",
]


def generate_text(word_count, seed=0):
    choose_words = random.Random(seed).choices
    sentences = (
        " ".join(choose_words(SUBJECTS[offset // 400 % 3].split(), k=10)) + "."
        for offset in range(0, word_count, 10)
    )
    return " ".join(sentences)


def list_word_ranges(recording):
    return [segment.word_range for segment in recording.segments.all()]


def assert_segments_cover_transcript(recording):
    assert [offset for word_range in list_word_ranges(recording) for offset in word_range] == list(
        range(recording.word_count)
    )


@pytest.mark.parametrize(
    "text", [generate_text(4000), generate_text(4000).replace(".", "")], ids=["sentences", "unpunctuated"]
)
def test_long_unit_is_split_near_target_length(text):
    recording = make_recording(text, segmented=False)
    segmentation.segment_recording(recording)
    assert_segments_cover_transcript(recording)
    assert len(list_word_ranges(recording)) >= 5
    assert not recording.segments.exclude(start=None).exists()
    assert max(map(len, list_word_ranges(recording))) < 1300


def test_collection_sets_target_length():
    recording = make_recording(generate_text(4000), segmented=False)
    segmentation.segment_recording(recording)
    default_count = len(list_word_ranges(recording))
    Collection.objects.update(segment_words=150)
    segmentation.segment_recording(Recording.objects.get())
    assert len(list_word_ranges(recording)) > 2 * default_count


def test_manual_segment_is_preserved():
    recording = make_recording(generate_text(3000), segmented=False)
    manual_segment = recording.segments.create(first_word=703, end_word=2207, title="The harbour")
    segmentation.segment_recording(recording)
    assert_segments_cover_transcript(recording)
    assert recording.segments.get(pk=manual_segment.pk).word_range == range(703, 2207)


def test_segmentation_is_idempotent():
    recording = make_recording(
        *(Unit(generate_text(50, index), index * 20, index * 20 + 19) for index in range(40)), segmented=False
    )
    segmentation.segment_recording(recording)
    initial_state = list(recording.segments.values()), recording.revision
    segmentation.segment_recording(recording)
    assert (list(recording.segments.values()), recording.revision) == initial_state
    assert all(previous.start < current.start for previous, current in pairwise(recording.segments.all()))


def test_segmentation_of_stale_recording_conflicts():
    recording = make_recording(generate_text(2000), segmented=False)
    with lock_for_update(Recording.objects.get()):
        pass
    with pytest.raises(ConflictError):
        segmentation.segment_recording(recording)
    assert not list_word_ranges(recording)


def test_segmenter_is_trained_on_manual_boundaries():
    def make_interview(seed):
        lengths = random.Random(seed).choices([350, 500, 700], k=12)
        segment_texts = [f"Kindly turn over the leaf. {generate_text(length, seed)}" for length in lengths]
        boundaries = [0, *accumulate(len(text.split()) for text in segment_texts)]
        return make_recording(" ".join(segment_texts), segmented=False), boundaries

    def count_correct_boundaries():
        segmentation.segment_recording(unsegmented_recording)
        return len(
            set(expected_boundaries)
            & {word_range.start for word_range in list_word_ranges(unsegmented_recording)}
        )

    unsegmented_recording, expected_boundaries = make_interview(99)
    untrained_count = count_correct_boundaries()
    for recording, boundaries in map(make_interview, range(8)):
        for first_word, end_word in pairwise(boundaries):
            recording.segments.create(first_word=first_word, end_word=end_word)
    assert untrained_count < count_correct_boundaries() >= 9
    assert SavedSegmenter.objects.get().boundary_count == 88
