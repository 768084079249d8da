"""Tokenizes the corpora's SGML, in which attribute quotes and end tags are mostly omitted."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from archive.formats.exceptions import FormatError

_TAG = re.compile(r"""<(/?[A-Za-z_]++)((?:[^<>"\n]++|"[^"\n]*+"|\n)*+)>((?:[^<]++|<(?![A-Za-z/]))*+)""")
_ATTRIBUTE = re.compile(r"""\b(\w++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|(\S*))""")


class SgmlTag(NamedTuple):
    """An uppercase tag name, its attributes by lowercase name, and the text up to the next tag."""

    name: str
    attributes: dict[str, str]
    text: str
    match: re.Match[str]

    def build_error(self, reason: str) -> FormatError:
        line_number = self.match.string.count("\n", 0, self.match.start()) + 1
        return FormatError(reason, location=f"line {line_number}")

    def get_required(self, attribute: str) -> str:
        if not (value := self.attributes.get(attribute)):
            raise self.build_error(f"<{self.name}> has no {attribute}")
        return value

    def get_number(self, attribute: str) -> float | None:
        value = self.attributes.get(attribute, "NA")
        try:
            return None if value.upper() in ("", "NA") else parse_number(value, attribute)
        except FormatError as error:
            raise self.build_error(error.reason) from None


def parse_number(value: str, field_name: str) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except ValueError:
        pass
    raise FormatError(f"{field_name} must be a number, not {value[:40]!r}")


def iter_tags(text: str) -> Iterator[SgmlTag]:
    for match in _TAG.finditer(text):
        attributes = {
            key.lower(): "".join(alternatives) for key, *alternatives in _ATTRIBUTE.findall(match[2])
        }
        yield SgmlTag(match[1].upper(), attributes, match[3], match)
