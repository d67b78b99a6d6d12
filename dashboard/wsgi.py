"""Django's WSGI application. `asgi` serves it behind `intake`, which receives the bodies."""

import gc
import logging
import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from dashboard.deployment.safety import require_safe
from dashboard.middleware import without_odd_charsets

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
# Only the web server pools. A command or a worker wants one connection, and its real error.
os.environ.setdefault("PLAYBOOK_DESK_POOL_SIZE", "8")

require_safe()
if not settings.PUBLIC_URL:  # then it answers to loopback names alone, where there is no TLS
    settings.SECURE_SSL_REDIRECT = False
    settings.SESSION_COOKIE_SECURE = settings.CSRF_COOKIE_SECURE = False
application = without_odd_charsets(get_wsgi_application())
logging.captureWarnings(True)
get_resolver().check()  # imports every view now, so that no visitor waits for it
gc.freeze()  # or a full collection would walk all those modules, and stall a request for 200 ms
