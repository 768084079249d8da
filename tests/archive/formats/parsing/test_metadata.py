from datetime import date

import pytest

from archive.formats.parsing.metadata import (
    list_candidate_labels,
    normalize_date,
    parse_language_code,
    parse_sort_date,
)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("ca. 1975", (1975, 1, 1)),
        ("[197-?]", (1970, 1, 1)),
        ("1970s", (1970, 1, 1)),
        ("1975-76", (1975, 1, 1)),
        ("1975-06-00", (1975, 6, 1)),
        ("1975-06-24T10:00:00Z", (1975, 6, 24)),
        ("Summer 1975", (1975, 6, 1)),
        ("18 July 1974", (1974, 7, 18)),
        ("Sept. 3rd, 1974", (1974, 9, 3)),
        ("May 30 and June 2, 1986", (1986, 5, 30)),
        ("24-Jun-75", (1975, 6, 24)),
        ("6/24/75", (1975, 6, 24)),
        ("3.4.1975", (1975, 4, 3)),
        ("3/4/1975", (1975, 1, 1)),
        ("Unknown Date", None),
    ],
)
def test_sort_date_is_earliest_possible_date(value, expected):
    assert parse_sort_date(value) == (expected and date(*expected))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("1985/05/03", "1985-05-03"),
        ("31170", "1985-05-03"),
        ("1985-05-03 09:30", "1985-05-03T09:30:00"),
        ("Fri, 03 May 1985 09:00:00 EDT", "1985-05-03T09:00:00-04:00"),
    ],
)
def test_date_is_normalized_to_iso_8601(value, expected):
    assert normalize_date(value) == expected


@pytest.mark.parametrize(
    ("heading", "label"),
    [
        ("Labor unions.", "Labor unions"),
        ("Gang bosses (Labor)", "Gang bosses"),
        ("Moscow (Idaho)", "Moscow, Idaho"),
        ("Alyea, Hubert N.", "Hubert N. Alyea"),
        ("King, Martin Luther, Jr., 1929-1968", "Martin Luther King Jr."),
        ("Cooking, Swedish", "Swedish Cooking"),
    ],
)
def test_candidate_labels_start_with_heading_and_include_variants(heading, label):
    (candidates,) = list_candidate_labels(heading)
    assert candidates[0] == heading
    assert label in candidates


def test_subdivision_candidates_follow_full_heading():
    full_candidates, *subdivision_candidates = list_candidate_labels("Farmers -- Employment.")
    assert "Farmers--Employment" in full_candidates
    assert subdivision_candidates == [["Farmers"], ["Employment"]]


@pytest.mark.parametrize(
    ("value", "code"),
    [("English", "en"), ("ger", "de"), ("PT_BR", "pt-BR"), ("spanish; English", "es"), ("?", "")],
)
def test_language_is_parsed_from_name_or_code(value, code):
    assert parse_language_code(value) == code
