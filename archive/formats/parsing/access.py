"""Infers a recording's access level from free-text metadata. Unrecognized values mean staff only."""

import re
from collections.abc import Iterable
from typing import cast

from archive.formats.documents import AccessLevel, Document

LEVEL_SYNONYMS: dict[AccessLevel, set[str]] = {
    "public": {"public", "open", "open access", "unrestricted", "no restrictions", "no restriction"},
    "readers": {"readers", "registered", "registered users", "signed in", "researchers"},
}
FALSE_VALUES = {"", "0", "no", "n", "false", "none", "n a"}
TRUE_VALUES = {"1", "yes", "y", "true", "x"}
LEVELS_BY_STRICTNESS: list[AccessLevel | None] = [None, "public", "readers", "staff"]
RESTRICTION_PHRASE = re.compile(
    r"\b(?:restrict|embargo|sealed|confidential|closed|private|until|staff only|reading room only"
    r"|(?:not|never)(?: \w+){0,3} (?:public|publish|releas|online|available))"
)
NEGATED_RESTRICTION = re.compile(
    r"\b(?:no|not|without)(?: (?:known|any|access|use|copyright))* restrict|restrictions? none"
)
# A sentence that starts with a closure word, or such a word followed by "until" anywhere.
CLOSURE_STATEMENT = re.compile(
    r"(?:^|[.;:(\n])\W*(?:closed(?!.?cap)|restricted|embargo(?:ed)?|sealed|confidential)\b"
    r"|\b(?:closed|restricted|embargo(?:ed)?|sealed) until\b",
    re.IGNORECASE,
)
# Deliberately broad: missing such a field could publish a restricted recording.
RESTRICTION_FIELD_NAME = re.compile(
    r"restrict|embargo|sealed|closed(?!.?cap)|confidential|private|access(?!ion|ib|ed|.?cop)"
)


def parse_access_level(text: str) -> AccessLevel | None:
    """Return the level for the value of an access field: None if blank, staff if unrecognized."""
    if not text.strip():
        return None
    return next(
        (level for level, synonyms in LEVEL_SYNONYMS.items() if _normalize_text(text) in synonyms), "staff"
    )


def parse_restriction_flag(text: str) -> AccessLevel | None:
    """Return the level for the value of a restriction field. A negative value gives None, not public."""
    if not text.strip() or (
        _normalize_text(text) and _normalize_text(text) in FALSE_VALUES | LEVEL_SYNONYMS["public"]
    ):
        return None
    return parse_access_level(text)


def parse_rights_statement(text: str) -> AccessLevel | None:
    """Return staff if a rights or usage statement contains a restricting phrase, otherwise None."""
    return "staff" if RESTRICTION_PHRASE.search(NEGATED_RESTRICTION.sub("", _normalize_text(text))) else None


def is_closure_statement(text: str) -> bool:
    """Return whether `text`, from a field of unknown meaning, states that its recording is restricted."""
    return bool(CLOSURE_STATEMENT.search(text))


def is_restriction_field(name: str) -> bool:
    return len(name) < 40 and bool(RESTRICTION_FIELD_NAME.search(name.lower()))


def infer_access_from_fields(fields: Iterable[tuple[str, object]]) -> AccessLevel | None:
    """Return the strictest level among `(name, value)` pairs whose name suggests a restriction."""
    values = (str(value) for name, value in fields if value and is_restriction_field(name))
    return get_strictest_level(*map(parse_restriction_flag, values))


def apply_access_level(document: Document, level: AccessLevel | None, reason: str) -> None:
    """Tighten `document.access` to `level`. If that makes it staff-only, add a warning with `reason`."""
    if level == "staff" != document.access:
        document.warnings.append(f"The recording is for staff only, because {reason}.")
    document.access = get_strictest_level(document.access, level)


def is_true_value(text: str) -> bool:
    return _normalize_text(text) in TRUE_VALUES


def get_strictest_level(*levels: str | None) -> AccessLevel | None:
    return LEVELS_BY_STRICTNESS[
        max((LEVELS_BY_STRICTNESS.index(cast(AccessLevel, level or None)) for level in levels), default=0)
    ]


def _normalize_text(text: str) -> str:
    return " ".join(re.findall(r"[\w?]+", text.lower()))
