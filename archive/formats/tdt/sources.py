"""Source files and the tables that annotate them.

.tkn and .asr files have one word per tag, and .sgm files one story per <DOC>. Boundary tables give the
extents of the stories in a source file, and relevance tables their topics.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from html import unescape
from typing import NamedTuple

from archive.formats.containers.encoding import decode_file
from archive.formats.documents import Document, DocumentSegment, StoryDocument, Unit
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.tdt.sgml import SgmlTag, iter_tags
from archive.formats.timing.timeline import compute_unit_starts

MAX_UNIT_WORDS = 40  # Applies if no silence or sentence end occurs earlier.

_SUFFIX = re.compile(r"\.(tkn|asr|as\d|sgm)(\.gz)?$", re.IGNORECASE)
_FILE_ID = re.compile(r"(\d{8}_\d{4})_\d{4}_(([^_]+)_.+)")
_SENTENCE_END = re.compile(r"[.?!][\"')\]`]*$")


def get_file_id(path: str) -> str:
    """Return the name of a source file without its directory and suffix, which the scorer ignores."""
    return _SUFFIX.sub("", path.replace("\\", "/").rpartition("/")[2])


@dataclass(slots=True)
class StoryExtent:
    """A story or non-story. Its words are `[first_word, end_word)`; both are None if it has none."""

    docno: str
    doctype: str = "NEWS"
    first_word: int | None = None
    end_word: int | None = None
    start: float | None = None
    end: float | None = None
    title: str = ""

    @property
    def is_news(self) -> bool:
        return self.doctype.upper() in ("NEWS", "NEWS STORY")


@dataclass(slots=True)
class TdtSourceFile:
    """A broadcast or a newswire batch. `units` are independent of `extents`, the reference boundaries."""

    id: str
    units: list[Unit]
    extents: list[StoryExtent] = field(default_factory=list)

    @property
    def source(self) -> str:
        """The broadcaster or agency in the file id, such as ABC."""
        return match[3] if (match := _FILE_ID.fullmatch(self.id)) else ""

    @property
    def programme(self) -> str:
        """The program in the file id, such as ABC_WNT."""
        return match[2] if (match := _FILE_ID.fullmatch(self.id)) else ""

    @property
    def date(self) -> str:
        try:
            return datetime.fromisoformat(self.id[:13].replace("_", "T")).isoformat()
        except ValueError:
            return ""

    @property
    def is_machine_transcribed(self) -> bool:
        return any(unit.word_times for unit in self.units)

    @property
    def condition(self) -> str:
        """The source condition, as named in the evaluation plan."""
        if self.is_machine_transcribed:
            return "automatic transcription"
        return (
            "manual transcription" if any(extent.start is not None for extent in self.extents) else "newswire"
        )

    @property
    def words(self) -> list[str]:
        return [word for unit in self.units for word in unit.text.split()]

    @property
    def unit_starts(self) -> list[int]:
        """The index of each unit's first word, followed by the total word count."""
        return compute_unit_starts(self.units)

    def build_stories(self, extents: Iterable[StoryExtent] | None = None) -> list[StoryDocument]:
        """Return a story for each news extent in `extents` (default: `self.extents`)."""
        words, date, source = self.words, self.date, self.source
        return [
            StoryDocument(
                extent.docno,
                " ".join(words[extent.first_word or 0 : extent.end_word or 0]),
                extent.title,
                date,
                source,
                self.id,
            )
            for extent in (self.extents if extents is None else extents)
            if extent.is_news
        ]

    def build_document(self) -> Document:
        segments = [
            DocumentSegment(
                extent.first_word,
                extent.end_word,
                extent.start,
                extent.end,
                extent.docno,
                extent.title,
                is_story=extent.is_news,
            )
            for extent in self.extents
            if extent.first_word is not None or extent.start is not None
        ]
        return Document(
            self.id,
            kind="broadcast",
            date=self.date,
            source=self.source,
            machine_transcribed=self.is_machine_transcribed,
            units=self.units,
            segments=segments,
        )


class _Token(NamedTuple):
    text: str
    times: tuple[float, float] | None = None
    speaker: str = ""
    follows_silence: bool = False


def read_source(name: str, data: bytes) -> TdtSourceFile:
    """Parse a .tkn, .asr or .sgm file, detecting the kind from its tags. Only .sgm includes extents."""
    with annotate_errors(file=name):
        tags = list(iter_tags(decode_file(name, data)))
        names = {tag.name for tag in tags}
        if "DOC" in names:
            words, extents = _parse_doc_elements(tags)
            return TdtSourceFile(get_file_id(name), build_untimed_units(words), extents)
        if not names & {"DOCSET", "ASR", "W"}:
            raise FormatError("the file is not a TDT source file: there is no <DOC>, <DOCSET> or <W>")
        return TdtSourceFile(get_file_id(name), _group_into_units(_iter_tokens(tags)))


def build_untimed_units(words: Iterable[str]) -> list[Unit]:
    """Group `words` into sentence units of at most `MAX_UNIT_WORDS` words."""
    return _group_into_units(map(_Token, words))


