"""Page routes of recordings, collections, media and restrictions."""

from django.urls import path

from archive.recordings.views import media, recordings, restrictions

urlpatterns = [
    path("recordings/", recordings.list_recordings, name="recordings"),
    path("recordings/change/", recordings.change_recordings, name="recordings-change"),
    path("bulk-changes/", recordings.list_bulk_changes, name="bulk-changes"),
    path("bulk-changes/<int:pk>/undo/", recordings.undo_bulk_change, name="bulk-change-undo"),
    path("recordings/<int:pk>/edit/", recordings.edit_description, name="recording-edit"),
    path("recordings/<int:pk>/access/", recordings.edit_access, name="recording-access"),
    path("recordings/<int:pk>/restrict/", restrictions.create_restriction, name="restrict"),
    path("restrictions/<int:pk>/lift/", restrictions.remove_restriction, name="lift"),
    path("collections/new/", recordings.edit_collection, name="collection-new"),
    path("collections/<int:pk>/", recordings.edit_collection, name="collection-edit"),
    path("media/<int:pk>/", media.serve_media, name="media"),
    path("name-restrictions/", restrictions.list_name_restrictions, name="name-restrictions"),
    path("name-restrictions/<int:pk>/", restrictions.show_name_restriction, name="name-restriction"),
    path(
        "name-restrictions/<int:pk>/delete/",
        restrictions.delete_name_restriction,
        name="name-restriction-delete",
    ),
    path(
        "name-restrictions/<int:pk>/exceptions/", restrictions.create_name_exception, name="name-exceptions"
    ),
    path(
        "name-exceptions/<int:pk>/delete/", restrictions.delete_name_exception, name="name-exception-delete"
    ),
]
