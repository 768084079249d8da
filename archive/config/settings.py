"""Django settings, read from the environment. docs/running.md lists the variables."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from archive.config import data_directory

django_stubs_ext.monkeypatch()
env = environ.Env()

HOME = data_directory.create_data_directory()
PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
# Templates and static files are inside the package in a wheel, and beside it in a checkout.
ASSET_DIRECTORY = (
    PACKAGE_DIRECTORY if (PACKAGE_DIRECTORY / "templates").is_dir() else PACKAGE_DIRECTORY.parent
)

DEBUG = env.bool("EARMARK_DEBUG", default=False)
SECRET_KEY = env.str("EARMARK_SECRET_KEY", default="") or data_directory.load_secret_key(HOME)

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "csp",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "archive.config",
    "archive.imports",
    "archive.exports",
    "archive.news",
    "archive.terms",
    "archive.search",
    "archive.indexing",
    "archive.recordings",
    "archive.thesaurus",
    "archive.jobs",
    "archive.accounts",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "archive.accounts.middleware.public_preview_middleware",
    "archive.config.admission.AdmissionMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "archive.config.middleware.privacy_headers_middleware",
    "archive.accounts.middleware.session_expiry_middleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "archive.config.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSET_DIRECTORY / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "archive.config.context_processors.get_site_context",
            ]
        },
    }
]
FORM_RENDERER = "archive.core.forms.FormRenderer"
LANGUAGE_CODE = env.str("EARMARK_LANGUAGE", default="en").lower()  # Chooses among a term's labels.
USE_I18N = False
TIME_ZONE = env.str("EARMARK_TIME_ZONE", default="UTC")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}

# Database and files

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
SQLITE_FILE = HOME / "archive.sqlite3"
database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": SQLITE_FILE}
if url := env.str("DATABASE_URL", default=""):
    database = env.db_url_config(url)
if database.get("ENGINE") == "django.db.backends.sqlite3":
    database["OPTIONS"] = {
        # A deferred transaction that reads and then writes fails at once if another has written.
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
    }
elif database.get("ENGINE") != "django.db.backends.postgresql":
    raise ImproperlyConfigured("DATABASE_URL must begin with postgres:// or sqlite://.")
# Connections are not persistent: the web server has more threads than PostgreSQL allows connections.
DATABASES = {"default": database | {"CONN_MAX_AGE": 0}}

MEDIA_ROOT = HOME / "files"
STORAGES = {
    "default": {
        "BACKEND": env.str("EARMARK_STORAGE", default="django.core.files.storage.FileSystemStorage"),
        "OPTIONS": env.json("EARMARK_STORAGE_OPTIONS", default={}),
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
SCRATCH = FILE_UPLOAD_TEMP_DIR = HOME / "scratch"
SCRATCH.mkdir(exist_ok=True)
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "archive.core.uploads.DiskUploadHandler",
]
DATA_UPLOAD_MAX_NUMBER_FILES = 5_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
MAX_UPLOAD_BYTES = 20 * 2**30

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSET_DIRECTORY / "static"]
WHITENOISE_USE_FINDERS = True  # Makes `collectstatic` unnecessary.

# Authentication

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = 0.25  # Hours.
# Readers can share an IP address, so a lockout applies to the username and address together.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "429.html"

# The public URL, and the security settings derived from it

PUBLIC_URL = env.str("EARMARK_URL", default="").rstrip("/")
public_url_parts = urlsplit(PUBLIC_URL)
if PUBLIC_URL and (
    public_url_parts.scheme not in ("http", "https") or not public_url_parts.hostname or public_url_parts.path
):
    raise ImproperlyConfigured("EARMARK_URL must be like https://archive.example.org, without a path.")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [public_url_parts.hostname])]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
HTTPS = public_url_parts.scheme == "https"
TRUSTED_PROXY = env.str("EARMARK_PROXY", default="127.0.0.1" if HTTPS else "")
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = HTTPS
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = HTTPS
SECURE_HSTS_SECONDS = 365 * 86_400 if HTTPS else 0
SECURE_REDIRECT_EXEMPT = [r"^health/$"]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "media-src": [SELF, "https:", "http:"],  # Media can be hosted on other servers.
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "archive.accounts.permissions.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["archive.accounts.permissions.IsAdmin"],  # Views override it.
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "PAGE_SIZE": 50,
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.ScopedRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {
        "search": env.str("EARMARK_SEARCH_RATE", default="6000/minute"),
        "suggest": env.str("EARMARK_SUGGEST_RATE", default="3000/minute"),
    },
    "DEFAULT_METADATA_CLASS": None,  # The schema describes every route; OPTIONS need not.
    "NUM_PROXIES": 0,  # The web server has already put the client's address in REMOTE_ADDR.
    "EXCEPTION_HANDLER": "archive.config.exception_handlers.handle_api_exception",
    "UNICODE_JSON": False,  # An error may echo a lone surrogate, which UTF-8 cannot encode.
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Earmark",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": ["archive.config.exception_handlers.add_error_responses"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

# Jobs

JOB_KINDS = {
    "label": "archive.indexing.tasks.LABEL",
    "train": "archive.indexing.tasks.TRAIN",
    "segment": "archive.recordings.tasks.SEGMENT",
    "detect": "archive.news.tasks.DETECT",
    "track": "archive.news.tasks.TRACK",
    "reindex": "archive.search.tasks.REINDEX",
    "import": "archive.imports.tasks.IMPORT",
    "transcribe": "archive.imports.tasks.TRANSCRIBE",
    "align": "archive.imports.tasks.ALIGN",
    "match": "archive.imports.tasks.MATCH",
    "measure": "archive.indexing.tasks.MEASURE",
    "propose": "archive.terms.tasks.PROPOSE",
    "release": "archive.terms.tasks.RELEASE",
    "purge": "archive.config.purging.PURGE",
}
SPEECH_MODEL = env.str("EARMARK_SPEECH_MODEL", default="small")  # A Whisper model's name or directory.
JOB_LEASE_SECONDS = env.float("EARMARK_LEASE_SECONDS", default=30)

CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", default="") or "filesystem://localhost"
if CELERY_BROKER_URL == "filesystem://localhost":
    (HOME / "broker").mkdir(exist_ok=True)
    CELERY_BROKER_TRANSPORT = "archive.jobs.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(HOME / "broker"),
        "data_folder_out": str(HOME / "broker"),
        "control_folder": str(HOME / "broker-control"),
        "polling_interval": 0.2,
    }
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