def _iter_tokens(tags: list[SgmlTag]) -> Iterator[_Token]:
    word_count, follows_silence = 0, False
    for tag in tags:
        if tag.name in ("X", "SIL"):
            follows_silence = True
        elif tag.name == "W":
            word_count += 1
            if tag.get_number("recid") not in (None, word_count):
                raise tag.build_error(
                    f"word {word_count} has recid {tag.attributes['recid']}; expected {word_count}"
                )
            start, speaker = tag.get_number("bsec"), tag.attributes.get("clust", "")
            times = None if start is None else (start, round(start + (tag.get_number("dur") or 0), 3))
            # Each tag must give exactly one word, so that word indexes match recids.
            text = "_".join(unescape(tag.text).split()) or "_"
            yield _Token(text, times, "" if speaker == "NA" else speaker, follows_silence)
            follows_silence = False


def _group_into_units(words: Iterable[_Token]) -> list[Unit]:
    groups: list[list[_Token]] = []
    is_unit_complete = True
    for word in words:
        if is_unit_complete or word.follows_silence or word.speaker != groups[-1][-1].speaker:
            groups.append([])
        groups[-1].append(word)
        # In ASR output a period marks an initial, as in "U. S.", not a sentence end.
        is_unit_complete = len(groups[-1]) == MAX_UNIT_WORDS or (
            not word.times and bool(_SENTENCE_END.search(word.text))
        )
    return [_build_unit(group) for group in groups]


def _build_unit(words: list[_Token]) -> Unit:
    unit = Unit(" ".join(word.text for word in words), speaker=words[0].speaker)
    if times := [word.times for word in words if word.times]:
        unit.start, unit.end = times[0][0], times[-1][1]
        unit.word_times = times if len(times) == len(words) else None
    return unit


def _parse_doc_elements(tags: list[SgmlTag]) -> tuple[list[str], list[StoryExtent]]:
    starts = [index for index, tag in enumerate(tags) if tag.name == "DOC"]
    words: list[str] = []
    extents = []
    for first, stop in zip(starts, [*starts[1:], len(tags)], strict=True):
        fields = {tag.name: " ".join(unescape(tag.text).split()) for tag in tags[first:stop]}
        if not fields.get("DOCNO"):
            raise tags[first].build_error("<DOC> has no <DOCNO>")
        extent = StoryExtent(fields["DOCNO"], fields.get("DOCTYPE", "NEWS"), title=fields.get("HEADLINE", ""))
        if body := list(_iter_body_words(tags[first:stop])):
            extent.first_word, extent.end_word = len(words), len(words) + len(body)
        words += body
        extents.append(extent)
    return words, extents


def _iter_body_words(tags: list[SgmlTag]) -> Iterator[str]:
    """Yield the words inside <TEXT>, excluding <ANNOTATION> content."""
    is_in_text = False
    for tag in tags:
        is_in_text = tag.name == "TEXT" or (is_in_text and tag.name != "/TEXT")
        if is_in_text and tag.name != "ANNOTATION":
            yield from unescape(tag.text).split()


@dataclass(frozen=True, slots=True)
class RelevanceJudgement:
    topic: str
    docno: str
    level: str  # YES, BRIEF or NO.


def read_boundaries(name: str, data: bytes) -> list[StoryExtent]:
    with annotate_errors(file=name):
        tags = list(iter_tags(decode_file(name, data)))
        if not any(tag.name in ("BOUNDSET", "BOUNDARY") for tag in tags):
            raise FormatError("the file is not a boundary table: there is no <BOUNDSET>")
        extents, previous_end = [], 0
        for tag in tags:
            if tag.name == "BOUNDARY":
                extents.append(extent := _parse_extent(tag, previous_end))
                previous_end = extent.end_word or previous_end
        return extents


def _parse_extent(tag: SgmlTag, previous_end: int) -> StoryExtent:
    extent = StoryExtent(
        tag.get_required("docno"),
        tag.get_required("doctype"),
        start=tag.get_number("bsec"),
        end=tag.get_number("esec"),
    )
    if extent.start is not None and extent.end is not None and extent.end < extent.start:
        raise tag.build_error(f"{extent.docno} ends before it begins")
    first, last = tag.get_number("brecid"), tag.get_number("erecid")
    if first is None and last is None:
        return extent
    if first is None or last is None or not previous_end < first <= last:
        raise tag.build_error(
            f"{extent.docno} needs a Brecid after word {previous_end}, and an Erecid no smaller"
        )
    extent.first_word, extent.end_word = int(first) - 1, int(last)
    return extent


def read_relevance(name: str, data: bytes) -> list[RelevanceJudgement]:
    with annotate_errors(file=name):
        tags = list(iter_tags(decode_file(name, data)))
        if not any(tag.name in ("TOPICSET", "ONTOPIC") for tag in tags):
            raise FormatError("the file is not a relevance table: there is no <ONTOPIC>")
        return [_parse_judgement(tag) for tag in tags if tag.name == "ONTOPIC"]


def _parse_judgement(tag: SgmlTag) -> RelevanceJudgement:
    level = tag.get_required("level").upper()
    if level not in ("YES", "BRIEF", "NO"):
        raise tag.build_error(f"level must be YES, BRIEF or NO, not {level[:40]!r}")
    return RelevanceJudgement(tag.get_required("topicid"), tag.get_required("docno"), level)
