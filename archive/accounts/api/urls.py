"""API routes of tokens and the audit log."""

from django.urls import path

from archive.accounts.api import views

urlpatterns = [
    path("tokens/", views.TokenList.as_view(), name="tokens"),
    path("tokens/<int:pk>/", views.TokenDetail.as_view(), name="token"),
    path("access-log/", views.AuditLogList.as_view(), name="access-log"),
]
