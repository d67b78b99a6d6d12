"""The roles that a model can play, and the ways in which it can answer without an answer."""

from enum import StrEnum


class ModelRole(StrEnum):
    STUDENT = "student"
    TEACHER = "teacher"
    JUDGE = "judge"


class Fault(StrEnum):
    CUT_OFF = "cut_off"
    NO_ANSWER = "no_answer"
    TOO_LONG = "too_long"
    REFUSED = "refused"
    RAISED = "raised"
    BLANK = "blank"
    REJECTED = "rejected"

    @property
    def described(self) -> str:
        return {
            Fault.CUT_OFF: "The reply was cut off at the token limit.",
            Fault.NO_ANSWER: "The model ran out of tokens before it gave any answer.",
            Fault.TOO_LONG: "The prompt does not fit the model's context window.",
            Fault.REFUSED: "The model refused to answer.",
            Fault.RAISED: "The function raised an exception.",
            Fault.BLANK: "The answer was blank: it held no text.",
            Fault.REJECTED: "The server answered this input with an error.",
        }[self]

    @property
    def remedy(self) -> str:
        """What to change, for a fault that a setting causes. Such a reply is never reused."""
        return {
            Fault.NO_ANSWER: "Raise the connection's limit on a reply's tokens, or its server's.",
            Fault.TOO_LONG: "Serve the top k bullets within a token budget, or use a model with a "
            "larger window.",
            Fault.BLANK: "If it keeps happening, check the model's server and its content filter.",
            Fault.REJECTED: "Each call gives the server's cause.",
        }.get(self, "")
