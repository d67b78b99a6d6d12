import gc
import importlib
import os

from celery import Celery, signals
from loguru import logger

from dashboard.deployment.logs import configure_for_celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
logger.disable("pgmq")  # it logs every poll

app = Celery("playbook_desk")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["playbooks"])
app.set_default()  # the current app is kept per thread, and the web server has many
signals.setup_logging.connect(configure_for_celery)


def _warm_up(**_: object) -> None:
    importlib.import_module("scipy.special")  # so that no first job waits for it
    gc.freeze()  # or each full collection, and the exit, would walk every imported module


signals.worker_init.connect(_warm_up)
