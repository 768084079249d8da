from archive.formats.readers.dispatch import read_records
from tests.archive.formats.helpers import list_timed_units


def test_speaker_tiers_are_merged_and_other_tiers_go_in_extra():
    def build_tier(attributes, words, start, end):
        return f"""<TIER {attributes}><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{words}"
          TIME_SLOT_REF1="t{start}" TIME_SLOT_REF2="t{end}"><ANNOTATION_VALUE>{words}</ANNOTATION_VALUE>
          </ALIGNABLE_ANNOTATION></ANNOTATION></TIER>"""

    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{index}" TIME_VALUE="{index}500"/>' for index in range(3))
    tiers = (
        build_tier('TIER_ID="b" PARTICIPANT="Bo"', "Ja.", 1, 2)
        + build_tier('TIER_ID="a" PARTICIPANT="Ann"', "Du?", 0, 1)
        + build_tier('TIER_ID="gloss" PARTICIPANT="Bo" PARENT_REF="b"', "Yes.", 1, 2)
    )
    media = '<HEADER><MEDIA_DESCRIPTOR MEDIA_URL="file:///home/a/tape%201.wav"/></HEADER>'
    (document,) = read_records(
        "a.eaf", f"<ANNOTATION_DOCUMENT>{media}{slots}{tiers}</ANNOTATION_DOCUMENT>".encode()
    )
    assert list_timed_units(document) == [("Ann", "Du?", 0.5, 1.5), ("Bo", "Ja.", 1.5, 2.5)]
    assert document.extra["tiers"] == {"gloss": [[1.5, 2.5, "Yes."]]}
    assert (document.parts[0].file_name, document.parts[0].url) == ("tape 1.wav", "")
