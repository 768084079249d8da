"""Serializers of terms, facets, nominations and import reports."""

from typing import Any

from rest_framework import serializers

from archive.indexing.api.serializers import TermUriField, build_integer_field
from archive.indexing.models import Nomination, TermMerge
from archive.search.api.serializers import CountedTermSerializer, PageSerializer
from archive.terms.forms import MAX_LABEL_LENGTH, MAX_SUGGESTIONS_LIMIT
from archive.terms.services import terms
from archive.thesaurus.models import BroaderRelation, Facet, Term
from archive.thesaurus.services import editing

PlainSerializer = serializers.Serializer[Any]


def build_facet_field(**options: Any) -> serializers.SlugRelatedField[Facet]:
    return serializers.SlugRelatedField(slug_field="slug", queryset=Facet.objects.all(), **options)


class DryRunSerializer(PlainSerializer):
    dry_run = serializers.BooleanField(default=False, help_text="Report the changes without saving them.")


class ThesaurusUploadSerializer(DryRunSerializer):
    file = serializers.FileField()
    preview_token = serializers.CharField(
        required=False, help_text="From a dry run. HTTP 409 if the file, options or thesaurus have changed."
    )
    overwrite = serializers.BooleanField(default=False, help_text="Overwrite staff edits.")


class EffectSerializer(PlainSerializer):
    uri = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    decisions = serializers.IntegerField(
        source="decision_count", help_text="Segments on which the term is confirmed or rejected."
    )
    becomes = serializers.CharField(source="detail", allow_blank=True)


class EditionSerializer(PlainSerializer):
    added = serializers.IntegerField(source="added_count")
    changed = serializers.IntegerField(source="changed_count")
    unchanged = serializers.IntegerField(source="unchanged_count")
    unlisted = serializers.IntegerField(
        source="unlisted_count", help_text="Added terms that are visible only to staff."
    )
    renamed = EffectSerializer(many=True)
    replaced = EffectSerializer(many=True, help_text="Their decisions move to the successor.")
    withdrawn = EffectSerializer(
        source="retired", many=True, help_text="Retired terms. Their decisions are kept."
    )
    disputed = EffectSerializer(
        source="conflicts",
        many=True,
        help_text="`becomes` lists the staff-edited fields that differ in the file.",
    )
    preview_token = serializers.CharField(help_text="Identifies the file, options and thesaurus version.")
    warnings = serializers.ListField(child=serializers.CharField())


class BroaderSerializer(PlainSerializer):
    term = TermUriField(help_text="The term's URI.")
    hierarchy = serializers.ChoiceField(BroaderRelation.Hierarchy.values, required=False)


class EditableTermSerializer(serializers.ModelSerializer[Term]):
    label = serializers.CharField(max_length=MAX_LABEL_LENGTH)  # type: ignore[assignment]
    facet = build_facet_field()
    synonyms = serializers.ListField(
        child=serializers.CharField(max_length=MAX_LABEL_LENGTH), required=False, max_length=1000
    )
    parents = BroaderSerializer(many=True, required=False)
    revision = build_integer_field(
        required=False, help_text="The revision that you read. HTTP 409 if it is stale."
    )

    class Meta:
        model = Term
        read_only_fields = ["uri", "is_drafted"]
        flag_fields = ["sensitive", "barred", "unlisted", "withdrawn"]
        fields = [
            "id",
            "uri",
            "label",
            "facet",
            "synonyms",
            "scope_note",
            "parents",
            *flag_fields,
            "is_drafted",
            "revision",
        ]

    def validate_parents(self, parents: list[dict[str, Any]]) -> editing.Parents:
        if not all("term" in parent for parent in parents):  # A PATCH makes even nested fields optional.
            raise serializers.ValidationError("Each parent needs a term.")
        return [
            (parent["term"], parent.get("hierarchy", BroaderRelation.Hierarchy.BROADER)) for parent in parents
        ]

    def create(self, validated_data: dict[str, Any]) -> Term:
        validated_data.pop("revision", None)
        return terms.create_term(**validated_data)

    def update(self, instance: Term, validated_data: dict[str, Any]) -> Term:
        return terms.update_term(instance, **validated_data)

    def to_representation(self, instance: Term) -> dict[str, Any]:
        links = instance.parent_links.order_by("pk").values_list("parent__uri", "hierarchy")
        return super().to_representation(instance) | {
            "synonyms": list(map(str, editing.get_synonyms(instance))),
            "parents": [{"term": uri, "hierarchy": hierarchy} for uri, hierarchy in links],
        }


