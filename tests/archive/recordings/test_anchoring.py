import pytest
from hypothesis import given
from hypothesis import strategies as st

from archive.formats.documents import Unit
from archive.recordings import transcripts
from archive.recordings.anchoring import TranscriptDiff, WordAlignment
from archive.recordings.locking import lock_for_update
from archive.recordings.redaction import Audience, RecordingContent
from archive.recordings.services.restrictions import create_restrictions
from archive.text.offsets import split_words
from tests.support.factories import make_recording

word_lists = st.lists(st.sampled_from("abcdef"), max_size=14)


def replace_transcript(recording, *units):
    with lock_for_update(recording):
        transcripts.save_units(recording, [unit if isinstance(unit, Unit) else Unit(unit) for unit in units])


def load_public_text(recording):
    return " ".join(split_words(RecordingContent(recording, Audience.PUBLIC).units))


@given(word_lists, word_lists)
def test_map_offset_preserves_order_and_endpoints(old_words, new_words):
    offsets = [WordAlignment(old_words, new_words).map_offset(offset) for offset in range(len(old_words) + 1)]
    assert offsets == sorted(offsets)
    assert offsets[0] == 0
    assert not old_words or offsets[-1] == len(new_words)


@given(word_lists, word_lists, word_lists, word_lists)
def test_restricted_word_is_covered_or_unanchored(old_prefix, old_suffix, new_prefix, new_suffix):
    alignment = WordAlignment([*old_prefix, "secret", *old_suffix], [*new_prefix, "secret", *new_suffix])
    first_word, end_word, is_anchored = alignment.map_restricted_range(
        range(len(old_prefix), len(old_prefix) + 1)
    )
    assert first_word <= len(new_prefix) < end_word or not is_anchored


unit_lists = st.lists(word_lists.map(" ".join).map(Unit), max_size=3)


@given(unit_lists, unit_lists, unit_lists, unit_lists, st.integers(0, 99))
def test_diff_shifts_offsets_and_covers_restricted_word(
    prefix_units, removed_units, inserted_units, suffix_units, random_index
):
    old_units, new_units = (
        [*prefix_units, *removed_units, *suffix_units],
        [*prefix_units, *inserted_units, *suffix_units],
    )
    diff, words = TranscriptDiff(old_units, new_units), split_words(old_units)
    offsets = [diff.map_offset(offset) for offset in range(len(words) + 1)]
    assert offsets == sorted(offsets)
    if words:
        assert (offsets[0], offsets[-1]) == (0, len(split_words(new_units)))
    secret = Unit("secret")
    unit_index = min(random_index, len(old_units))
    first_word = len(split_words(old_units[:unit_index]))
    moved_units = [*new_units[: random_index // 9], secret, *new_units[random_index // 9 :]]
    start, end, is_anchored = TranscriptDiff(
        [*old_units[:unit_index], secret, *old_units[unit_index:]], moved_units
    ).map_restricted_range(range(first_word, first_word + 1))
    assert "secret" in split_words(moved_units)[start:end] or not is_anchored


@pytest.mark.django_db
def test_segments_are_reanchored_after_correction():
    recording = make_recording("we thrashed wheat", "then came winter")
    replace_transcript(recording, "Well, we threshed the wheat.", "Then came a hard winter.")
    assert [segment.word_range for segment in recording.segments.all()] == [range(5), range(5, 10)]


@pytest.mark.django_db
def test_timed_segment_gets_word_range_from_first_transcript():
    recording = make_recording()
    recording.segments.create(start=10)
    replace_transcript(recording, Unit("one two", 0, 10), Unit("three four", 10, 20))
    assert recording.segments.get().word_range == range(2, 4)


@pytest.mark.django_db
def test_respelled_name_stays_redacted():
    recording = make_recording("It was Jon Smyth who did it.")
    create_restrictions(recording, None, [range(2, 4)])
    replace_transcript(recording, "It was John B. Smith who did it.")
    assert load_public_text(recording) == "It was ▒ ▒ ▒ who did it."


@pytest.mark.django_db
def test_unanchored_restriction_redacts_whole_transcript():
    recording = make_recording("Smyth did it and we all went home at the end of the day")
    create_restrictions(recording, None, [range(1)])
    replace_transcript(recording, "did it and we all went home at the end of the day said Smith")
    assert set(load_public_text(recording).split()) == {"▒"}
    assert recording.segments.get().is_redacted


FILLER = "and then we all went home at the end of the day"


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("passage", "word_count"),
    [("Jon Smith struck the foreman", 5), ("Jon Smyth hit the foreman", 5), ("Jon Smyth struck foreman", 4)],
)
def test_edit_inside_restriction_with_edits_elsewhere_keeps_transcript_open(passage, word_count):
    recording = make_recording("Once Jon Smyth struck the foreman", FILLER, "It was cold")
    create_restrictions(recording, None, [range(1, 6)])
    replace_transcript(recording, f"Once {passage}", FILLER, "It was the coldest")
    assert load_public_text(recording) == f"Once {'▒ ' * word_count}{FILLER} It was the coldest"


@pytest.mark.django_db
def test_name_respelled_in_two_restrictions_keeps_transcript_open():
    recording = make_recording(f"Smyth {FILLER} Smyth said")
    create_restrictions(recording, None, [range(1), range(13, 14)])
    replace_transcript(recording, f"Smith {FILLER} Smith said")
    assert load_public_text(recording) == f"▒ {FILLER} ▒ said"


@pytest.mark.django_db
@pytest.mark.parametrize("name", ["Smyth", "Smith"])
def test_word_moved_out_of_restriction_is_not_published(name):
    recording = make_recording(f"Then Smyth struck a foreman {FILLER}")
    create_restrictions(recording, None, [range(5)])
    replace_transcript(recording, f"Then he struck a foreman {FILLER} said {name}")
    assert name not in load_public_text(recording)
