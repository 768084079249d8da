"""Serializers for review actions, suggestions, the review queue, quality metrics and trained models."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from archive.indexing.models import Assignment, AssignmentStatus, ReviewAction, TrainedModel
from archive.thesaurus.models import Term

DECISION_CHOICES = [AssignmentStatus.CONFIRMED.value, AssignmentStatus.REJECTED.value]
MAX_INTEGER = 2**31 - 1
MAX_TEXT_LENGTH = 200_000

PlainSerializer = serializers.Serializer[Any]


def build_integer_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=MAX_INTEGER, **options)


def build_decision_field() -> serializers.ChoiceField:
    return serializers.ChoiceField(
        DECISION_CHOICES, error_messages={"invalid_choice": "Choose confirmed or rejected."}
    )


def build_text_field(max_length: int, **options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=max_length, required=False, allow_blank=True, **options)


class TermUriField(serializers.CharField):
    """Deserializes a URI to its `Term`."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        uri = super().run_validation(data)
        if term := Term.objects.filter(uri=uri).first():
            return term
        raise serializers.ValidationError("The thesaurus has no term with this URI.")


class RevisionSerializer(PlainSerializer):
    revision = build_integer_field(
        required=False,
        help_text="The recording's revision when you read it. A later change to the same segment gives 409.",
    )


class SegmentMergeSerializer(RevisionSerializer):
    neighbor_revision = build_integer_field(
        required=False, help_text="The revision at which you read the other segment. By default, `revision`."
    )


class DecisionSerializer(RevisionSerializer):
    term = TermUriField(help_text="The term's URI.")
    status = build_decision_field()
    was = build_text_field(
        10,
        source="expected",
        help_text="The status that you read, or empty. A different decision since then gives 409.",
    )


class CompletionSerializer(RevisionSerializer):
    terms = serializers.ListField(
        child=TermUriField(),
        required=False,
        max_length=200,
        help_text="The URIs to confirm. By default, all suggested.",
    )
    rejected = serializers.ListField(child=TermUriField(), required=False, max_length=200)


class BulkDecisionSerializer(PlainSerializer):
    status = build_decision_field()
    term = TermUriField(required=False, help_text="Only suggestions of the term with this URI.")
    segments = serializers.ListField(child=build_integer_field(), required=False, max_length=10_000)
    recordings = serializers.ListField(child=build_integer_field(), required=False, max_length=10_000)
    min_score = serializers.FloatField(required=False, min_value=0, max_value=1)
    max_score = serializers.FloatField(required=False, min_value=0, max_value=1)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.keys() & {"term", "segments", "recordings"}:
            raise serializers.ValidationError("Choose a term, some segments or some recordings.")
        return attrs

    def get_assignments(self) -> QuerySet[Assignment]:
        lookups = {
            "term": "term",
            "segments": "segment__in",
            "recordings": "segment__recording__in",
            "min_score": "score__gte",
            "max_score": "score__lte",
        }
        filters = self.validated_data
        return Assignment.objects.filter(
            **{lookups[name]: filters[name] for name in lookups if name in filters}
        )


class BulkResultSerializer(PlainSerializer):
    decided = serializers.IntegerField()
    change = serializers.IntegerField(
        allow_null=True, help_text="Undoing this id undoes the whole bulk action."
    )


class PointSerializer(RevisionSerializer):
    word = build_integer_field(
        required=False, help_text="Counted from 0 over the whole transcript, or within `unit`."
    )
    unit = build_integer_field(
        required=False, help_text="The index of the unit from whose start `word` is counted."
    )
    time = serializers.FloatField(
        required=False, min_value=0, max_value=MAX_INTEGER, help_text="A time in seconds, instead of `word`."
    )
    word_count = build_integer_field(
        required=False, help_text="The transcript length that you read. A different length gives 409."
    )


class BoundarySerializer(PointSerializer, SegmentMergeSerializer):
    was = serializers.FloatField(
        source="expected", required=False, help_text="The start that you read: a word offset, or else a time."
    )


class SeenSegmentSerializer(PlainSerializer):
    title = build_text_field(100_000, trim_whitespace=False)
    summary = build_text_field(100_000, trim_whitespace=False)
    is_story = serializers.BooleanField(required=False, help_text="False for adverts, teasers and music.")
    reviewed = serializers.BooleanField(
        required=False, help_text="Whether the segment's term list is complete."
    )


class SegmentEditSerializer(SeenSegmentSerializer, RevisionSerializer):
    title = build_text_field(1_000)
    summary = build_text_field(100_000)
    was = SeenSegmentSerializer(
        source="expected", required=False, help_text="The values that you read. A conflicting edit gives 409."
    )


class SeenUnitSerializer(PlainSerializer):
    text = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    speaker = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)


