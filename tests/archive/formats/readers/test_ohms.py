import pytest

from archive.formats.exceptions import FormatError
from archive.formats.readers.dispatch import read_records

TRANSCRIPT = "ANN: Where did you farm?\n\nBO LIND: By the river,\nbelow the mill.\n\nANN: And the crew?"


def read_ohms_record(body, namespace=' xmlns="https://www.weareavp.com/nunncenter/ohms"'):
    return read_records(
        "OH-9.xml", f"<ROOT{namespace}><record><title>Bo</title>{body}</record></ROOT>".encode()
    )[0]


def read_synced_record(sync, extra_elements=""):
    return read_ohms_record(f"<sync>{sync}</sync>{extra_elements}<transcript>{TRANSCRIPT}</transcript>")


def list_start_times(document):
    return [(unit.text, unit.start) for unit in document.units]


@pytest.mark.parametrize("namespace", ["", ' xmlns="https://www.weareavp.com/nunncenter/ohms/ohms.xsd"'])
def test_metadata_is_parsed_and_unknown_elements_go_in_extra(namespace):
    document = read_ohms_record(
        """<date value="1975-06-24"/><accession>1975oh1</accession><duration>1:2:0</duration>
        <interviewee>Bo</interviewee><interviewee>Ida</interviewee><subject>Farms--Idaho.</subject>
        <media_url>https://example.org/a.mp4</media_url><fmt>video</fmt><language>Swedish</language>
        <transcript>No transcript.</transcript><transcript_alt>Vid ån.</transcript_alt><shelf>B 7</shelf>""",
        namespace,
    )
    assert (document.id, document.date, document.narrator) == ("1975oh1", "1975-06-24", "Bo; Ida")
    assert (document.language, document.subjects, document.units) == ("sv", ["Farms--Idaho."], [])
    assert (document.parts[0].duration, document.parts[0].video) == (3720, True)
    assert document.extra == {"transcript_alt": "Vid ån.", "shelf": "B 7"}


def test_sync_markers_are_one_based_with_decimal_interval():
    assert list_start_times(read_synced_record("0.5:|3(2)|4(2)")) == [
        ("Where did you farm?", 0),
        ("By the river, below", 30),
        ("the mill.", 60),
        ("And the crew?", None),
    ]


def test_repeated_and_out_of_range_sync_markers_preserve_later_times():
    document = read_synced_record("1:|3(3)|3(3)|3(3)|4(9)|70(1)")
    assert list_start_times(document) == [
        ("Where did you farm?", 0),
        ("By the river, below the mill.", 180),
        ("And the crew?", 240),
    ]
    assert document.warnings[0].startswith("2 sync marks")


def test_index_points_are_located_by_partial_transcript():
    document = read_synced_record(
        "1:|6(1)",
        """<duration>0:02:00</duration><index>
        <point><time>50</time><title>Mill</title><partial_transcript>Below the mill</partial_transcript>
          <keywords>mills; rivers</keywords><gpspoints><gps>46.7, -117</gps><gps_zoom>9</gps_zoom></gpspoints>
          <hyperlink>https://example.org</hyperlink><title_alt>Kvarn</title_alt></point>
        <point><time>0</time><title>Farm</title><subjects>Farms;Idaho</subjects></point></index>""",
    )
    farm, mill = document.segments
    assert (farm.first_word, farm.end_word, farm.start, farm.end, farm.subjects) == (
        0,
        7,
        0,
        50,
        ["Farms", "Idaho"],
    )
    assert (mill.first_word, mill.end_word, mill.end, mill.keywords) == (7, 13, 120, ["mills", "rivers"])
    assert mill.extra["gpspoints"] == [{"gps": "46.7, -117", "gps_zoom": "9"}]
    assert mill.extra["hyperlinks"] == [{"hyperlink": "https://example.org"}]
    assert mill.extra["title_alt"] == "Kvarn"


def test_index_without_transcript_has_no_word_ranges():
    first, second = read_ohms_record(
        "<index><point><time>0</time></point><point><time>90</time></point></index>"
    ).segments
    assert (first.first_word, first.end, second.start, second.end) == (None, 90, 90, None)


def test_unmatched_footnotes_and_references_add_warnings():
    document = read_ohms_record(
        """<transcript>BO: The mill.[[footnote]]1[[/footnote]] The dam.[[footnote]]3[[/footnote]]
        [[footnotes]][[note]]Elk Mill[[link]]https://example.org[[/link]][[/note]][[note]]Lost[[/note]]
        [[/footnotes]]</transcript>"""
    )
    assert document.units[0].text == "The mill. The dam."
    assert document.extra["footnotes"][0] == {
        "number": "1",
        "text": "Elk Mill",
        "link": "https://example.org",
        "words": [1],
    }
    assert document.warnings == [
        "Footnote 2 has no reference in the transcript.",
        "Footnote reference 3 has no note.",
    ]


def test_webvtt_without_header_overrides_legacy_transcript():
    document = read_ohms_record(
        """<transcript>Stale.</transcript><vtt_transcript><![CDATA[NOTE\nTRANSCRIPTION BEGIN\n
00:00:04.000 --> 00:00:00.000\n<v BO> The <c.1>mill</c> burned.\n\nNOTE\nANNOTATIONS BEGIN\n
NOTE\n<annotation ref="1" target_sub_id_text="Elk Mill"></annotation>\n\nNOTE\nANNOTATIONS END
]]></vtt_transcript>"""
    )
    assert list_start_times(document) == [("The mill burned.", 4)]
    assert document.extra["footnotes"] == [{"number": "1", "text": "Elk Mill", "link": "", "words": [1]}]


@pytest.mark.parametrize(
    ("fields", "access"),
    [
        ("<userestrict>0</userestrict>", None),
        ("<userestrict>1</userestrict>", "staff"),
        ("<userestrict>see deed</userestrict>", "staff"),
        ("<userestrict>0</userestrict><usage>Sealed until 2051.</usage>", "staff"),
        ("<rights>Copyright the library. No known restrictions.</rights>", None),
    ],
)
def test_restriction_elements_set_access(fields, access):
    assert read_ohms_record(fields).access == access


def test_embed_code_sets_media_url():
    document = read_ohms_record(
        """<kembed>&lt;iframe src="//player.example.org/v/1?a=1&amp;amp;b=2"&gt;</kembed>"""
    )
    assert document.parts[0].url == "https://player.example.org/v/1?a=1&b=2"


def test_invalid_time_error_names_line():
    with pytest.raises(FormatError, match=r"OH-9\.xml: line 2: “soon” is not a time"):
        read_ohms_record("<index>\n<point><time>soon</time></point></index>")
