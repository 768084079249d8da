"""Parses XML without network access, and converts HTML fragments to text."""

import html
import re
from html.entities import name2codepoint

from lxml import etree

from archive.formats.exceptions import FormatError

Element = etree._Element

INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
ENTITY = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(\w{2,8});", re.DOTALL)
HTML_BREAK = re.compile(r"</?(?:p|br|div|li|tr|h[1-6]|blockquote)\b[^<>]*>", re.IGNORECASE)
HTML_TAG = re.compile(r"</?(?:[abiu]|em|strong|span|su[bp]|cite|font)(?:\s[^<>=]*=[^<>]*)?>", re.IGNORECASE)


def parse_xml(data: bytes) -> Element:
    """Return the root element. libxml2 rejects excessive nesting and entity amplification."""
    parser = etree.XMLParser(
        resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        return etree.fromstring(ENTITY.sub(_to_numeric_reference, data.lstrip()), parser)
    except etree.XMLSyntaxError as error:
        raise FormatError(f"the XML cannot be read: {' '.join(error.msg.split())}") from error


def get_local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def get_text(element: Element | None) -> str:
    """Return the text of `element` and its descendants, with whitespace collapsed."""
    return "" if element is None else " ".join(get_raw_text(element).split())


def get_raw_text(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def strip_html(text: str) -> str:
    """Remove HTML formatting tags and unescape entities. Other text in angle brackets is preserved."""
    return html.unescape(HTML_TAG.sub("", HTML_BREAK.sub("\n", text)))


def _to_numeric_reference(match: re.Match[bytes]) -> bytes:
    """Replace an HTML entity such as `&mdash;`, which older files define in an external DTD."""
    code_point = name2codepoint.get((match[1] or b"").decode())
    return b"&#%d;" % code_point if code_point else match[0]
