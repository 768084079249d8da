"""The data migration, run on rows as the previous release stored them."""

from functools import cache
from importlib import import_module

import pytest
from django.db.migrations import RenameField, RenameModel
from django.db.migrations.loader import MigrationLoader

from archive.formats.readers.thesauri import read_thesaurus
from archive.indexing.models import Assignment, Nomination
from archive.recordings.services import deletion, metadata
from archive.recordings.services.restrictions import create_restrictions
from archive.thesaurus.models import Facet, Term
from archive.thesaurus.services import editing
from archive.thesaurus.services import loader as thesaurus_loader
from tests.support.factories import make_recording

pytestmark = pytest.mark.django_db

MIGRATION = ("indexing", "0003_mark_drafted_terms")


@cache
def load_historical_apps():
    """Return the models that `MIGRATION` receives, mapped to the current table and column names.

    Migrating the schema backward and forward instead would take seconds per test.
    """
    loader = MigrationLoader(None)
    state = loader.project_state(MIGRATION)
    models, applied_keys = dict(state.models), loader.graph.forwards_plan(MIGRATION)
    for app_label, name in sorted(loader.graph.nodes.keys() - applied_keys):
        for operation in loader.graph.nodes[app_label, name].operations:
            if isinstance(operation, RenameModel):
                if model := models.get((app_label, operation.old_name_lower)):
                    model.options["db_table"] = f"{app_label}_{operation.new_name_lower}"
                    models[app_label, operation.new_name_lower] = model
            elif isinstance(operation, RenameField):
                model = models.get((app_label, operation.model_name_lower))
                if model and operation.old_name in model.fields:
                    field = model.fields[operation.old_name] = model.fields[operation.old_name].clone()
                    field.db_column = operation.new_name + ("_id" if field.is_relation else "")
    return state.apps


def run_migration():
    module = import_module("archive.{}.migrations.{}".format(*MIGRATION))
    module.mark_drafted_terms(load_historical_apps(), None)


def load_labels(*labels):
    """Import `labels` as a term list. If they are sorted, the rows match a draft of the previous release."""
    thesaurus_loader.load_thesaurus(read_thesaurus("terms.txt", "\n".join(labels).encode()))


def get_listed_labels():
    return set(Term.objects.filter(unlisted=False).values_list("label", flat=True))


def test_migrated_draft_inherits_visibility_of_sources():
    public_recording, staff_recording = (
        make_recording("Words", subjects=["Barley"]),
        make_recording("Words", access="staff"),
    )
    make_recording("Words", sealed=True, subjects=["Coal"])
    load_labels("Barley", "Coal", "Quillfeather")
    Assignment.objects.create(
        segment=staff_recording.segments.get(),
        term=Term.objects.get(label="Quillfeather"),
        status="confirmed",
    )
    run_migration()
    assert get_listed_labels() == {"Barley"}
    metadata.set_access(public_recording, None, access="staff")
    deletion.delete_recording_rows(staff_recording, None)
    assert dict(Term.objects.values_list("label", "unlisted")) == {"Barley": True, "Coal": True}


def test_draft_of_recording_deleted_before_upgrade_is_unlisted():
    deletion.delete_recording_rows(make_recording("Words"), None)
    load_labels("Coal", "Quillfeather")
    run_migration()
    assert get_listed_labels() == set()


def test_imported_lists_stay_listed():
    make_recording("Words", access="staff", subjects=["Wheat", "Barley"])
    load_labels("Wheat", "Barley")
    load_labels("Coal", "Iron")
    run_migration()
    assert get_listed_labels() == {"Wheat", "Barley", "Coal", "Iron"}


def test_approved_proposal_gets_its_spoken_sources():
    Facet.objects.ensure_defaults()
    facet, recording = Facet.objects.get(slug="name"), make_recording("We met Ada Brink and Tom Ash there")
    create_restrictions(recording, None, [range(5, 7)])
    for label in ("Ada Brink", "Tom Ash"):
        term = editing.create_term(label, facet)
        Nomination.objects.create(label=label, facet=facet, origin="name", outcome="approved", term=term)
    run_migration()
    assert get_listed_labels() == {"Ada Brink"}
    deletion.delete_recording_rows(recording, None)
    assert not Term.objects.exists()
    assert not Nomination.objects.exists()
