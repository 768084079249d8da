from hypothesis import given
from hypothesis import strategies as st

from archive.formats.documents import Unit
from archive.formats.timing.timeline import WordTimeline

TIMES = st.none() | st.integers(0, 50).map(float)


def test_times_are_interpolated_excluding_silence():
    timeline = WordTimeline([Unit("a b c d", 10, 18), Unit("e f", 30), Unit("g h")], duration=50)
    assert [timeline.get_start_time(word) for word in (0, 1, 4, 6)] == [10, 12, 30, 40]
    assert timeline.get_end_time(4) == 18
    assert [timeline.find_word(seconds) for seconds in (0, 14, 25, 40, 99)] == [0, 2, 4, 6, 8]


def test_word_times_override_interpolation():
    assert WordTimeline([Unit("a b", 0, 9, word_times=[(0, 1), (8, 9)])]).get_start_time(1) == 8


@given(st.lists(st.builds(Unit, st.sampled_from(["", "a", "a b c"]), TIMES, TIMES)))
def test_timeline_is_monotonic(units):
    timeline = WordTimeline(units)
    times = [timeline.get_start_time(word) for word in range(timeline.unit_starts[-1] + 1)]
    words = [timeline.find_word(seconds) for seconds in range(60)]
    assert times == sorted(times)
    assert words == sorted(words)
    assert 0 <= words[0] <= words[-1] <= timeline.unit_starts[-1]
