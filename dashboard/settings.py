"""Settings, from the environment. docs/deploying.md lists the variables."""

import os
from collections.abc import Iterable
from dataclasses import fields
from importlib.metadata import distribution
from importlib.resources import files
from ipaddress import ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import global_settings

from dashboard import broker
from dashboard.database.url import database_settings
from dashboard.deployment import environment, logs
from dashboard.deployment.environment import parsed
from dashboard.deployment.safety import is_loopback
from dashboard.home import Home, HomeKeys
from playbooks.domain import capacity, sign_on
from playbooks.domain.limits import Limits


def _setting(name: str, default: str = "") -> str:
    return os.environ.get(f"PLAYBOOK_DESK_{name}") or default


def _switch(name: str) -> bool:
    return _setting(name).lower() in ("1", "true", "yes", "on")


def _list(name: str, default: str = "") -> list[str]:
    return [item.strip() for item in _setting(name, default).split(",") if item.strip()]


BASE_DIR = Path(__file__).resolve().parent.parent
# The wheel carries the repository's templates/ and static/ inside the package.
_PACKAGED = BASE_DIR / "dashboard" / "assets"
ASSETS = _PACKAGED if _PACKAGED.is_dir() else BASE_DIR
HOME = Home.from_environment()

DEBUG = _switch("DEBUG")
SECRET_KEY = _setting("SECRET_KEY") or HOME.secret("secret_key")
SECRET_KEY_IS_IN_HOME = not _setting("SECRET_KEY")
_keys = [parsed("ENCRYPTION_KEYS", key, environment.fernet_key) for key in _list("ENCRYPTION_KEYS")]
ENCRYPTION_KEYS: Iterable[str] = _keys or HomeKeys(HOME)
KEYS_ARE_IN_HOME = not _keys
PUBLIC_URL = parsed("PUBLIC_URL", _setting("PUBLIC_URL"), environment.origin)
_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = _list("ALLOWED_HOSTS", "127.0.0.1,localhost")
if _public.hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
IS_PUBLIC = not all(map(is_loopback, ALLOWED_HOSTS))

# HTTPS is assumed until the address says otherwise, as it does under `start`.
_https = _public.scheme != "http"
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _https
SECURE_SSL_HOST = _public.netloc or None
SECURE_HSTS_SECONDS = environment.number("HSTS_SECONDS", 365 * 24 * 3600) if _https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = True
SILENCED_SYSTEM_CHECKS = ["security.W021"]  # HSTS preloading is for a domain's owner to ask for
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
TRUSTED_PROXIES = [parsed("TRUSTED_PROXIES", net, ip_network) for net in _list("TRUSTED_PROXIES")]
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")  # dropped if anyone else sends it
PROMETHEUS_TOKEN = _setting("PROMETHEUS_TOKEN")

SIGN_ON = None
if _setting("OIDC_ISSUER"):
    SIGN_ON = sign_on.SignOnProvider(
        issuer=parsed("OIDC_ISSUER", _setting("OIDC_ISSUER"), environment.issuer),
        client_id=parsed("OIDC_CLIENT_ID", _setting("OIDC_CLIENT_ID"), environment.required),
        client_secret=_setting("OIDC_CLIENT_SECRET"),
        name=_setting("OIDC_NAME", sign_on.SignOnProvider.name),
        scopes=_setting("OIDC_SCOPES", sign_on.SignOnProvider.scopes),
        groups_claim=_setting("OIDC_GROUPS_CLAIM", sign_on.SignOnProvider.groups_claim),
        rules=tuple(
            parsed("OIDC_ROLES", rule, sign_on.MembershipRule.parse) for rule in _list("OIDC_ROLES")
        ),
    )

LIMITS = Limits(
    **{f.name: int(_setting(f"MAX_{f.name.upper()}", str(f.default))) for f in fields(Limits)}
)
# Django has one limit for all routes. `dashboard.middleware` holds each request to its own.
DATA_UPLOAD_MAX_MEMORY_SIZE = max(LIMITS.json_body_bytes, LIMITS.batch_bytes)
FILE_UPLOAD_HANDLERS = ["dashboard.middleware.FormSizeLimit", *global_settings.FILE_UPLOAD_HANDLERS]
DATA_UPLOAD_MAX_NUMBER_FIELDS = LIMITS.proposal_ops + 1000  # a whole proposal can be selected

ALLOW_PRIVATE_URLS = _switch("ALLOW_PRIVATE_URLS")
OPENAI_API_KEY = os.environ.get("OPENAI_API_KEY", "")
OPENAI_BASE_URL = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
MODEL_RETRIES = int(_setting("MODEL_RETRIES", "10"))
CALL_DAYS = int(_setting("CALL_DAYS", "30"))
# The team's own metrics, as NAME=package.module.function. Only the operator can name code to run.
METRICS = dict(item.replace(" ", "").partition("=")[::2] for item in _list("METRICS"))
EMBEDDING_MODEL = _setting("EMBEDDING_MODEL", "Xenova/all-MiniLM-L6-v2")
EMBEDDING_THREADS = int(_setting("EMBEDDING_THREADS", "0")) or None
RECENCY_FLOOR = float(_setting("RECENCY_FLOOR", "0.5"))
if not 0 <= RECENCY_FLOOR <= 1:
    raise SystemExit("PLAYBOOK_DESK_RECENCY_FLOOR must be from 0 to 1.")
