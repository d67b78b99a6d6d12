"""Why a call did not get through, in words for the person who set it up."""

import re

_CODES = re.compile(r"\[(?:Errno -?\d+|SSL[^\]]*)\] ?| \(_ssl\.c:\d+\)")
_REFUSED = "nothing listens at that address. Check its host and port, and that the server runs"


def cause_of(error: BaseException) -> str:
    """The end of a sentence, without its full stop and without the system's codes."""
    if _was_refused(error):
        return _REFUSED
    return _CODES.sub("", str(error)).strip().rstrip(".") or "the connection was closed"


def _was_refused(error: BaseException | None) -> bool:
    if error is None:
        return False
    if isinstance(error, BaseExceptionGroup):  # one for each of the host's addresses
        return all(map(_was_refused, error.exceptions))
    cause = error.__cause__ or error.__context__
    return isinstance(error, ConnectionRefusedError) or _was_refused(cause)
