import pytest

from archive.formats.exceptions import FormatError
from archive.formats.tdt.index import IndexedTrainingStory, TdtIndex, read_index, write_index


def test_tracking_index_round_trips():
    text = (
        b"# TRACKING RECID TOPIC=44\n# Topic_training_story APW1 tkn/a.tkn 1 10\ntkn/a.tkn 11\ntkn/b.tkn 1\n"
    )
    index = read_index("i", text)
    training = [IndexedTrainingStory("APW1", "tkn/a.tkn", 1, 10)]
    assert index == TdtIndex("TRACKING", "RECID", "44", {"tkn/a.tkn": 11, "tkn/b.tkn": 1}, training)
    assert write_index(index) == text


def test_index_without_header_is_rejected():
    with pytest.raises(FormatError, match="needs a header"):
        read_index("i", b"tkn/a.tkn\n")
