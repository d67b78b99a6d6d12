"""An app whose tool fails, and a scripted teacher that learns from it."""

import json

from playbooks.domain.jobs import JobStatus
from playbooks.domain.runs import RunReport
from playbooks.jobs.runner import job_run
from playbooks.models import Job
from playbooks.traffic.runs import run_record

LESSON = "Strip the leading # from an order number before calling lookup_order."


def adding(*texts):
    return [{"type": "ADD", "section": "orders", "content": text} for text in texts]


def teaching(operations=None, tags=()):
    """A script for the model server, whose curator always answers with these ops."""

    def script(request):
        if request.system.startswith("You curate"):
            return json.dumps({"operations": adding(LESSON) if operations is None else operations})
        return json.dumps({"error": "It failed.", "key_insight": LESSON, "bullet_tags": tags})

    return script


def signal(order=1, tool="lookup_order"):
    return {"kind": "tool_error", "tool": tool, "message": f"No order #{order} at 09:{order % 60}"}


def fail(desk, *signals, **said):
    report = RunReport(signals=signals or [signal()], **{"input": "Where is my order?", **said})
    return run_record(actor=desk.operator, playbook=desk.playbook, report=report)[0]


def work():
    """Do the worker's part here."""
    for job in Job.objects.filter(status=JobStatus.QUEUED).order_by("pk"):
        job_run(job.pk)
