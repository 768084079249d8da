"""Serializers for segments, transcripts, evidence and citations."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from archive.indexing.models import AssignmentStatus
from archive.recordings.models import Segment
from archive.text import MAX_QUERY_LENGTH


class BulletSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="term_id")
    uri = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    facet = serializers.CharField()
    score = serializers.FloatField(allow_null=True)
    status = serializers.ChoiceField(AssignmentStatus.choices)


class SegmentSerializer(serializers.ModelSerializer[Segment]):
    """A segment with its text and terms, redacted for the user."""

    url = serializers.CharField(source="get_absolute_url", read_only=True)
    keywords = serializers.ListField(child=serializers.CharField())
    subjects = serializers.ListField(child=serializers.CharField())
    text = serializers.SerializerMethodField(help_text="Each redacted word is replaced by ▒.")
    terms = serializers.SerializerMethodField()

    class Meta:
        model = Segment
        fields = [
            *("id", "url", "keywords", "subjects", "text", "terms", "first_word", "end_word", "start", "end"),
            *("title", "summary", "source_id", "automatic", "reviewed", "is_story", "revision", "recording"),
        ]

    def get_text(self, segment: Segment) -> str:
        return " ".join(self.context["words"][segment.word_range.start : segment.word_range.stop])

    @extend_schema_field(BulletSerializer(many=True))
    def get_terms(self, segment: Segment) -> list[dict[str, Any]]:
        terms = (term._asdict() for term in self.context["terms_by_segment"].get(segment.pk, ()))
        return [{"id": term.pop("term_id"), **term} for term in terms]


class WordsSerializer(serializers.Serializer[Any]):
    first_word = serializers.IntegerField(min_value=0, required=False)
    end_word = serializers.IntegerField(min_value=0, required=False)


class TranscriptQuerySerializer(serializers.Serializer[Any]):
    unit = serializers.IntegerField(
        required=False, min_value=0, help_text="Return only the unit at this index."
    )
    q = serializers.CharField(required=False, allow_blank=True, max_length=MAX_QUERY_LENGTH)
    exact = serializers.BooleanField(default=False)
    passage = serializers.CharField(required=False, help_text="The `passage` parameter of a permalink.")
    translation = serializers.BooleanField(
        default=False, help_text="Return the second-language transcript, if there is one."
    )


class UnitSerializer(serializers.Serializer[Any]):
    index = serializers.IntegerField()
    first_word = serializers.IntegerField()
    text = serializers.CharField()
    start = serializers.FloatField(allow_null=True)
    end = serializers.FloatField(allow_null=True)
    speaker = serializers.CharField()


class SpeakerSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    words = serializers.IntegerField(source="word_count")
    first_word = serializers.IntegerField()


class FootnoteSerializer(serializers.Serializer[Any]):
    number = serializers.CharField()
    text = serializers.CharField()
    link = serializers.CharField()
    words = serializers.ListField(child=serializers.IntegerField())


class TranscriptSerializer(serializers.Serializer[Any]):
    word_count = serializers.IntegerField()
    units = UnitSerializer(many=True)
    speakers = SpeakerSerializer(many=True)
    footnotes = FootnoteSerializer(many=True)
    second_language = serializers.CharField()
    matches = WordsSerializer(many=True, help_text="The word ranges that match `q`.")
    passage = WordsSerializer(allow_null=True, help_text="The current word range of the cited passage.")


class EvidenceSerializer(serializers.Serializer[Any]):
    spoken = WordsSerializer(many=True, help_text="The word ranges that match a label of the term.")
    passage = WordsSerializer(
        allow_null=True, help_text="The word range most semantically similar to the term."
    )
    quotation = serializers.CharField()
    similar = serializers.ListField(
        child=serializers.IntegerField(),
        help_text="The ids of similar segments on which the term is confirmed.",
    )


class CitationQuerySerializer(WordsSerializer):
    segment = serializers.IntegerField(source="segment_id", required=False)


class CitationSerializer(serializers.Serializer[Any]):
    link = serializers.CharField()
    quotation = serializers.CharField()
    start = serializers.FloatField(allow_null=True)
    end = serializers.FloatField(allow_null=True)
    chicago = serializers.CharField()
    ris = serializers.CharField()
