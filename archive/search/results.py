"""Builds hits from stored documents: highlighted excerpts, terms, and the reasons for each match."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import urlencode

from django.conf import settings
from django.urls import reverse

from archive.formats.concepts import ConceptLabel
from archive.formats.timing.timecodes import format_timecode
from archive.indexing.selectors.assignments import AssignedTerm
from archive.recordings.models import Recording
from archive.recordings.redaction.redactor import normalize_pseudonyms
from archive.search.index.schema import StoredDocument
from archive.search.searcher import Search
from archive.text.analyzer import EXACT_ANALYZER, GAP_TOKEN, join_with_gaps
from archive.text.highlighter import TextRun, find_match_ranges, select_excerpt_range, split_into_runs
from archive.text.offsets import WordOffsets
from archive.text.query_parser import MAX_QUERY_LENGTH, ParsedQuery
from archive.thesaurus.snapshot import ThesaurusSnapshot

EXCERPT_WORDS = 56
METADATA_EXCERPT_WORDS = 32
MIN_LINE_WORDS = 8
ELLIPSIS = TextRun("…", False)


@dataclass
class ExcerptLine:
    """The part of an excerpt that is in one speaker turn."""

    speaker: str
    runs: list[TextRun]


@dataclass
class MetadataExcerpt:
    """An excerpt of a segment's summary or keywords, or of its recording's description."""

    kind: str
    runs: list[TextRun]


@dataclass
class Hit:
    recording: Recording
    segment_id: int | None
    start: float | None
    source: str
    date: str
    url: str
    title: list[TextRun]
    lines: list[ExcerptLine]
    metadata_excerpts: list[MetadataExcerpt]
    terms: list[AssignedTerm]
    reasons: list[str]
    is_related: bool

    @property
    def timecode(self) -> str:
        return "" if self.start is None else format_timecode(self.start)

    @property
    def title_text(self) -> str:
        return " ".join(run.text for run in self.title)

    @property
    def excerpt_text(self) -> str:
        return " ".join(run.text for line in self.lines for run in line.runs)


def build_hits(search: Search, documents: Sequence[StoredDocument]) -> list[Hit]:
    """Return a hit for each document whose recording still exists, in a constant number of queries."""
    recordings = search.scope.load_recordings(document.recording_id for document in documents)
    return [
        HitBuilder(search, document).build_hit(recordings[document.recording_id])
        for document in documents
        if document.recording_id in recordings
    ]


def build_excerpt_runs(
    words: Sequence[str], match_ranges: Sequence[range], window: range, full_range: range
) -> list[TextRun]:
    """Return the runs of `window`, with an ellipsis on each side where `full_range` extends beyond it."""
    prefix = [ELLIPSIS] if window.start > full_range.start else []
    suffix = [ELLIPSIS] if window.stop < full_range.stop else []
    runs = (
        TextRun(normalize_pseudonyms(text), is_highlighted)
        for text, is_highlighted in split_into_runs(words, match_ranges, window)
    )
    return [*prefix, *(run for run in runs if run.text), *suffix]


def has_highlight(runs: Sequence[TextRun]) -> bool:
    return any(run.is_highlighted for run in runs)


class HitBuilder:
    def __init__(self, search: Search, document: StoredDocument) -> None:
        self.search, self.params, self.document = search, search.params, document
        self.words = [word for turn in document.turns for word in turn.text.split()]
        self.turn_offsets = WordOffsets.from_texts(turn.text for turn in document.turns)

    def build_hit(self, recording: Recording) -> Hit:
        document, search, terms = self.document, self.search, self.list_terms()
        match_ranges, title = self.find_transcript_matches(), self.excerpt_metadata([document.title])
        metadata_excerpts = list(self.iter_metadata_excerpts(include_summary=not match_ranges))
        term_reasons = explain_term_matches(search, terms)

        reasons = []
        if match_count := len(match_ranges):
            reasons.append(f"{match_count} {'match' if match_count == 1 else 'matches'} in the transcript")
        if has_highlight(title):
            reasons.append("the title")
        reasons += [f"the {excerpt.kind}" for excerpt in metadata_excerpts if has_highlight(excerpt.runs)]
        reasons += term_reasons.values()
        if search.query_builder.example_document:
            reasons.append("similarity to the selected segment")

        if term_reasons and not match_ranges:  # Highlight mentions of the matching terms instead.
            label_query = build_label_query(search.scope.thesaurus, term_reasons)
            match_ranges = find_match_ranges(label_query, self.words, document.language)
        return Hit(
            recording=recording,
            segment_id=document.segment_id,
            start=document.start,
            source=document.source,
            date=document.date,
            url=self.build_url(document.first_word + (match_ranges[0].start if match_ranges else 0)),
            title=title,
            lines=self.build_excerpt_lines(match_ranges),
            metadata_excerpts=metadata_excerpts,
            terms=terms,
            reasons=reasons,
            is_related=search.is_related(document),
        )

    def list_terms(self) -> list[AssignedTerm]:
        """Return the terms in facet order. They come from the index, so they agree with the counts."""
        scope, scores, terms = self.search.scope, self.document.suggestion_scores, []
        for pk in self.document.term_ids:
            concept, is_suggested = scope.thesaurus.concepts.get(pk), pk in scores
            if concept and not (is_suggested and self.params.confirmed):
                label, status = scope.thesaurus.labels[pk], "suggested" if is_suggested else "confirmed"
                terms.append(AssignedTerm(pk, concept.uri, label, concept.facet, scores.get(pk), status))
        facet_ranks = {slug: rank for rank, slug in enumerate(scope.facet_names)}
        return sorted(terms, key=lambda term: facet_ranks.get(term.facet, len(facet_ranks)))

    def build_url(self, word_index: int) -> str:
        """Return the URL of the segment or, for a document without a segment, of the word at `word_index`."""
        document, params = self.document, self.params
        spellings = [word for words in self.search.spellings.values() for word in words]
        query_text = " ".join([params.q, *spellings])[:MAX_QUERY_LENGTH]  # For highlighting on that page.
        url_params = {"q": query_text, "exact": int(params.exact)} if params.parsed_query.required else {}
        fragment = f"#segment-{document.segment_id}"
        if not document.segment_id:
            url_params["word"], fragment = word_index, "#passage" if word_index else ""
        query_string = urlencode({name: value for name, value in url_params.items() if value})
        path = reverse("recording", args=[document.recording_id])
        return path + (f"?{query_string}" if query_string else "") + fragment

    def find_matches(self, words: Sequence[str]) -> list[range]:
        return find_match_ranges(
            self.search.highlight_query, words, self.document.language, exact=self.params.exact
        )

    def find_transcript_matches(self) -> list[range]:
        match_ranges, turns = self.find_matches(self.words), self.document.turns
        if not self.params.own:
            return match_ranges
        return [
            match_range
            for match_range in match_ranges
            if not turns[self.turn_offsets.find_unit(match_range.start)].is_interviewer
        ]

    def build_excerpt_lines(self, match_ranges: Sequence[range]) -> list[ExcerptLine]:
        """Return the excerpt by turn, omitting unhighlighted turn fragments shorter than `MIN_LINE_WORDS`."""
        if passage := self.search.find_best_passage(self.document):
            passage_matches = [match_range for match_range in match_ranges if match_range.start in passage]
        else:
            passage_matches = []
        window, lines = select_excerpt_range(self.words, passage_matches or match_ranges, EXCERPT_WORDS), []
        for turn, (start, stop) in zip(
            self.document.turns, pairwise(self.turn_offsets.unit_starts), strict=True
        ):
            if overlap := range(max(start, window.start), min(stop, window.stop)):
                runs = build_excerpt_runs(self.words, match_ranges, overlap, range(start, stop))
                if len(overlap) >= min(MIN_LINE_WORDS, stop - start) or has_highlight(runs):
                    lines.append(ExcerptLine(turn.speaker, runs))
        return lines

    def excerpt_metadata(self, texts: Sequence[str]) -> list[TextRun]:
        words = join_with_gaps(texts)
        if not words:
            return []
        match_ranges = [] if self.params.own else self.find_matches(words)
        words = ["·" if word == GAP_TOKEN else word for word in words]
        window = select_excerpt_range(words, match_ranges, METADATA_EXCERPT_WORDS)
        return build_excerpt_runs(words, match_ranges, window, range(len(words)))

    def iter_metadata_excerpts(self, *, include_summary: bool) -> Iterator[MetadataExcerpt]:
        """Yield the metadata that matches the query and, if `include_summary`, the summary in any case."""
        texts_by_kind = {
            "summary": [self.document.summary],
            "keywords": self.document.keywords,
            "recording’s description": self.document.recording_metadata,
        }
        for kind, texts in texts_by_kind.items():
            runs = self.excerpt_metadata(texts)
            if has_highlight(runs) or (runs and kind == "summary" and include_summary):
                yield MetadataExcerpt(kind, runs)


def explain_term_matches(search: Search, terms: Iterable[AssignedTerm]) -> dict[int, str]:
    """Return by term id a phrase that completes "Found by", for each term that contributed to the match."""
    return {
        term.term_id: f"the {'automatic ' * (term.status == 'suggested')}term “{term.label}”{suffix}"
        for term in terms
        if (suffix := explain_term_match(search, term)) is not None
    }


def explain_term_match(search: Search, term: AssignedTerm) -> str | None:
    """Return the explanation that follows the label of `term`, or None if the term did not contribute."""
    params, thesaurus = search.params, search.scope.thesaurus
    required_ids = {thesaurus.ids_by_uri[uri] for uri in params.term if uri in thesaurus.ids_by_uri}
    if term.term_id in required_ids:
        return ""
    if (
        required_ids
        and not params.strict
        and (broader_ids := thesaurus.get_ancestor_ids(term.term_id) & required_ids)
    ):
        return f", under “{thesaurus.labels[min(broader_ids)]}”"
    if labels := find_matching_labels(search, term):
        visible_texts = [label.text for label in labels if label.kind != "hidden"]
        return (
            "" if not visible_texts or term.label in visible_texts else f", also called “{visible_texts[0]}”"
        )
    if term.term_id in search.feedback_weights:
        return ", shared with the top hits"
    example = search.query_builder.example_document
    return "" if example and term.term_id in example.term_ids and params.uses_term_expansion else None


def find_matching_labels(search: Search, term: AssignedTerm) -> list[ConceptLabel]:
    query = search.highlight_query
    if not (query.required and search.params.uses_term_expansion):
        return []
    labels = search.scope.thesaurus.concepts[term.term_id].labels
    return [label for label in labels if find_match_ranges(query, label.text.split(), settings.LANGUAGE_CODE)]


def build_label_query(thesaurus: ThesaurusSnapshot, term_ids: Iterable[int]) -> ParsedQuery:
    """Return a query that matches any label of these terms."""
    labels = (label for pk in term_ids for label in thesaurus.concepts[pk].labels)
    phrases = (EXACT_ANALYZER.tokenize(label.text.split()) for label in labels)
    return ParsedQuery((tuple(filter(None, phrases)),))
