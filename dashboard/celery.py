import os

from celery import Celery
from loguru import logger

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
logger.disable("pgmq")  # it logs every poll

app = Celery("playbook_desk")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["playbooks"])
app.set_default()  # the current app is kept per thread, and the web server has many
