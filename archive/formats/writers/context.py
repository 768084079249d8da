"""The term labels and URLs that writers need in addition to a document."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from archive.formats.documents import AUTOMATIC_SUFFIX, DocumentSegment

MAX_TITLE_TERMS = 3


@dataclass(frozen=True, slots=True)
class ExportContext:
    """Term labels and absolute URLs. Every format except JSON Lines omits terms that have no label."""

    labels: Mapping[str, str] = field(default_factory=dict)  # By URI.
    manifest_url: str = "https://earmark.invalid/manifest"
    page_url: str = ""
    captions_url: str = ""

    def get_confirmed_labels(self, segment: DocumentSegment) -> dict[str, str]:
        return {uri: self.labels[uri] for uri in segment.labels if uri in self.labels}

    def get_suggested_labels(self, segment: DocumentSegment) -> dict[str, str]:
        """Return the labels of the suggested terms by URI, in descending order of score."""
        ranked = sorted(segment.suggested, key=lambda uri: -segment.suggested[uri])
        return {uri: self.labels[uri] for uri in ranked if uri in self.labels}

    def get_subjects(self, segment: DocumentSegment) -> list[str]:
        return list(dict.fromkeys([*self.get_confirmed_labels(segment).values(), *segment.subjects]))

    def get_title(self, segment: DocumentSegment, number: int) -> str:
        """Return `segment.title`, falling back to its first terms and then to `Segment <number>`."""
        suggested_title = ", ".join(list(self.get_suggested_labels(segment).values())[:MAX_TITLE_TERMS])
        confirmed_title = segment.title or ", ".join(self.get_subjects(segment)[:MAX_TITLE_TERMS])
        return confirmed_title or (
            suggested_title + AUTOMATIC_SUFFIX if suggested_title else f"Segment {number}"
        )
