"""Reads ELAN files (.eaf). Top-level speaker tiers form the transcript; other tiers go in `extra`."""

import re
from urllib.parse import unquote

from archive.formats.containers.xml import Element, get_text
from archive.formats.documents import Document, DocumentPart, Unit
from archive.formats.parsing.metadata import parse_language_code

# In the Toolbox layout the top-level tier only numbers the sentences, and a child tier has the text.
TRANSCRIPTION_TIER = re.compile(r"(?:tx|transcription)\b", re.IGNORECASE)


def read_elan(root: Element) -> Document:
    tiers = {tier: units for tier, units in _read_tiers(root).items() if units}
    controlled_types = {
        linguistic_type.get("LINGUISTIC_TYPE_ID")
        for linguistic_type in root.iterfind("LINGUISTIC_TYPE[@CONTROLLED_VOCABULARY_REF]")
    }
    top_level_tiers = [
        tier
        for tier in tiers
        if not tier.get("PARENT_REF") and tier.get("LINGUISTIC_TYPE_REF") not in controlled_types
    ]
    speaker_tiers = [tier for tier in top_level_tiers if tier.get("PARTICIPANT")] or top_level_tiers
    document = Document("", parts=_read_media_parts(root))
    for tier in speaker_tiers:
        child_tiers = (child for child in tiers if child.get("PARENT_REF") == tier.get("TIER_ID"))
        text_tier = next(
            (child for child in child_tiers if TRANSCRIPTION_TIER.match(child.get("TIER_ID", ""))), tier
        )
        document.language = document.language or parse_language_code(text_tier.get("LANG_REF", ""))
        for unit in tiers.get(text_tier, []):
            unit.speaker = tier.get("PARTICIPANT") or (
                tier.get("TIER_ID", "") if len(speaker_tiers) > 1 else ""
            )
            document.units.append(unit)
        tiers[text_tier] = []
    document.units.sort(key=lambda unit: unit.start or 0)
    other_tiers = {
        tier.get("TIER_ID", ""): [[unit.start, unit.end, unit.text] for unit in units]
        for tier, units in tiers.items()
        if units
    }
    if other_tiers:
        document.extra["tiers"] = other_tiers
        document.warnings.append(
            f"These tiers are stored separately from the transcript: {', '.join(other_tiers)}."
        )
    return document


def _read_tiers(root: Element) -> dict[Element, list[Unit]]:
    slot_times, latest_time = {}, 0.0
    for slot in root.iter("TIME_SLOT"):  # Slots are ordered; an untimed slot inherits the previous time.
        if re.fullmatch("[0-9]{1,10}", value := slot.get("TIME_VALUE", "")):
            latest_time = int(value) / 1000
        slot_times[slot.get("TIME_SLOT_ID")] = latest_time
    spans = {
        annotation.get("ANNOTATION_ID"): (
            slot_times.get(annotation.get("TIME_SLOT_REF1")),
            slot_times.get(annotation.get("TIME_SLOT_REF2")),
        )
        for annotation in root.iter("ALIGNABLE_ANNOTATION")
    }
    for annotation in root.iter("REF_ANNOTATION"):
        spans[annotation.get("ANNOTATION_ID")] = spans.get(annotation.get("ANNOTATION_REF"), (None, None))
    return {
        tier: [
            Unit(text, *spans[annotation.get("ANNOTATION_ID")])
            for annotation in tier.iter("ALIGNABLE_ANNOTATION", "REF_ANNOTATION")
            if (text := get_text(annotation))
        ]
        for tier in root.iter("TIER")
    }


def _read_media_parts(root: Element) -> list[DocumentPart]:
    """Return a part for the first media file. Other files are alternative views of the same period."""
    media = root.find("HEADER/MEDIA_DESCRIPTOR")
    if media is None:
        return []
    url = media.get("MEDIA_URL") or media.get("RELATIVE_MEDIA_URL", "")
    name = re.split(r"[/\\]", unquote(url).replace("\0", ""))[-1]
    is_video = media.get("MIME_TYPE", "").startswith("video")
    return [
        DocumentPart(
            url=url if url.startswith(("http://", "https://")) else "", file_name=name, video=is_video
        )
    ]
