"""Who may do what."""

from dataclasses import dataclass
from enum import StrEnum

from playbooks.domain.errors import Forbidden, NotFound


class Role(StrEnum):
    LABELER = "labeler"
    VIEWER = "viewer"
    EDITOR = "editor"
    REVIEWER = "reviewer"
    ADMIN = "admin"
    APP = "app"


_READERS = (Role.VIEWER, Role.EDITOR, Role.REVIEWER, Role.ADMIN)
MEMBER_ROLES = (Role.LABELER, *_READERS)
TOKEN_ROLES = (Role.APP, *_READERS)


class Ability(StrEnum):
    ENTER = "enter"
    LABEL = "label"
    SERVE = "serve"
    READ = "read"
    PROPOSE = "propose"
    EDIT = "edit"
    REVIEW = "review"
    ADMINISTER = "administer"


_HOLDERS = {
    Ability.ENTER: MEMBER_ROLES,
    Ability.LABEL: (Role.EDITOR, Role.REVIEWER, Role.ADMIN, Role.LABELER),
    Ability.SERVE: (*_READERS, Role.APP),
    Ability.READ: _READERS,
    Ability.PROPOSE: (Role.EDITOR, Role.REVIEWER, Role.ADMIN, Role.APP),
    Ability.EDIT: (Role.EDITOR, Role.REVIEWER, Role.ADMIN),
    Ability.REVIEW: (Role.REVIEWER, Role.ADMIN),
    Ability.ADMINISTER: (Role.ADMIN,),
}


@dataclass(frozen=True)
class Actor:
    """A member, a token, a job or the operator, acting within one team.

    `key` is unique and permanent (`user:7`); `name` is what people read.
    """

    team_id: int
    role: Role
    key: str
    name: str

    @classmethod
    def operator(cls, team_id: int) -> "Actor":
        """Whoever runs a management command. They hold the database, so they hold every ability."""
        return cls(team_id, Role.ADMIN, "operator", "command line")

    def can(self, ability: Ability) -> bool:
        return self.role in _HOLDERS[ability]

    def require(self, ability: Ability, team_id: int | None = None) -> None:
        """Refuse a lesser role, and treat what belongs to another team as absent."""
        if team_id is not None and team_id != self.team_id:
            raise NotFound("There is no such item in this team.")
        if not self.can(ability):
            least = _HOLDERS[ability][0]
            raise Forbidden(f"This takes at least the {least} role; yours is {self.role}.")
