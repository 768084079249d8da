"""Serializers of hits, terms and saved items. The HTML forms are validated with them too."""

from collections.abc import Iterable
from typing import Any

from django.http import QueryDict
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from archive.core.http import MAX_ID, get_validated_data
from archive.search import services
from archive.search.models import SavedPassage, SavedSearch
from archive.search.results import Hit
from archive.text.highlighter import TextRun

REVISION_HELP = "The revision as last read. In a write, a stale one gives 409."


class PlainSerializer(serializers.Serializer[Any]):
    pass


class PageSerializer(PlainSerializer):
    count = serializers.IntegerField()
    next = serializers.CharField(allow_null=True)
    previous = serializers.CharField(allow_null=True)


def build_page_links(request: Request, page: int, page_size: int, total_count: int) -> dict[str, str | None]:
    url = request.build_absolute_uri()
    return {
        "next": replace_query_param(url, "page", page + 1) if page * page_size < total_count else None,
        "previous": replace_query_param(url, "page", page - 1) if page > 1 else None,
    }


class NamedTermSerializer(PlainSerializer):
    uri = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    facet = serializers.CharField()


class CountedTermSerializer(NamedTermSerializer):
    id = serializers.IntegerField()
    count = serializers.IntegerField(help_text="Number of segments with this term or a narrower one.")

    def to_representation(self, instance: Any) -> dict[str, Any]:
        fields = instance._asdict()
        fields["count"] = fields.pop("segment_count")
        return fields


class HitTermSerializer(NamedTermSerializer):
    term = serializers.IntegerField(help_text="Term id.")
    score = serializers.FloatField(allow_null=True)
    status = serializers.CharField()


class RunSerializer(PlainSerializer):
    text = serializers.CharField(help_text="Plain text. Join runs with spaces.")
    marked = serializers.BooleanField()


class LineSerializer(PlainSerializer):
    speaker = serializers.CharField()
    runs = RunSerializer(many=True)


class NoteSerializer(PlainSerializer):
    kind = serializers.CharField()
    runs = RunSerializer(many=True)


class HitSerializer(serializers.Serializer[Hit]):
    recording = serializers.IntegerField()
    accession = serializers.CharField()
    recording_title = serializers.CharField()
    narrator = serializers.CharField()
    source = serializers.CharField()  # type: ignore[assignment]
    date = serializers.CharField()
    segment = serializers.IntegerField(allow_null=True, help_text="Null for words that are in no segment.")
    start = serializers.FloatField(allow_null=True)
    url = serializers.CharField()
    title = serializers.CharField()
    snippet = serializers.CharField(help_text="Plain text.")
    lines = LineSerializer(many=True, help_text="The snippet by speaker, with the matches marked.")
    notes = NoteSerializer(many=True, help_text="A summary, keywords or description that matched.")
    terms = HitTermSerializer(many=True)
    reasons = serializers.ListField(child=serializers.CharField())
    related = serializers.BooleanField(help_text="Whether the segment lacks some of the words as typed.")

    def to_representation(self, hit: Hit) -> dict[str, Any]:
        """Bypass the declared fields, which only define the schema. They would double the response time."""
        recording = hit.recording
        return {
            "recording": recording.pk,
            "accession": recording.accession,
            "recording_title": recording.title,
            "narrator": recording.narrator,
            "source": hit.source,
            "date": hit.date,
            "segment": hit.segment_id,
            "start": hit.start,
            "url": hit.url,
            "title": hit.title_text,
            "snippet": hit.excerpt_text,
            "lines": [{"speaker": line.speaker, "runs": serialize_runs(line.runs)} for line in hit.lines],
            "notes": [
                {"kind": excerpt.kind, "runs": serialize_runs(excerpt.runs)}
                for excerpt in hit.metadata_excerpts
            ],
            "terms": [
                {
                    "term": term_id,
                    "uri": uri,
                    "label": label,
                    "facet": facet,
                    "score": score,
                    "status": status,
                }
                for term_id, uri, label, facet, score, status in hit.terms
            ],
            "reasons": hit.reasons,
            "related": hit.is_related,
        }


def serialize_runs(runs: Iterable[TextRun]) -> list[dict[str, Any]]:
    return [{"text": run.text, "marked": run.is_highlighted} for run in runs]


class ResultsSerializer(PageSerializer):
    results = HitSerializer(many=True)
    refinements = CountedTermSerializer(many=True)
    recordings = serializers.DictField(
        child=serializers.IntegerField(),
        help_text="With `group`, the hit count of each recording on this page.",
    )
    spellings = serializers.DictField(
        child=serializers.ListField(child=serializers.CharField()),
        help_text="For each word of the query, the other spellings that were included.",
    )
    did_you_mean = serializers.CharField(allow_null=True)
    pending = serializers.IntegerField(help_text="Number of recordings omitted because they await indexing.")


class SavedSearchSerializer(serializers.ModelSerializer[SavedSearch]):
    name = serializers.CharField(max_length=200, required=False, allow_blank=True)
    query = serializers.CharField(max_length=20_000, help_text="A query string, such as `q=threshing&own=1`.")
    url = serializers.CharField(source="get_absolute_url", read_only=True)
    created = serializers.DateTimeField(source="created_at", read_only=True)

    class Meta:
        model = SavedSearch
        fields = ["id", "name", "query", "url", "created"]

    def create(self, validated_data: dict[str, Any]) -> SavedSearch:
        return services.save_search(**validated_data)


class SavedPassageSerializer(serializers.ModelSerializer[SavedPassage]):
    list = serializers.CharField(source="list_name", max_length=200, required=False)
    revision = serializers.IntegerField(required=False, min_value=0, help_text=REVISION_HELP)

    class Meta:
        model = SavedPassage
        fields = ["id", "list", "note", "revision", "recording", "first_word", "end_word", "start", "end"]
        read_only_fields = fields[4:]

    def update(self, instance: SavedPassage, validated_data: dict[str, Any]) -> SavedPassage:
        return services.update_passage(instance, **validated_data)


class PassageRevisionSerializer(PlainSerializer):
    revision = serializers.IntegerField(required=False, min_value=0, help_text=REVISION_HELP)


class ListDeletionSerializer(PlainSerializer):
    list = serializers.CharField(source="list_name", max_length=200)
    count = serializers.IntegerField(
        source="expected_count",
        required=False,
        min_value=0,
        help_text="The expected number of passages. Another number gives 409.",
    )


@extend_schema_serializer(component_name="Saving")
class SaveSegmentSerializer(PlainSerializer):
    segment = serializers.IntegerField(source="segment_id", min_value=1, max_value=MAX_ID)
    list = serializers.CharField(
        source="list_name",
        max_length=200,
        required=False,
        allow_blank=True,
        help_text="Defaults to the list of the most recently saved passage.",
    )
    note = serializers.CharField(max_length=10_000, required=False, allow_blank=True)


class ListNameSerializer(PlainSerializer):
    list = serializers.CharField(max_length=200, default="", allow_blank=True, help_text="Only this list.")


def parse_list_name(query_params: QueryDict) -> str:
    return get_validated_data(ListNameSerializer(data=query_params))["list"]


@extend_schema_serializer(component_name="Kept")
class PassageResultSerializer(PlainSerializer):
    passage = SavedPassageSerializer()
    hit = HitSerializer(help_text="The passage's recording, and the segment that overlaps it most.")
    text = serializers.CharField()
