"""Playbook files, ours and other tools': from bytes to documents and back."""

from playbooks.formats.playbook_files.reading import read_playbooks
from playbooks.formats.playbook_files.writing import EXPORT_NOTES, ExportedFile, write_playbook

__all__ = ["EXPORT_NOTES", "ExportedFile", "read_playbooks", "write_playbook"]