class CorrectionSerializer(RevisionSerializer):
    text = serializers.CharField(required=False, max_length=1_000_000)
    speaker = serializers.CharField(required=False, allow_blank=True, max_length=200)
    everywhere = serializers.BooleanField(
        source="rename_all", default=False, help_text="Rename this speaker in every unit."
    )
    was = SeenUnitSerializer(
        source="expected", required=False, help_text="The values that you read. A conflicting edit gives 409."
    )


@extend_schema_serializer(component_name="ReviewChange")
class ReviewActionSerializer(serializers.ModelSerializer[ReviewAction]):
    id = serializers.IntegerField(read_only=True, allow_null=True, help_text="Null if nothing changed.")
    segments = serializers.ListField(source="segment_ids", child=serializers.IntegerField(), read_only=True)
    by = serializers.CharField(source="user", read_only=True, allow_null=True)
    when = serializers.DateTimeField(source="created_at", read_only=True, allow_null=True)
    undone_by = serializers.CharField(read_only=True, allow_null=True)
    revision = serializers.IntegerField(read_only=True, help_text="The recording's revision now.")
    previous_revision = serializers.IntegerField(
        read_only=True,
        allow_null=True,
        help_text="In the response to a write: the revision at which `segments` last changed before it.",
    )

    class Meta:
        model = ReviewAction
        fields = [
            *("id", "recording", "segments", "what", "by", "when", "undone_by", "undone"),
            *("revision", "previous_revision"),
        ]
        extra_kwargs = {"what": {"source": "description"}, "undone": {"source": "undone_at"}}


class TextSerializer(PlainSerializer):
    text = serializers.CharField(max_length=MAX_TEXT_LENGTH)
    language = serializers.CharField(
        max_length=35, allow_blank=True, default="", help_text="A language tag, such as `de`."
    )


class SuggestedSerializer(PlainSerializer):
    id = serializers.IntegerField(source="term_id")
    uri = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    facet = serializers.CharField()
    score = serializers.FloatField(allow_null=True)


class SuggestionsSerializer(PlainSerializer):
    terms = SuggestedSerializer(many=True)


class QueuedTermSerializer(SuggestedSerializer):
    status = serializers.ChoiceField(AssignmentStatus.values)


class QueuedSerializer(PlainSerializer):
    segment = serializers.IntegerField()
    recording = serializers.IntegerField()
    score = serializers.FloatField(help_text="Review priority or, with `term`, that term's score.")
    text = serializers.CharField()
    terms = QueuedTermSerializer(many=True)


class PointOfCurveSerializer(PlainSerializer):
    learned = serializers.IntegerField(
        source="training_segment_count", help_text="Number of training segments."
    )
    mean = serializers.FloatField(help_text="Clipped R-precision.")
    low = serializers.FloatField()
    high = serializers.FloatField()
    segments = serializers.IntegerField(
        source="validation_segment_count", help_text="Number of validation segments."
    )


class AcceptanceSerializer(PlainSerializer):
    accepted = serializers.IntegerField(source="accepted_count")
    decided = serializers.IntegerField(source="decided_count")
    rate = serializers.FloatField(allow_null=True, help_text="Null while there are too few decisions.")


class FacetQualitySerializer(PlainSerializer):
    facet = serializers.CharField()
    acceptance = AcceptanceSerializer()
    precision = PointOfCurveSerializer(allow_null=True)
    curve = PointOfCurveSerializer(many=True)


class RejectedTermSerializer(PlainSerializer):
    uri = serializers.CharField(source="term.uri")
    label = serializers.CharField(source="term.label")  # type: ignore[assignment]
    rejected = serializers.IntegerField(source="rejected_count")
    decided = serializers.IntegerField(source="decided_count")


class CoverageSerializer(PlainSerializer):
    segments = serializers.IntegerField(source="segment_count")
    with_terms = serializers.IntegerField(source="labelled_segment_count")
    with_confirmed = serializers.IntegerField(source="confirmed_segment_count")
    reviewed = serializers.IntegerField(source="reviewed_segment_count")
    terms = serializers.IntegerField(source="term_count")
    terms_confirmed = serializers.IntegerField(source="confirmed_term_count")


class QualitySerializer(PlainSerializer):
    acceptance = AcceptanceSerializer()
    facets = FacetQualitySerializer(many=True)
    most_rejected = RejectedTermSerializer(many=True)
    coverage = CoverageSerializer()
    decisions_until_training = serializers.IntegerField()


class TrainedModelSerializer(serializers.ModelSerializer[TrainedModel]):
    standing = serializers.ChoiceField(TrainedModel.State.choices, source="state")

    class Meta:
        model = TrainedModel
        fields = ["id", "standing", "created", "segments", "decisions", "held_out", "gain"]
        extra_kwargs = {
            "created": {"source": "created_at"},
            "segments": {"source": "segment_count"},
            "decisions": {"source": "decision_count"},
            "held_out": {"source": "validation_segment_count"},
            "gain": {"source": "precision_delta"},
        }