INDEX_MB = int(_setting("INDEX_MB", "512"))
RUN_DAYS = int(_setting("RUN_DAYS", "30"))
MODEL_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "playbook-desk"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.forms",
    "dashboard.apps.StaticConfig",
    "django_htmx",
    "pgtrigger",
    "playbooks",
    "dashboard.apps.DashboardConfig",
]
MIDDLEWARE = [
    "dashboard.deployment.probes.answer_probes",
    "dashboard.deployment.proxies.trust_proxies",
    "dashboard.deployment.traffic.record_requests",
    "dashboard.deployment.content_policy.add_content_policy",
    "django.middleware.security.SecurityMiddleware",
    "dashboard.render_cache.repeat_renders",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "dashboard.middleware.refuse_unreadable_requests",
    "dashboard.middleware.explain_wrong_api_methods",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "dashboard.urls"
WSGI_APPLICATION = "dashboard.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "dashboard.templatetags.desk",
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dashboard.auth.access.template_context",
                "dashboard.views.sign_on.template_context",
            ],
        },
    }
]
FORM_RENDERER = "dashboard.forms.base.Renderer"

_url = os.environ.get("DATABASE_URL")
_database: dict[str, Any] = database_settings(_url) if _url else HOME.database_settings()
_database["ENGINE"] = "dashboard.database"
_database["CONN_HEALTH_CHECKS"] = True
_database.setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
if _pool_size := environment.number("POOL_SIZE", 0):
    _pool = {"min_size": 1, "max_size": _pool_size, "timeout": 10}
    _database["OPTIONS"]["pool"] = _pool
DATABASES = {"default": _database}
DATABASE_IS_IN_HOME = not _url

AUTH_USER_MODEL = "playbooks.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
    {
        "NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator",
        "OPTIONS": {"max_similarity": 0.9},  # the name itself, but not a phrase that holds it
    },
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "index"
LOGOUT_REDIRECT_URL = "login"
# Cookies ignore the port, so Django's own names would clash with other apps on 127.0.0.1.
SESSION_COOKIE_NAME = "desk_session"
CSRF_COOKIE_NAME = "desk_csrf"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

TIME_ZONE = "UTC"
USE_I18N = False

STATIC_URL = "/static/"
STATIC_ROOT = HOME.path / "static"
STATICFILES_DIRS = [
    ASSETS / "static",
    ("plotly", str(files("plotly") / "package_data")),
    ("ninja", str(distribution("django-ninja").locate_file("ninja/static/ninja"))),
]
STORAGES = {"staticfiles": {"BACKEND": "whitenoise.storage.CompressedManifestStaticFilesStorage"}}

WORKER_CONCURRENCY = environment.number("WORKER_CONCURRENCY", capacity.SHARED_JOBS)
CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL") or broker.OWN_DATABASE
CELERY_BROKER_USE_SSL = broker.tls_options(CELERY_BROKER_URL)
if CELERY_BROKER_URL == broker.OWN_DATABASE:
    CELERY_BROKER_TRANSPORT_OPTIONS = broker.transport_options(_database)
elif CELERY_BROKER_URL.startswith(("redis://", "rediss://")):
    CELERY_BROKER_TRANSPORT_OPTIONS = broker.REDIS_OPTIONS
    CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1}  # the sweeper sends it again
# A late acknowledgement would run any task twice that outlives the visibility timeout.
# The sweeper revives the jobs that an early one can lose.
CELERY_TASK_ACKS_LATE = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False  # it leaves a queue behind for each worker name
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_DEFAULT_QUEUE = "short"
CELERY_TASK_ROUTES = {task: {"queue": "long"} for task in ("playbooks.job_run", "playbooks.embed")}
CELERY_BEAT_SCHEDULE = {
    "sweep": {"task": "playbooks.sweep", "schedule": 5, "options": {"expires": 5}}
}

LOGGING = logs.configuration(
    parsed("LOG_FORMAT", _setting("LOG_FORMAT", "text"), environment.one_of(logs.FORMATS)),
    parsed("LOG_LEVEL", _setting("LOG_LEVEL", "warning"), environment.one_of(logs.LEVELS)),
    secrets=[
        *(SECRET_KEY, *_keys, OPENAI_API_KEY, PROMETHEUS_TOKEN),
        *(_setting("OIDC_CLIENT_SECRET"), _database.get("PASSWORD") or ""),
    ],
)
