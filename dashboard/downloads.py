"""Files to save, for the page and the API alike."""

from django.http import HttpResponse, JsonResponse
from django.utils.http import content_disposition_header

from playbooks.content.exports import playbook_export
from playbooks.domain.roles import Actor
from playbooks.jobs.selectors.reports import job_report
from playbooks.models import Job, Playbook


def playbook_download(actor: Actor, playbook: Playbook, name: str) -> HttpResponse:
    file = playbook_export(actor=actor, playbook=playbook, name=name)
    file_name = f"{playbook.slug}.{file.extension}"
    headers = {"Content-Disposition": content_disposition_header(True, file_name)}
    return HttpResponse(file.data, content_type=file.content_type, headers=headers)


def report_download(job: Job) -> HttpResponse:
    name = f"{job.playbook.slug}-job-{job.pk}.json"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    style = {"indent": 2, "ensure_ascii": False}
    return JsonResponse(job_report(job), json_dumps_params=style, headers=headers)
