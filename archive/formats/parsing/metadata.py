"""Parses free-text metadata values: dates, languages and subject headings."""

import re
import warnings
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta

from dateutil import parser

from archive.formats.exceptions import FormatError

NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)")
PARTIAL_YEAR = re.compile(r"(?<!\d)(1[5-9]|20)(\d|[-?xXu_])(\d|[-?xXu_])(?!\d)")
YEAR_FIRST_DATE = re.compile(r"(?<!\d)(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?|(\d\d)(\d\d))(?!\d)")
DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)")
MONTH_PREFIXES = "jan feb mar apr may jun jul aug sep oct nov dec"
NAMED_MONTH = re.compile(
    rf"(?:(?<!\d)(\d\d?)(?:st|nd|rd|th|\.)?[ -](?:of )?)?\b({MONTH_PREFIXES.replace(' ', '|')})"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?(?: (\d\d?)(?!\d))?"
)
SENTINEL_DATE = datetime.fromisoformat("0001-01-01")
SPREADSHEET_EPOCH = date(1899, 12, 30)
SEASON_START_MONTHS = {"spring": 3, "summer": 6, "fall": 9, "autumn": 9}
# The named time zones that RSS allows, in seconds from UTC.
TIME_ZONE_OFFSETS = {
    f"{zone}{kind}T": 3600 * (hours + (kind == "D"))
    for zone, hours in zip("ECMP", range(-5, -9, -1), strict=True)
    for kind in "SD"
}

SUBDIVISION_SEPARATOR = re.compile(r"--|—| [–>] ")
QUALIFIED_HEADING = re.compile(r"([^()]+)\(([^()]*)\)")
# Does not match the period of an initial or an abbreviation.
TRAILING_PERIOD = re.compile(r"(?<!\b[A-Z])(?<!\b[JSM]r)(?<!\b(?:Co|St))(?<!\b(?:Inc|etc))\.$")
LIFE_DATES = re.compile(r", ?(?:(?:b|d|ca|fl)\. ?)?\d{4}\??(?:[-–]\d{0,4}\??)?$")


def extract_date_from_name(name: str) -> str:
    """Return the ISO 8601 date in a name such as `KWSU_20150101_1000`, or an empty string."""
    candidates = ("-".join(numbers) for numbers in DATE_IN_NAME.findall(name))
    return next(filter(_is_iso_date, candidates), "")


def parse_sort_date(value: str) -> date | None:
    """Return the earliest date that `value` can denote, or None if it has no year.

    Accepts forms such as `ca. 1975`, `1970s` and `18 July 1974`. The day and month of `3/4/1975` are
    ambiguous, so only its year is used.
    """
    text = value[:200].lower()
    if match := NUMERIC_DATE.search(text):
        first, second, year = int(match[1]), int(match[3]), _expand_year(match[4])
        if match[2] == "." or first > 12:
            return _build_date(year, second, first)
        return _build_date(year, first, second) if second > 12 or first == second else _build_date(year)
    if match := YEAR_FIRST_DATE.search(text):
        return _build_date(*(int(number) for number in match.groups() if number))
    month_match = NAMED_MONTH.search(text)
    if match := PARTIAL_YEAR.search(text):
        year = int(re.sub(r"\D", "0", match[0]))
    elif month_match and (short_year := re.search(r"[-'’](\d\d)$", text)):
        year = _expand_year(short_year[1])
    else:
        return None
    if month_match:
        return _build_date(
            year, MONTH_PREFIXES.split().index(month_match[2]) + 1, int(month_match[1] or month_match[3] or 1)
        )
    return _build_date(
        year, next((number for season, number in SEASON_START_MONTHS.items() if season in text), 1)
    )


def convert_serial_date(value: str) -> str:
    """Convert a spreadsheet serial date such as 27569 to ISO 8601. Return other values unchanged."""
    if re.fullmatch(r"[1-5][0-9]{4}", value):
        return (SPREADSHEET_EPOCH + timedelta(int(value))).isoformat()
    return value


def detect_day_first(dates: Iterable[str]) -> bool | None:
    """Return whether numeric `dates` put the day first, or None if they are ambiguous or inconsistent."""
    orders = {_is_day_first(match) for match in map(NUMERIC_DATE.search, dates) if match} - {None}
    return orders.pop() if len(orders) == 1 else None


def normalize_date(value: str, day_first: bool | None = None) -> str:
    """Return `value` in ISO 8601, with its time if it has one. `day_first` resolves ambiguous dates."""
    text = convert_serial_date(value.strip())
    if not text or _is_iso_date(text):
        return text
    if match := NUMERIC_DATE.search(text):
        day_first = day_first if _is_day_first(match) is None else _is_day_first(match)
        if day_first is None and int(match[1]) != int(match[3]):
            raise FormatError(
                f"the date “{text[:40]}” could have its day or its month first; write YYYY-MM-DD"
            )
    parsed = _parse_datetime(text, bool(match and day_first))
    if parsed is None:
        raise FormatError(f"“{text[:40]}” is not a date; write YYYY-MM-DD")
    return parsed.isoformat() if parsed.tzinfo or parsed.time() != time() else parsed.date().isoformat()


