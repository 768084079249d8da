"""The root URL configuration: every app's pages, and its API under /api/v1/."""

from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path
from django.views.decorators.cache import cache_page
from drf_spectacular.views import SpectacularAPIView

from archive.config import views

APPS = [
    "imports",
    "exports",
    "news",
    "terms",
    "search",
    "recording_pages",
    "indexing",
    "recordings",
    "jobs",
    "accounts",
]

admin.site.site_header = admin.site.site_title = "Earmark administration"

api_patterns: list[URLPattern | URLResolver] = [
    path("schema/", cache_page(3600)(SpectacularAPIView.as_view()), name="schema"),
    path("docs/", views.api_docs, name="docs"),
    *(path("", include(f"archive.{app}.api.urls")) for app in APPS),
]
urlpatterns = [
    path("", views.show_home, name="home"),
    path("health/", views.check_health, name="health"),
    path("admin/", admin.site.urls),
    path("api/v1/", include((api_patterns, "api"))),
    *(path("", include(f"archive.{app}.urls")) for app in APPS),
]
