"""A released migration is never edited, so this supplies a name that 0003 still uses."""

from playbooks.domain import calls

vars(calls)["Part"] = calls.ModelRole
