"""The state of the recording page, derived from the viewer and the query string."""

from functools import cached_property
from typing import NamedTuple

from django import forms
from django.http import QueryDict
from django.urls import reverse

from archive.indexing.models import Assignment
from archive.indexing.selectors.suggestions import AssignmentEvidence, find_evidence
from archive.recording_pages import permalinks, selectors
from archive.recording_pages.player import Player, is_http_url
from archive.recording_pages.rendering import WordAnnotations
from archive.recording_pages.selectors import RecordingReader
from archive.recordings.models import Permission, Recording
from archive.recordings.selectors import load_origins
from archive.text import MAX_QUERY_LENGTH, find_match_ranges, parse_query, remove_stop_words


class PageParamsForm(forms.Form):
    """The page's query parameters. Invalid values are ignored, so that an outdated link still opens."""

    q = forms.CharField(required=False, max_length=MAX_QUERY_LENGTH)
    exact = forms.BooleanField(required=False)
    passage = forms.CharField(required=False)
    word = forms.IntegerField(required=False, min_value=0)
    t = forms.FloatField(required=False, min_value=0)
    segment = forms.IntegerField(required=False)
    why = forms.IntegerField(required=False)  # The id of the term whose evidence is shown.
    translation = forms.BooleanField(required=False)


class ExplainedAssignment(NamedTuple):
    assignment: Assignment
    evidence: AssignmentEvidence


class PageContext:
    """The transcript, segments, player and search matches that `query_params` selects from `reader`."""

    def __init__(self, reader: RecordingReader, query_params: QueryDict) -> None:
        form = PageParamsForm(query_params)
        form.is_valid()
        self.params = form.cleaned_data
        self.reader, self.recording = reader, reader.recording
        self.second_language = selectors.get_second_language(reader.extra)
        self.is_translated = bool(self.second_language and self.params.get("translation"))
        if self.is_translated:
            self.transcript, self.footnotes = selectors.load_translated_text(reader.extra)
            self.segments = selectors.build_translated_segments(reader.segments, self.transcript)
        else:
            self.transcript, self.footnotes = reader.transcript, reader.footnotes
            self.segments = reader.segments
        self.is_editable = reader.is_staff and not self.is_translated
        self.is_news = self.recording.kind != Recording.Kind.INTERVIEW
        self.origins = load_origins(reader.content)
        self.can_play_media = self.recording.has_permission(reader.viewer, Permission.PLAY_MEDIA)
        self.player = Player(reader.content.get_parts(reader.viewer) if self.can_play_media else [])
        self.query = remove_stop_words(parse_query(self.params["q"])) if self.params.get("q") else None
        self.matches = self.find_matches(self.transcript.words) if self.query else []
        self.search_url = reverse("search")

    def find_matches(self, words: list[str]) -> list[range]:
        """Return the ranges of `words` that match the `q` parameter."""
        if not self.query:
            return []
        language = "" if self.is_translated else self.recording.language
        return find_match_ranges(self.query, words, language, exact=self.params["exact"])

    @cached_property
    def linked_passage(self) -> range | None:
        """The word range of the `passage` parameter, or None if it is absent or no longer matches."""
        token = self.params.get("passage")
        return permalinks.resolve_passage(self.transcript.words, token) if token else None

    @cached_property
    def initial_word(self) -> int | None:
        """The word position to scroll to, from the `passage`, `word` or `t` parameter, in that order."""
        position = self.linked_passage.start if self.linked_passage is not None else self.params.get("word")
        if position is None and self.params.get("t") is not None and self.transcript.is_timed:
            position = self.transcript.timeline.find_word(self.params["t"])
        return None if position is None else min(position, self.transcript.word_count - 1)

    @cached_property
    def initial_time(self) -> float | None:
        """The player's start time in seconds: the `t` parameter, or else the time of `initial_word`."""
        if self.params.get("t") is None and self.initial_word is not None and self.transcript.is_timed:
            return self.transcript.timeline.get_start_time(self.initial_word)
        return self.params.get("t")

    @cached_property
    def explanation(self) -> ExplainedAssignment | None:
        """The assignment that the `segment` and `why` parameters select, if it is visible to the viewer."""
        viewer, segment_id, term_id = self.reader.viewer, self.params.get("segment"), self.params.get("why")
        if term_id is None or not any(segment.pk == segment_id for segment in self.reader.segments):
            return None
        assignment = (
            Assignment.objects.visible_to(viewer)
            .select_related("term", "segment__recording", "decided_by")
            .filter(segment=segment_id, term__pk=term_id)
            .first()
        )
        if assignment is None:
            return None
        return ExplainedAssignment(assignment, find_evidence(viewer, assignment.segment, assignment.term))

    def build_annotations(self) -> WordAnnotations:
        """Return the highlights, anchors and footnote links of the transcript."""
        annotations = WordAnnotations()
        annotations.add_highlight(self.matches, "search-match")
        annotations.add_highlight([self.linked_passage or range(0)], "cited")
        if self.matches:
            annotations.add_anchor(self.matches[0].start, "first-match")
        if self.initial_word is not None:
            annotations.add_anchor(self.initial_word, "passage")
        for index, footnote in enumerate(self.footnotes, 1):
            for position in footnote.words:
                annotations.add_footnote(position, index, footnote.number)
        if self.is_editable:
            restricted_ranges = (restriction.word_range for restriction in self.reader.restrictions)
            annotations.add_highlight(restricted_ranges, "restricted")
        if self.explanation and not self.is_translated:
            evidence = self.explanation.evidence
            annotations.add_highlight((range(*span) for span in evidence.mention_spans), "term-mention")
            annotations.add_highlight([range(*evidence.passage or (0, 0))], "similar-passage")
        return annotations

    def get_footnote_rows(self) -> list[tuple[str, str, str]]:
        """Return (number, text, URL) for each footnote. The URL is "" unless it is HTTP or HTTPS."""
        return [
            (footnote.number, footnote.text, footnote.link if is_http_url(footnote.link) else "")
            for footnote in self.footnotes
        ]
