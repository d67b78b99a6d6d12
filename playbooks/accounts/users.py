"""Making an account, and the rules for its name and password."""

import regex
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from playbooks.db import key_lock
from playbooks.domain.errors import Conflict, Invalid
from playbooks.models import User

_LOOKALIKE_SCRIPTS = (r"\p{Latin}", r"\p{Cyrillic}", r"\p{Greek}")


@transaction.atomic
def user_create(username: str, password: str) -> User:
    user = User(username=username)
    user.set_password(password)
    lock_usernames()
    try:
        user.full_clean()
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field="username") from error
    if user.username.casefold() in taken_usernames():
        raise Conflict(f"A user with the name “{username}” already exists, in other capitals.")
    if sum(bool(regex.search(script, user.username)) for script in _LOOKALIKE_SCRIPTS) > 1:
        raise Invalid(
            "A name cannot mix Latin, Cyrillic and Greek letters, which look alike.",
            field="username",
        )
    check_new_password(user, password)
    user.save()
    return user


def check_new_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field="password") from error


def lock_usernames() -> None:
    """Take turns at making accounts, until the transaction ends.

    No constraint keeps "Admin" from joining "admin", since an older database may hold both.
    """
    key_lock("usernames")


def taken_usernames() -> set[str]:
    """Return all usernames, case-folded here since some Postgres locales fold only ASCII."""
    return {name.casefold() for name in User.objects.values_list("username", flat=True)}
