from django.core.files.uploadedfile import SimpleUploadedFile

from archive.indexing.models import Nomination
from archive.recordings.models import Recording
from archive.terms.services import imports, merging
from archive.thesaurus.models import Facet
from tests.authorization.routes.route import ANONYMOUS, Route, get_term_args
from tests.support.factories import make_term


def create_nomination(route_fixtures):
    return [Nomination.objects.create(label="Sledges", facet=route_fixtures.term.facet).pk]


def create_merge(route_fixtures):
    merge = merging.merge_terms(route_fixtures.term, make_term("Harvest"))
    return [merge.term_id, merge.pk]


def build_upload_data(route_fixtures):
    return {"file": SimpleUploadedFile("terms.txt", b"Sledges\nSchools\n")}


def build_starter_data(route_fixtures):
    report = imports.preview_import(imports.load_starter_thesaurus())
    return {"confirmed_count": report.added_count + report.changed_count}


def build_draft_data(route_fixtures):
    Recording.objects.update(subjects=["Sledges"])
    return {"confirmed_count": 1}


def build_api_term_data(route_fixtures):
    return {"label": "Sledges", "facet": "concept"}


def build_form_term_data(route_fixtures):
    return {"label": "Sledges", "facet": route_fixtures.term.facet_id}


def build_merge_data(route_fixtures):
    return {
        "into": make_term("Harvest").uri,
        "confirmed_count": merging.get_decisions(route_fixtures.term).count(),
    }


def build_api_facet_data(route_fixtures):
    return {"name": "Events", "shown": 2}


def build_form_facet_data(route_fixtures):
    return {"name": "Events", "max_suggestions": 2}


def build_branch_data(route_fixtures):
    return {
        "branch": route_fixtures.term.uri,
        "facet": Facet.objects.get(slug="place").pk,
        "confirmed_count": 1,
    }


def get_facet_slug(route_fixtures):
    return ["place"]


ROUTES = [
    Route("thesaurus-care", "archivist"),
    Route("thesaurus-care", "archivist", "post", data=build_upload_data, status=200, writes=False),
    Route("thesaurus-starter", "archivist", "post", data=build_starter_data),
    Route("thesaurus-draft", "archivist", "post", data=build_draft_data),
    Route("facet-add", "archivist", "post", data=build_form_facet_data),
    Route(
        "facet-edit",
        "archivist",
        "post",
        lambda route_fixtures: [route_fixtures.term.facet_id],
        build_form_facet_data,
    ),
    Route("facet-fill", "archivist", "post", data=build_branch_data),
    Route("term-add", "archivist"),
    Route("term-add", "archivist", "post", data=build_form_term_data),
    Route("term-edit", "archivist", args=get_term_args),
    Route("term-edit", "archivist", "post", get_term_args, build_form_term_data),
    Route("term-merge", "archivist", "post", get_term_args, build_merge_data),
    Route("term-merge-undo", "archivist", "post", create_merge),
    Route("nominations", "indexer"),
    Route("nominate", "indexer"),
    Route("nominate", "indexer", "post", data=build_form_term_data),
    Route("propose", "archivist", "post"),
    Route("approve", "archivist", args=create_nomination),
    Route("approve", "archivist", "post", create_nomination, build_form_term_data),
    Route("decline", "archivist", "post", create_nomination),
    Route("api:thesaurus-import", "archivist", "post", data=build_upload_data, multipart=True),
    Route("api:thesaurus-starter", "archivist", "post"),
    Route("api:thesaurus-draft", "archivist", "post", data=build_draft_data),
    Route("api:term-add", "archivist", "post", data=build_api_term_data),
    Route("api:term-edit", "archivist", args=get_term_args),
    Route("api:term-edit", "archivist", "patch", get_term_args, lambda route_fixtures: {"barred": True}),
    Route("api:term-merge", "archivist", "post", get_term_args, build_merge_data),
    Route("api:term-merges", "archivist"),
    Route(
        "api:term-merge-undo", "archivist", "post", lambda route_fixtures: create_merge(route_fixtures)[1:]
    ),
    Route("api:facets", ANONYMOUS),
    Route("api:facets", "archivist", "post", data=build_api_facet_data),
    Route("api:facet", ANONYMOUS, args=get_facet_slug),
    Route("api:facet", "archivist", "patch", get_facet_slug, lambda route_fixtures: {"shown": 3}),
    Route("api:facet-fill", "archivist", "post", get_facet_slug, build_branch_data),
    Route("api:nominations", "indexer"),
    Route("api:nominations", "indexer", "post", data=build_api_term_data),
    Route("api:propose", "archivist", "post"),
    Route("api:approve", "archivist", "post", create_nomination),
    Route("api:decline", "archivist", "post", create_nomination),
]
