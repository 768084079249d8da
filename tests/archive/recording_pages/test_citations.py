import pytest

from archive.recording_pages.citations import format_name_list


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("Wurman, Mamie Sisk; Bass, Jack", "Mamie Sisk Wurman and Jack Bass"),
        ("Ivar Lund, Ada Berg", "Ivar Lund, Ada Berg"),
        ("Glenn, Roy and Mabel", "Glenn, Roy and Mabel"),
        ("Lund, Jr.", "Lund, Jr."),
        ("Day, Dorothy, 1897-1980", "Day, Dorothy, 1897-1980"),
    ],
)
def test_format_name_list_reorders_only_unambiguous_names(names, expected):
    assert format_name_list(names) == expected
