"""The refusals that the product can explain. Each message is written for the person who asked."""


class DeskError(Exception):
    code = "error"


class Invalid(DeskError):
    """The input is wrong. `field` names the part of it, where one part is to blame."""

    code = "invalid"

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class InvalidOption(Invalid):
    """`fault` completes a sentence about the option, so a form can put it after the label."""

    def __init__(self, name: str, fault: str) -> None:
        super().__init__(f"The option {name} {fault}.", field=name)
        self.fault = fault


class TooLarge(Invalid):
    code = "too_large"


class Conflict(DeskError):
    """The request was sound, but what it was about has changed."""

    code = "conflict"


class Forbidden(DeskError):
    code = "forbidden"


class NotFound(DeskError):
    code = "not_found"


class OverBudget(DeskError):
    code = "over_budget"


class ModelUnavailable(DeskError):
    """A model could not be reached or used. This is never scored as a wrong answer."""

    code = "model_unavailable"
