from hypothesis import given
from hypothesis import strategies as st

from archive.formats.timing.timecodes import format_timecode_ms, parse_time


@given(st.integers(0, 10**9))
def test_timecode_round_trips(milliseconds):
    assert parse_time(format_timecode_ms(milliseconds / 1000)) == milliseconds / 1000