class TermMergeSerializer(DryRunSerializer):
    into = TermUriField(help_text="The term's URI.")
    revision = build_integer_field(
        required=False, help_text="The merged term's revision. HTTP 409 if it is stale."
    )


class MergeResultSerializer(PlainSerializer):
    count = serializers.IntegerField(help_text="The number of decisions that move.")
    merge = serializers.IntegerField(allow_null=True, help_text="The id for undo. Null in a dry run.")


class MergeRecordSerializer(serializers.ModelSerializer[TermMerge]):
    term = serializers.CharField(source="term.uri")
    into = serializers.CharField(source="successor.uri")
    user = serializers.CharField(allow_null=True)

    class Meta:
        model = TermMerge
        fields = ["id", "term", "into", "decision_count", "user", "created_at"]


class MergeUndoResultSerializer(PlainSerializer):
    skipped_count = serializers.IntegerField(help_text="Decisions whose segments no longer exist.")


class CountSerializer(PlainSerializer):
    count = serializers.IntegerField()


class EditableFacetSerializer(serializers.ModelSerializer[Facet]):
    shown = serializers.IntegerField(
        source="max_suggestions", min_value=0, max_value=MAX_SUGGESTIONS_LIMIT, required=False
    )

    class Meta:
        model = Facet
        read_only_fields = ["slug"]
        fields = ["slug", "name", "shown"]

    def create(self, validated_data: dict[str, Any]) -> Facet:
        return self.update(Facet(), validated_data)

    def update(self, instance: Facet, validated_data: dict[str, Any]) -> Facet:
        for name, value in validated_data.items():
            setattr(instance, name, value)
        return terms.save_facet(instance)


class PlacingSerializer(DryRunSerializer):
    branch = TermUriField(required=False, help_text="A term URI. Its descendants move too.")
    scheme = serializers.CharField(required=False, help_text="A scheme URI, instead of `branch`.")


class NominationSerializer(serializers.ModelSerializer[Nomination]):
    facet = build_facet_field()
    segment = build_integer_field(
        source="segment_id", required=False, allow_null=True, help_text="Approval confirms the term on it."
    )
    by = serializers.CharField(source="user", read_only=True, allow_null=True)
    term = serializers.CharField(source="term.uri", read_only=True, allow_null=True)

    class Meta:
        model = Nomination
        read_only_fields = ["ground", "uses", "created", "outcome"]
        fields = ["id", "label", "facet", "note", "segment", "by", "term", *read_only_fields]
        extra_kwargs = {
            "ground": {"source": "origin"},
            "uses": {"source": "use_count"},
            "created": {"source": "created_at"},
        }


class ApprovalSerializer(PlainSerializer):
    label = serializers.CharField(max_length=MAX_LABEL_LENGTH, required=False)  # type: ignore[assignment]
    facet = build_facet_field(required=False)
    parent = TermUriField(required=False)  # type: ignore[assignment]
    synonym_of = TermUriField(required=False, help_text="Add the label as a synonym of this term.")


class StartedSerializer(PlainSerializer):
    job = serializers.IntegerField()


class ListedTermSerializer(CountedTermSerializer):
    synonym = serializers.CharField(help_text="The synonym that matched, if any.")
    qualifier = serializers.CharField(help_text="The broader term, if other terms have the same label.")
    narrower = serializers.IntegerField(help_text="The number of directly narrower terms.")
    withdrawn = serializers.BooleanField()


class TermPageSerializer(PageSerializer):
    results = ListedTermSerializer(many=True)


class SynonymSerializer(PlainSerializer):
    text = serializers.CharField()
    language = serializers.CharField()


class RelativesSerializer(PlainSerializer):
    hierarchy = serializers.CharField()
    terms = CountedTermSerializer(many=True)


class CurveSerializer(PlainSerializer):
    segments = serializers.IntegerField(source="segment_count")
    density = serializers.ListField(
        child=serializers.FloatField(), help_text="At 0, 1, ... 100% of an interview."
    )


class TermProfileSerializer(PlainSerializer):
    id = serializers.IntegerField(source="pk")
    uri = serializers.CharField(source="term.uri")
    label = serializers.CharField(source="term.label")  # type: ignore[assignment]
    facet = serializers.CharField(source="term.facet")
    count = serializers.IntegerField(source="term.segment_count")
    scope_note = serializers.CharField(source="concept.scope_note")
    withdrawn = serializers.BooleanField(source="concept.withdrawn")
    synonyms = SynonymSerializer(many=True)
    broader = RelativesSerializer(many=True)
    narrower = RelativesSerializer(many=True)
    related = CountedTermSerializer(many=True)
    replaced_by = CountedTermSerializer(many=True)
    curve = CurveSerializer(allow_null=True)
