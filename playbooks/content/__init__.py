"""A playbook itself: its bullets, sections, instruction, revisions, files and votes."""
