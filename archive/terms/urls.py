"""Page routes for browsing and managing the thesaurus."""

from django.urls import path

from archive.terms.services import drafts, imports
from archive.terms.views import browsing, management, nominations

urlpatterns = [
    path("thesaurus/", browsing.browse_thesaurus, name="thesaurus"),
    path("terms/<int:pk>/", browsing.term_detail, name="term"),
    path("care/", management.manage_thesaurus, name="thesaurus-care"),
    path(
        "care/starter/",
        management.import_generated_terms,
        {"load_thesaurus": imports.load_starter_thesaurus},
        name="thesaurus-starter",
    ),
    path(
        "care/draft/",
        management.import_generated_terms,
        {"load_thesaurus": drafts.build_draft_thesaurus},
        name="thesaurus-draft",
    ),
    path("care/facets/", management.save_facet, name="facet-add"),
    path("care/facets/<int:pk>/", management.save_facet, name="facet-edit"),
    path("care/facets/fill/", management.move_terms_to_facet, name="facet-fill"),
    path("care/terms/", management.add_term, name="term-add"),
    path("care/terms/<int:pk>/", management.edit_term, name="term-edit"),
    path("care/terms/<int:pk>/merge/", management.merge_term, name="term-merge"),
    path("care/terms/<int:pk>/merges/<int:merge_id>/undo/", management.undo_merge, name="term-merge-undo"),
    path("nominations/", nominations.nomination_list, name="nominations"),
    path("nominations/new/", nominations.create_nomination, name="nominate"),
    path("nominations/propose/", nominations.start_proposal_job, name="propose"),
    path("nominations/<int:pk>/approve/", nominations.approve_nomination, name="approve"),
    path("nominations/<int:pk>/decline/", nominations.decline_nomination, name="decline"),
]
