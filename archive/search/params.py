"""The query parameters of a search, and their validation. The page and the API share them."""

import calendar
import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from django.http import QueryDict
from rest_framework import serializers

from archive.core.http import MAX_ID, get_validated_data
from archive.formats.parsing.metadata import parse_sort_date
from archive.recordings.models import Recording
from archive.search.index.schema import get_term_field
from archive.text.query_parser import MAX_QUERY_LENGTH, ParsedQuery, parse_query

MAX_TERMS = 50
MODE_CHOICES = [("ranked", "Include related segments"), ("keyword", "Require every word")]
ORDER_CHOICES = [("relevance", "Relevance"), ("oldest", "Oldest"), ("newest", "Newest")]


@dataclass(frozen=True)
class SearchParams:
    """Validated parameters. The fields have the names of the URL; `SearchParamsSerializer` describes each."""

    q: str = ""
    mode: str = "ranked"
    term: Sequence[str] = ()
    without: Sequence[str] = ()
    like: int | None = None
    exact: bool = False
    any: bool = False
    feedback: bool = False
    own: bool = False
    confirmed: bool = False
    strict: bool = False
    collection: int | None = None
    recording: int | None = None
    kind: str = ""
    narrator: str = ""
    source: str = ""
    since: date | None = None
    until: date | None = None
    order: str = "relevance"
    group: bool = False
    page: int = 1
    page_size: int = 10

    @cached_property
    def parsed_query(self) -> ParsedQuery:
        return parse_query(self.q)

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.page_size

    @property
    def effective_order(self) -> str:
        """`order`, with "oldest" in place of "relevance" if no parameter produces a score."""
        has_scores = self.parsed_query.required or self.term or self.like
        return "oldest" if self.order == "relevance" and not has_scores else self.order

    @property
    def term_field(self) -> str:
        """The index field for term filters and term counts."""
        return get_term_field(include_narrower=not self.strict, confirmed_only=self.confirmed)

    @property
    def uses_related_matching(self) -> bool:
        """Whether the default ranking applies, in which a hit may lack some of the words."""
        is_keyword_search = self.mode == "keyword" or self.exact or self.any or self.feedback or self.like
        return bool(self.parsed_query.required) and not is_keyword_search

    @property
    def uses_term_expansion(self) -> bool:
        """Whether a segment can match through its terms instead of its text."""
        return not (self.exact or self.own)


class PartialDateField(serializers.CharField):
    """Parses a decade, year, month or day to its first day or, if `is_upper_bound`, to its last day."""

    def __init__(self, *, is_upper_bound: bool = False, **options: Any) -> None:
        super().__init__(max_length=40, required=False, **options)
        self.is_upper_bound = is_upper_bound

    def run_validation(self, data: Any = serializers.empty) -> Any:
        text = super().run_validation(data)
        if not (first_day := parse_sort_date(text)):
            raise serializers.ValidationError("Enter a year, or a date such as 1975-06-30.")
        return get_last_day(text, first_day) if self.is_upper_bound else first_day


def get_last_day(text: str, first_day: date) -> date:
    """Return the last day of the period that `text` names, which starts on `first_day`."""
    if re.fullmatch(r"\d{3}0'?s", text):
        return date(first_day.year + 9, 12, 31)
    has_month_name = bool(re.search("[A-Za-z]", text)) and (first_day.month > 1 or "jan" in text.lower())
    component_count = len(re.findall(r"\d+", text)) + has_month_name
    if component_count == 1:
        return date(first_day.year, 12, 31)
    if component_count == 2:
        return first_day.replace(day=calendar.monthrange(first_day.year, first_day.month)[1])
    return first_day


def build_flag_field(help_text: str) -> serializers.BooleanField:
    return serializers.BooleanField(default=False, help_text=help_text)


def build_id_field(help_text: str) -> serializers.IntegerField:
    return serializers.IntegerField(required=False, min_value=1, max_value=MAX_ID, help_text=help_text)


def build_text_field(help_text: str) -> serializers.CharField:
    return serializers.CharField(
        required=False, allow_blank=True, max_length=MAX_QUERY_LENGTH, help_text=help_text
    )


def build_uri_list_field(help_text: str) -> serializers.ListField:
    uri_field = serializers.CharField(max_length=2000)
    return serializers.ListField(child=uri_field, required=False, max_length=MAX_TERMS, help_text=help_text)


class SearchParamsSerializer(serializers.Serializer[SearchParams]):
    q = build_text_field('Words, "phrases", OR and -exclusions.')
    term = build_uri_list_field("URI of a term that every hit must have. Repeatable.")
    without = build_uri_list_field("URI of a term that no hit may have. Repeatable.")
    like = build_id_field("Find segments similar to the segment with this id.")
    exact = build_flag_field("Match exact words: no stemming, term labels or feedback.")
    any = build_flag_field("Match any of the words instead of all.")
    feedback = build_flag_field("Add segments that share terms with the top hits, even without the words.")
    own = build_flag_field("Search only the narrator's words.")
    confirmed = build_flag_field("Use only confirmed terms.")
    strict = build_flag_field("Do not expand a term to its narrower terms.")
    collection = build_id_field("Collection id.")
    recording = build_id_field("Recording id.")
    kind = serializers.ChoiceField(Recording.Kind.choices, required=False)
    narrator = build_text_field("Words of a narrator's name.")
    source = build_text_field("A broadcaster or programme.")  # type: ignore[assignment]
    since = PartialDateField(help_text="Recorded in or after this year, month or day.")
    until = PartialDateField(is_upper_bound=True, help_text="Recorded in or before this year, month or day.")
    order = serializers.ChoiceField(ORDER_CHOICES, default="relevance")
    group = build_flag_field("Paginate by recording, with the top three hits of each.")
    mode = serializers.ChoiceField(
        MODE_CHOICES, default="ranked", help_text="`keyword` omits related segments and other spellings."
    )
    page = serializers.IntegerField(default=1, min_value=1, max_value=1_000_000)
    page_size = serializers.IntegerField(default=SearchParams.page_size, min_value=1, max_value=200)

    def get_fields(self) -> dict[str, Any]:
        """Copy only the fields in the request. Copying all of them takes longer than the search."""
        used_names = getattr(self, "initial_data", self._declared_fields)
        return {name: deepcopy(field) for name, field in self._declared_fields.items() if name in used_names}


def clean_query_params(query_params: QueryDict) -> QueryDict:
    """Return `query_params` without unknown names, blank values and duplicate values."""
    cleaned_params = QueryDict(mutable=True)
    for name in SearchParamsSerializer._declared_fields:
        if values := list(dict.fromkeys(value for value in query_params.getlist(name) if value.strip())):
            cleaned_params.setlist(name, values)
    return cleaned_params


def parse_search_params(query_params: QueryDict) -> SearchParams:
    """Validate `query_params`. Raises DRF's `ValidationError`."""
    return SearchParams(**get_validated_data(SearchParamsSerializer(data=clean_query_params(query_params))))
