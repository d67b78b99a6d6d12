"""A playbook as a file to save, for the page and the API alike."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from playbooks.domain.documents import Format
from playbooks.domain.errors import Invalid
from playbooks.formats.playbook_files import EXPORT_NOTES, write_playbook
from playbooks.models import Playbook
from playbooks.selectors.documents import document_of


def playbook_download(playbook: Playbook, name: str) -> HttpResponse:
    if name not in EXPORT_NOTES:
        raise Invalid(f"There is no format “{name}”. Choose from: {', '.join(EXPORT_NOTES)}.")
    file = write_playbook(document_of(playbook), Format(name))
    file_name = f"{playbook.slug}.{file.extension.lstrip('.')}"
    headers = {"Content-Disposition": content_disposition_header(True, file_name)}
    return HttpResponse(file.data, content_type=file.content_type, headers=headers)
