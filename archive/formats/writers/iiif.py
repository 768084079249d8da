"""Writes an IIIF Presentation 3 manifest: parts as canvases, segments as ranges and terms as tags."""

import html
import math
import mimetypes
from dataclasses import dataclass

import msgspec

from archive.formats.containers.json import JsonObject
from archive.formats.documents import AUTOMATIC_SUFFIX, Document, DocumentPart, DocumentSegment
from archive.formats.timing.timeline import WordTimeline, build_timeline, get_time_range
from archive.formats.writers.context import ExportContext

IIIF_CONTEXT = "http://iiif.io/api/presentation/3/context.json"
VIDEO_SIZE = {"width": 1280, "height": 720}  # Players use only the aspect ratio.


@dataclass(slots=True)
class Canvas:
    id: str
    part: DocumentPart
    duration: float

    def build_target(self, times: tuple[float, float] | None) -> str | None:
        """Return the URI of the part of `times` on this canvas, or None if they do not overlap.

        An untimed passage targets the whole canvas.
        """
        if times is None:
            return self.id
        start, end = (round(time - self.part.offset, 3) for time in times)
        if start >= self.duration or (start < 0 and end <= 0):
            return None
        return f"{self.id}#t={max(start, 0)}" + (f",{min(end, self.duration)}" if end > start else "")


def write_manifest(document: Document, context: ExportContext) -> bytes:
    timeline, base_url = build_timeline(document), context.manifest_url.partition("?")[0].rstrip("/")
    spans = [get_time_range(segment, timeline) for segment in document.segments]
    canvases = _build_canvases(
        document,
        base_url,
        max([timeline.get_start_time(timeline.unit_starts[-1]), *(times[1] for times in spans if times)]),
    )
    metadata = {
        "Accession number": document.id,
        "Narrator": document.narrator,
        "Interviewer": document.interviewer,
        "Date": document.date,
        "Collection": document.collection,
        "Source": document.source,
        "Subjects": "; ".join(document.subjects),
    }
    title = _build_language_map(document.title or document.id)
    manifest: JsonObject = {
        "@context": IIIF_CONTEXT,
        "id": context.manifest_url,
        "type": "Manifest",
        "label": title,
        "summary": document.description and _build_escaped_value(document.description),
        "metadata": [_build_metadata_entry(name, value) for name, value in metadata.items() if value],
        "requiredStatement": document.rights and _build_metadata_entry("Rights", document.rights),
        "homepage": context.page_url
        and [{"id": context.page_url, "type": "Text", "label": title, "format": "text/html"}],
        "behavior": ["auto-advance"] if len(canvases) > 1 else [],
        "items": [_serialize_canvas(canvas, number) for number, canvas in enumerate(canvases, 1)],
        "structures": [
            {
                "id": f"{base_url}/range/{number}",
                "type": "Range",
                "label": _build_language_map(context.get_title(segment, number)),
                "items": [
                    {"id": target, "type": "Canvas"}
                    for canvas in canvases
                    if (target := canvas.build_target(times))
                ]
                or [{"id": canvases[-1].id, "type": "Canvas"}],
            }
            | ({"summary": _build_escaped_value(segment.summary)} if segment.summary else {})
            for number, (segment, times) in enumerate(zip(document.segments, spans, strict=True), 1)
        ],
    }
    for canvas, item in zip(canvases, manifest["items"], strict=True):
        tags = [
            tag
            for segment, times in zip(document.segments, spans, strict=True)
            for tag in _build_tag_annotations(segment, canvas.build_target(times), context)
        ]
        # Caption times are relative to the whole recording, so they are valid only for a single canvas.
        if context.captions_url and timeline.is_timed and len(canvases) == 1:
            transcript = [_build_captions_annotation(document, canvas, context)]
        else:
            transcript = (
                _build_turn_annotations(document, canvas, timeline)
                if timeline.is_timed or canvas is canvases[0]
                else []
            )
        pages = [
            _build_annotation_page(f"{canvas.id}/{name}", annotations)
            for name, annotations in (("text", transcript), ("tags", tags))
            if annotations
        ]
        if pages:
            item["annotations"] = pages
    return msgspec.json.format(msgspec.json.encode({key: value for key, value in manifest.items() if value}))


