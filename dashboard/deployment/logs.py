"""Log lines: text for a person's terminal, or JSON that is fit to leave the machine.

An exception's message often quotes what it failed on, such as a row, a prompt or a model's reply.
So JSON lines hold an exception's type and stack, and its message only if a server is to blame.
"""

import json
import logging
import logging.config
import re
import traceback
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from django.conf import settings

FORMATS = ("text", "json")
LEVELS = ("debug", "info", "warning", "error")
HIDDEN = "[hidden]"
SHORTEST_SECRET = 8  # hiding a shorter one, such as "desk", would garble every line

_SECRET_PARTS = (
    re.compile(r"(/(?:join|login|password)/)(?!<|sso/)[^\s'\"]+"),  # links that let someone in
    re.compile(r"(/[^\s?/]*\?)[^\s'\"]+"),  # queries: searches, and the sign-on code
    re.compile(r"(://)[^\s/]+(?=@)"),
    re.compile(r"\b(Bearer |password=|pbd_|whsec_|sk-)[^\s'\"]+"),
)
_OUTAGES = {"OSError", "OperationalError", "ConnectionError", "TimeoutError"}


def configuration(form: str, level: str, secrets: Sequence[str]) -> dict[str, Any]:
    """Return the logging settings. `level` is ours alone: libraries would log whole requests."""
    formatters = {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {"()": lambda: JsonFormatter(secrets)},
    }
    ours = {"level": level.upper()}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": formatters,
        "handlers": {"console": {"class": "logging.StreamHandler", "formatter": form}},
        "root": {"handlers": ["console"], "level": "WARNING"},
        "loggers": {
            "django": {"level": "WARNING"},
            "django.request": {"level": "ERROR"},
            "gunicorn.error": {"handlers": ["console"], "propagate": False, **ours},
            **dict.fromkeys(("dashboard", "playbooks", "celery.apps.worker"), ours),
        },
    }


def configure_for_celery(**kwargs: Any) -> None:
    """Apply our logging settings, which Celery would otherwise replace with its own."""
    logging.config.dictConfig(settings.LOGGING)
    logging.captureWarnings(True)


class JsonFormatter(logging.Formatter):
    def __init__(self, secrets: Sequence[str]) -> None:
        super().__init__()
        self._secrets = [secret for secret in secrets if len(secret) >= SHORTEST_SECRET]

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": self._scrubbed(_message(record)),
            **getattr(record, "fields", {}),
        }
        if request_id := getattr(getattr(record, "request", None), "id", None):
            line["request_id"] = request_id
        if record.exc_info and record.exc_info[1]:
            line["errors"] = [
                {"error": self._scrubbed(_named(error)), "stack": _stack(error)}
                for error in _with_causes(record.exc_info[1])
            ]
        return json.dumps(line)

    def _scrubbed(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        for pattern in _SECRET_PARTS:
            text = pattern.sub(rf"\1{HIDDEN}", text)
        return text


def _message(record: logging.LogRecord) -> str:
    arguments: Any = record.args
    if isinstance(arguments, Mapping):
        # Celery passes a failed task's exception as text.
        arguments = {k: HIDDEN if k == "exc" else _plain(v) for k, v in arguments.items()}
    elif arguments:
        arguments = tuple(map(_plain, arguments))
    template = str(_plain(record.msg))
    return template % arguments if arguments else template


def _plain(value: object) -> object:
    return _named(value) if isinstance(value, BaseException) else value


def _named(error: BaseException) -> str:
    kind = type(error)
    name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
    if _OUTAGES.isdisjoint(base.__name__ for base in kind.__mro__):
        return name
    first_line = str(error).partition("\n")[0]
    return f"{name}: {first_line}"


def _stack(error: BaseException) -> list[str]:
    return [
        f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    seen: set[int] = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
