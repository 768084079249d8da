from hypothesis import given, settings
from hypothesis import strategies as st

from archive.formats.containers import media

# An empty header, a segment of unknown size, padding, and a duration of 60,000 ticks of 1 ms.
ONE_MINUTE_WEBM = bytes.fromhex("1a45dfa380 18538067ff ec820000 1549a9668e 2ad7b1830f4240 448984476a6000")


def test_webm_duration_is_parsed():
    assert media.read_matroska_duration(ONE_MINUTE_WEBM) == 60


@settings(derandomize=True)
@given(st.integers(0, len(ONE_MINUTE_WEBM)), st.binary(max_size=30))
def test_corrupted_webm_gives_positive_duration_or_none(prefix_length, suffix):
    assert (
        seconds := media.read_matroska_duration(ONE_MINUTE_WEBM[:prefix_length] + suffix)
    ) is None or seconds > 0
