"""API routes of recordings, collections and restrictions."""

from django.urls import path

from archive.recordings.api import views

urlpatterns = [
    path("recordings/change/", views.BulkChangeCreate.as_view(), name="recordings-change"),
    path("bulk-changes/", views.BulkChangeList.as_view(), name="bulk-changes"),
    path("bulk-changes/<int:pk>/", views.BulkChangeDetail.as_view(), name="bulk-change"),
    path("bulk-changes/<int:pk>/undo/", views.BulkChangeUndo.as_view(), name="bulk-change-undo"),
    path("recordings/<int:pk>/restrictions/", views.RestrictionList.as_view(), name="restrictions"),
    path("restrictions/<int:pk>/", views.RestrictionDetail.as_view(), name="restriction"),
    path("collections/", views.CollectionList.as_view(), name="collections"),
    path("collections/<int:pk>/", views.CollectionDetail.as_view(), name="collection"),
    path("name-restrictions/", views.NameRestrictionList.as_view(), name="name-restrictions"),
    path("name-restrictions/preview/", views.NameRestrictionPreview.as_view(), name="name-preview"),
    path("name-restrictions/<int:pk>/", views.NameRestrictionDetail.as_view(), name="name-restriction"),
    path("name-restrictions/<int:pk>/matches/", views.NameMatchList.as_view(), name="name-matches"),
    path("name-restrictions/<int:pk>/exceptions/", views.NameExceptionList.as_view(), name="name-exceptions"),
    path("name-exceptions/<int:pk>/", views.NameExceptionDetail.as_view(), name="name-exception"),
]
