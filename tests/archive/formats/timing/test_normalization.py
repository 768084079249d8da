import pytest

from tests.archive.formats.helpers import read_txt


def test_timecode_restart_adds_part():
    document = read_txt("[00:00:00] A: One.\n[00:30:00] B: Two.\n[00:00:10] A: Three.\n[00:05:00] B: Four.")
    assert [unit.text for unit in document.units] == ["One.", "Two.", "Three.", "Four."]
    assert [part.offset for part in document.parts] == [0, 1801]
    assert [unit.start for unit in document.units] == [0, 1800, 1811, 2101]


@pytest.mark.parametrize("typo", ["00:02:00", "00:52:00"])
def test_outlier_time_is_dropped_without_adding_part(typo):
    times = ["00:10:00", "00:11:00", typo, "00:13:00", "00:14:00"]
    document = read_txt("\n".join(f"[{time}] A: Yes." for time in times))
    assert [unit.start for unit in document.units] == [600, 660, None, 780, 840]
    assert document.parts == []
    assert typo in document.warnings[0]
