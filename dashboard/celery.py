"""The Celery app that the workers run and the web server sends tasks through."""

import gc
import importlib
import os

from celery import Celery, signals
from loguru import logger

from dashboard.deployment.logs import configure_for_celery
from dashboard.deployment.watchdog import Watchdog

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
logger.disable("pgmq")  # it logs every poll

app = Celery("playbook_desk")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["playbooks"])
app.set_default()  # the current app is kept per thread, and the web server has many
app.steps["consumer"].add(Watchdog)
signals.setup_logging.connect(configure_for_celery)


def _prepare_worker(**_: object) -> None:
    from dashboard.deployment import stored_secrets  # which needs the apps to be loaded

    stored_secrets.require_readable()
    importlib.import_module("scipy.special")  # so that no first job waits for it
    gc.freeze()  # or each full collection, and the exit, would walk every imported module


signals.worker_init.connect(_prepare_worker)