def _is_iso_date(text: str) -> bool:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d(T.+)?", text))


def _parse_datetime(text: str, day_first: bool) -> datetime | None:
    if re.fullmatch(r"\d{10}", text):
        return datetime.fromtimestamp(int(text), UTC)
    try:
        with warnings.catch_warnings(action="ignore"):  # An unknown time zone is ignored.
            parsed = parser.parse(
                text[:100], default=SENTINEL_DATE, dayfirst=day_first, tzinfos=TIME_ZONE_OFFSETS
            )
        parsed.utcoffset()
    except (ValueError, ArithmeticError):
        return None
    return parsed if parsed.year > 1000 else None


def _is_day_first(match: re.Match[str]) -> bool | None:
    if match[2] == "." or int(match[1]) > 12:
        return True
    return False if int(match[3]) > 12 else None


def _expand_year(digits: str) -> int:
    """Expand a two-digit year to the latest matching year that is not in the future."""
    if len(digits) == 4:
        return int(digits)
    year = 2000 + int(digits)
    return year if year <= datetime.now(UTC).year else year - 100


def _build_date(year: int, month: int = 1, day: int = 1) -> date | None:
    """Return the date, replacing an invalid day or month with 1. Catalogs use 00 for unknown values."""
    for candidate in ((year, month, day), (year, month, 1), (year, 1, 1)):
        try:
            return date(*candidate) if year > 1000 else None
        except ValueError:
            continue
    return None


def parse_language_code(value: str) -> str:
    """Return the BCP 47 code of the first language in `value`, or an empty string if it is unknown.

    `English`, `eng` and `en` all give `en`.
    """
    first_language = re.split(r"[;,/]| and ", value)[0].strip()
    if not first_language or re.fullmatch(
        r"[A-Za-z]{2}|[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8}){1,3}", first_language
    ):
        base, *subtags = re.split("[-_]", first_language)
        return "-".join([base.lower(), *subtags])
    import iso639  # Slow to import.

    variants = (
        (first_language.lower(), first_language.title())
        if len(first_language) <= 3
        else (first_language, first_language.title())
    )
    language = next((iso639.Lang(name) for name in variants if iso639.is_language(name)), None)
    return (language.pt1 or language.pt3) if language else ""


def get_language_name(code: str) -> str:
    import iso639

    base = code.partition("-")[0].lower()
    return str(iso639.Lang(base).name) if base and iso639.is_language(base) else code


def split_list(text: str) -> list[str]:
    """Return the distinct entries of a list delimited by semicolons or vertical bars."""
    return list(dict.fromkeys(filter(None, (" ".join(entry.split()) for entry in re.split("[;|]", text)))))


def split_cells(cells: list[str]) -> list[str]:
    """Return the distinct entries in `cells`, which newlines also delimit. See `split_list`."""
    return split_list(";".join(cells).replace("\n", ";")) if cells else []


def split_subdivisions(heading: str) -> list[str]:
    """Split `African Americans--Employment.` into `African Americans` and `Employment`."""
    normalized = TRAILING_PERIOD.sub("", " ".join(heading.split()))
    return [part.strip() for part in SUBDIVISION_SEPARATOR.split(normalized) if part.strip()]


def list_candidate_labels(heading: str) -> list[list[str]]:
    """Return lists of labels to look up: one for the full `heading`, then one per subdivision.

    Each list is ordered from most to least exact. Callers use the first match in the first list or, if
    there is none, the first match in each of the others.
    """
    parts = split_subdivisions(heading)
    if not parts:
        return []
    full_variants = [" ".join(heading.split()), "--".join(parts), " -- ".join(parts)]
    if len(parts) == 1:
        return [list(dict.fromkeys(full_variants + _list_label_variants(parts[0])))]
    return [list(dict.fromkeys(full_variants)), *map(_list_label_variants, parts)]


def _list_label_variants(part: str) -> list[str]:
    """Return variants of `part` without life dates, qualifier or name inversion.

    `Smith, John (John Paul), 1901-1980` also gives `Smith, John` and `John Smith`.
    """
    without_dates = LIFE_DATES.sub("", part)
    variants = [part, without_dates]
    name = without_dates
    if qualified := QUALIFIED_HEADING.fullmatch(without_dates):
        name = qualified[1].strip()
        variants += [f"{name}, {qualified[2]}", name]
    surname, *other_names = (component.strip() for component in name.split(","))
    if len(other_names) == 1 or (len(other_names) == 2 and re.fullmatch(r"[JS]r\.?|I+|IV", other_names[1])):
        variants.append(" ".join([other_names[0], surname, *other_names[1:]]))
    return list(dict.fromkeys(filter(None, variants)))
