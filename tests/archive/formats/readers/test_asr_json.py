import json

from archive.formats.readers.dispatch import read_records
from tests.archive.formats.helpers import list_timed_units


def read_asr_json(value):
    return read_records("a.json", json.dumps(value, indent=1).encode())[0]


def test_whisper_word_times_align_with_split_and_untimed_tokens():
    words = [
        {"word": " An", "start": 1, "end": 1.2},
        {"word": " e", "start": 1.2, "end": 1.4},
        {"word": "-mail", "start": 1.4, "end": 2},
        {"word": " 1994"},
    ]
    segment = {
        "text": " An e-mail 1994",
        "start": 1,
        "end": 3,
        "speaker": "S0",
        "words": words,
        "score": float("nan"),
    }
    document = read_asr_json({"language": "english", "segments": [segment]})
    assert list_timed_units(document) == [("S0", "An e-mail 1994", 1, 3)]
    assert document.units[0].word_times == [(1, 1.2), (1.2, 2), (2, 2)]
    assert (document.language, document.machine_transcribed, document.segments) == ("en", True, [])


def test_whisper_cpp_offsets_are_milliseconds():
    document = read_asr_json({"transcription": [{"text": " Yes.", "offsets": {"from": 500, "to": 1500}}]})
    assert list_timed_units(document) == [("", "Yes.", 0.5, 1.5)]


def test_amazon_items_are_grouped_by_sentence_and_speaker():
    def build_item(content, start=None):
        times = {} if start is None else {"start_time": f"{start}.0", "end_time": f"{start}.5"}
        return {"alternatives": [{"content": content}]} | times

    items = [
        build_item("Who", 0),
        build_item("came", 1),
        build_item("?"),
        build_item("Well", 2),
        build_item(","),
        build_item("Bo", 3),
    ]
    speaker_items = [
        {"start_time": f"{index}.0", "speaker_label": "spk_0" if index < 3 else "spk_1"} for index in range(4)
    ]
    document = read_asr_json(
        {"results": {"items": items, "speaker_labels": {"segments": [{"items": speaker_items}]}}}
    )
    assert list_timed_units(document) == [
        ("spk_0", "Who came?", 0, 1.5),
        ("spk_0", "Well,", 2, 2.5),
        ("spk_1", "Bo", 3, 3.5),
    ]
