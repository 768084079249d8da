"""Page routes of search and saved items."""

from django.urls import path

from archive.search import views

urlpatterns = [
    path("search/", views.show_search_page, name="search"),
    path("search/export/", views.export_results, name="search-export"),
    path("saved/", views.show_saved_items, name="saved"),
    path("saved/export/", views.export_saved_passages, name="saved-export"),
    path("saved/searches/", views.save_search, name="save-search"),
    path("saved/searches/<int:pk>/forget/", views.delete_saved_search, name="forget-search"),
    path("saved/passages/<int:pk>/", views.update_saved_passage, name="saved-passage"),
    path("saved/lists/delete/", views.delete_list, name="saved-list-delete"),
    path("segments/<int:pk>/save/", views.save_segment, name="save-segment"),
]
