"""API routes of search and saved items."""

from django.urls import path

from archive.search.api import views

urlpatterns = [
    path("search/", views.SearchView.as_view(), name="search"),
    path("search/export/", views.SearchExportView.as_view(), name="search-export"),
    path("saved/searches/", views.SavedSearchListView.as_view(), name="saved-searches"),
    path("saved/searches/<int:pk>/", views.SavedSearchDetailView.as_view(), name="saved-search"),
    path("saved/passages/", views.SavedPassageListView.as_view(), name="saved-passages"),
    path("saved/passages/export/", views.SavedPassageExportView.as_view(), name="saved-export"),
    path("saved/passages/<int:pk>/", views.SavedPassageDetailView.as_view(), name="saved-passage"),
    path("saved/lists/delete/", views.SavedListDeleteView.as_view(), name="saved-list-delete"),
]