def _build_canvases(document: Document, base_url: str, last_time: float) -> list[Canvas]:
    """Return a canvas per part. An unknown duration extends to the next part, or past `last_time`."""
    parts = document.parts or [DocumentPart()]
    ends = [*(part.offset for part in parts[1:]), math.floor(last_time) + 1]
    return [
        Canvas(f"{base_url}/canvas/{number}", part, part.duration or max(end - part.offset, 1.0))
        for number, (part, end) in enumerate(zip(parts, ends, strict=True), 1)
    ]


def _serialize_canvas(canvas: Canvas, number: int) -> JsonObject:
    part = canvas.part
    dimensions = {"duration": canvas.duration} | (VIDEO_SIZE if part.video else {})
    body = {"id": part.url, "type": "Video" if part.video else "Sound"} | dimensions
    if media_type := mimetypes.guess_type(part.file_name or part.url)[0]:
        body["format"] = media_type
    has_url = part.url.startswith(("http://", "https://"))
    painting = [{"motivation": "painting", "body": body, "target": canvas.id}] if has_url else []
    label = {"en": [f"Part {number}"]}
    return {
        "id": canvas.id,
        "type": "Canvas",
        "label": label,
        **dimensions,
        "items": [_build_annotation_page(f"{canvas.id}/media", painting)],
    }


def _build_captions_annotation(document: Document, canvas: Canvas, context: ExportContext) -> JsonObject:
    body = {"id": context.captions_url, "type": "Text", "format": "text/vtt", "label": {"en": ["Transcript"]}}
    language = {"language": document.language} if document.language else {}
    return {"motivation": "supplementing", "body": body | language, "target": canvas.id}


def _build_turn_annotations(document: Document, canvas: Canvas, timeline: WordTimeline) -> list[JsonObject]:
    turns = []
    for unit, first, end in zip(document.units, timeline.unit_starts, timeline.unit_starts[1:], strict=False):
        if target := canvas.build_target(get_time_range(DocumentSegment(first, end), timeline)):
            text = f"{unit.speaker}: {unit.text}" if unit.speaker else unit.text
            turns.append({"motivation": "supplementing", "body": _build_textual_body(text), "target": target})
    return turns


def _build_tag_annotations(
    segment: DocumentSegment, target: str | None, context: ExportContext
) -> list[JsonObject]:
    suggested_labels = {
        uri: label + AUTOMATIC_SUFFIX for uri, label in context.get_suggested_labels(segment).items()
    }
    bodies = [
        [{"type": "SpecificResource", "source": uri}, _build_textual_body(label)]
        for uri, label in (suggested_labels | context.get_confirmed_labels(segment)).items()
    ]
    heading_bodies = [_build_textual_body(heading) for heading in [*segment.subjects, *segment.keywords]]
    return [
        {"motivation": "tagging", "body": body, "target": target}
        for body in [*bodies, *heading_bodies]
        if target
    ]


def _build_annotation_page(page_id: str, annotations: list[JsonObject]) -> JsonObject:
    items = [
        {"id": f"{page_id}/{number}", "type": "Annotation"} | annotation
        for number, annotation in enumerate(annotations, 1)
    ]
    return {"id": page_id, "type": "AnnotationPage", "items": items}


def _build_textual_body(text: str) -> JsonObject:
    return {"type": "TextualBody", "value": text, "format": "text/plain"}


def _build_metadata_entry(name: str, value: str) -> JsonObject:
    return {"label": {"en": [name]}, "value": _build_escaped_value(value)}


def _build_escaped_value(text: str) -> JsonObject:
    """Return a language map for `text`, escaped if it starts with `<`, which viewers treat as HTML."""
    return _build_language_map(f"<span>{html.escape(text)}</span>" if text.lstrip().startswith("<") else text)


def _build_language_map(text: str) -> JsonObject:
    return {"none": [text]}
