"""Taking one text out of stored values, so that each still has the shape its readers expect."""

import hmac
import itertools
import json
import re
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from playbooks.domain.answers import as_json
from playbooks.domain.audit import canonical
from playbooks.domain.errors import Invalid
from playbooks.domain.signals import masked
from playbooks.domain.spellings import pattern_for
from playbooks.domain.text import clip, fold, is_storable

# It means nothing in JSON, CSV, Markdown or a pattern, and is no longer than the shortest text
# that can be erased, so no value outgrows a limit.
MARK = "███"
LONGEST = 4000
CONTEXT_CHARS = 50

_JSON_VALUE = re.compile(r'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*')
# Fields of our own JSON whose readers look up what they hold: bullet ids, and one-word names.
_IDS = frozenset({"id", "bullet_ids", "used_ids", "counts", "excluded_ids"})
_NAMING = frozenset(
    {
        *("slug", "identity", "shown", "setup", "dataset", "playbook", "team", "label", "url"),
        *("student", "teacher", "judge", "compare_student", "metric", "author", "timestamp"),
        *("type", "kind", "status", "verdict", "split", "role"),
    }
)


@dataclass(frozen=True)
class Excerpt:
    before: str
    found: str
    after: str


class Eraser:
    """Erases one text from values. Each method returns an equal value if the text is absent."""

    def __init__(self, text: str, *, whole_words: bool = True) -> None:
        text = text.strip()
        if not len(MARK) <= len(text) <= LONGEST:
            raise Invalid(
                f"The text to erase must have from {len(MARK)} to {LONGEST:,} characters; "
                f"this has {len(text):,}.",
                field="text",
            )
        if MARK[0] in text or not is_storable(text):
            raise Invalid(
                f"The text to erase cannot hold NUL or {MARK[0]}, which marks what was erased.",
                field="text",
            )
        self._pattern = pattern_for(text, whole_words=whole_words)
        self._secret = secrets.token_bytes(32)  # never stored, so a tag confirms no guess
        # A failure's signature has "jane doe, # high st" for "Jane Doe, 12 High St".
        gist = masked(text)
        is_readable = gist != fold(text) and sum(map(str.isalpha, gist)) >= len(MARK)
        self._masked = pattern_for(gist, whole_words=whole_words) if is_readable else None
        self.within_words: Eraser = Eraser(text, whole_words=False) if whole_words else self

    def finds(self, text: str) -> bool:
        return self._pattern.search(text) is not None

    def finds_masked(self, text: str) -> bool:
        """Whether it holds what a signature keeps of the text."""
        return bool(self._masked and self._masked.search(text))

    def finds_any(self, texts: Iterable[str | None], *, or_masked: bool) -> bool:
        return any(
            self.finds(text) or (or_masked and self.finds_masked(text))
            for text in filter(None, texts)
        )

    def excerpt(self, text: str) -> Excerpt | None:
        found = self._pattern.search(text) or (self._masked and self._masked.search(text))
        if found is None:
            return None
        before = clip(text[: found.start()][::-1], CONTEXT_CHARS)[::-1]
        return Excerpt(before, clip(found[0], 200), clip(text[found.end() :], CONTEXT_CHARS))

    def text(self, text: str) -> str:
        """Erase within a text. JSON stays JSON, unless what is erased spans its syntax."""
        erased = self._pattern.sub(MARK, text)
        if erased != text and as_json(text) is not None and as_json(erased) is None:
            by_value = _JSON_VALUE.sub(lambda value: self._literal(value[0]), text)
            return by_value if is_storable(by_value) and not self.finds(by_value) else erased
        return erased

    def texts(self, texts: list[str]) -> list[str]:
        """Erase within each text. Two that have become equal are kept once."""
        erased = [self.text(text) for text in texts]
        return texts if erased == texts else list(dict.fromkeys(erased))

    def name(self, name: str) -> str:
        """Erase within a name, and add a tag that keeps equal names equal and others apart."""
        return self.tagged(name, self._pattern.sub(MARK, name))

    def signature(self, signature: str) -> str:
        return self.tagged(signature, self._gist(signature))

    def tagged(self, name: str, erased: str) -> str:
        """What is left of a name, with the tag that stands for the whole of it."""
        if erased == name:
            return name
        digests = (
            hmac.digest(self._secret, f"{n} {name}".encode(), "sha256") for n in itertools.count()
        )
        tags = (digest.hex()[:10] for digest in digests)
        tag = next(tag for tag in tags if not self.within_words.finds(tag))
        return f"{clip(erased, 180)} {tag}"

    def names(self, names: list[str]) -> list[str]:
        return [self.name(name) for name in names]

    def link(self, url: str) -> str:
        """Empty a URL that holds the text, since a part of it would lead somewhere else."""
        return "" if self.finds(url) else url

    def their_json(self, value: Any) -> Any:
        """Erase within JSON that a user sent, where a key or a number may be the text too."""
        if isinstance(value, dict):
            return {self.name(key): self.their_json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.their_json(item) for item in value]
        if isinstance(value, str):
            return self.text(value)
        is_number = type(value) in (int, float)
        return self.text(str(value)) if is_number and self.finds(str(value)) else value

    def our_json(self, value: Any, field: str = "") -> Any:
        """Erase within JSON that the product wrote. Its keys, numbers and choices stay."""
        if field in _IDS:
            return value
        if field == "inputs":
            return self.their_json(value)
        if isinstance(value, dict):
            digests = ("key",) if field == "cases" else ()  # elsewhere, a key is a user's text
            return {
                k: item if k in digests else self.our_json(item, k) for k, item in value.items()
            }
        if isinstance(value, list | tuple):
            return type(value)(self.our_json(item, field) for item in value)
        if type(value) is not str:  # a member of an enum is a str too
            return value
        if field in _NAMING and value.split() == [value]:
            return value
        if field == "title" and value.startswith("Error: "):  # a cluster, named by its signature
            return self._gist(value)
        return self.name(value) if field == "section" else self.text(value)

    def signals(self, signals: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Erase within signals, which hold our fields and any of the app's own."""
        ours = ("kind", "tool", "message")
        return [
            self.our_json({key: value for key, value in signal.items() if key in ours})
            | self.their_json({key: value for key, value in signal.items() if key not in ours})
            for signal in signals
        ]

    def extras(self, extras: dict[str, Any]) -> dict[str, Any]:
        return {file_format: self.their_json(kept) for file_format, kept in extras.items()}

    def audit_payload(self, body: str) -> str:
        """Erase within an event, with a new salt: by the old one, a guess could be checked."""
        payload = json.loads(body)
        sides = {side: self.our_json(payload[side]) for side in ("before", "after")}
        if payload | sides == payload:
            return body
        return canonical(payload | sides | {"salt": secrets.token_hex(16)})

    def _gist(self, signature: str) -> str:
        erased = self._pattern.sub(MARK, signature)
        return self._masked.sub(MARK, erased) if self._masked else erased

    def _literal(self, literal: str) -> str:
        erased = self.their_json(value := json.loads(literal))
        return literal if erased == value else json.dumps(erased, ensure_ascii=False)


Rule = Callable[[Eraser, Any], Any]


def record(shape: Any) -> Rule:
    """The rule for JSON that is read back as this type. Only its plain strings can change."""
    adapter: TypeAdapter[Any] = TypeAdapter(shape)

    def erase(eraser: Eraser, stored: Any) -> Any:
        typed = adapter.dump_python(adapter.validate_python(stored))
        if (erased := eraser.our_json(typed)) == typed:
            return stored
        adapter.validate_python(erased)  # better no erasure than a record that no longer opens
        return to_jsonable_python(erased)

    return erase
