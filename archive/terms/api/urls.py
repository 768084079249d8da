"""API routes of terms, facets and nominations."""

from django.urls import path

from archive.terms.api import views

urlpatterns = [
    path("terms/", views.TermList.as_view(), name="terms"),
    path("terms/<int:pk>/", views.TermDetail.as_view(), name="term"),
    path("thesaurus/import/", views.import_file, name="thesaurus-import"),
    path("thesaurus/starter/", views.import_starter, name="thesaurus-starter"),
    path("thesaurus/draft/", views.import_draft, name="thesaurus-draft"),
    path("thesaurus/terms/", views.TermCreate.as_view(), name="term-add"),
    path("thesaurus/terms/<int:pk>/", views.TermUpdate.as_view(), name="term-edit"),
    path("thesaurus/terms/<int:pk>/merge/", views.merge_term, name="term-merge"),
    path("thesaurus/merges/", views.TermMergeList.as_view(), name="term-merges"),
    path("thesaurus/merges/<int:pk>/undo/", views.undo_merge, name="term-merge-undo"),
    path("facets/", views.FacetList.as_view(), name="facets"),
    path("facets/<slug:slug>/", views.FacetDetail.as_view(), name="facet"),
    path("facets/<slug:slug>/terms/", views.move_terms_to_facet, name="facet-fill"),
    path("nominations/", views.NominationList.as_view(), name="nominations"),
    path("nominations/propose/", views.start_proposal_job, name="propose"),
    path("nominations/<int:pk>/approve/", views.approve_nomination, name="approve"),
    path("nominations/<int:pk>/decline/", views.decline_nomination, name="decline"),
]
