"""Reading a chat completion's body. The client library checks nothing in it."""

import re
from dataclasses import replace
from typing import Annotated, Any

import regex
from pydantic import BaseModel, Field, ValidationError

from playbooks.domain.answers import as_json
from playbooks.domain.calls import Fault
from playbooks.domain.programs import Price
from playbooks.domain.rendering import estimate_tokens
from playbooks.domain.text import clip, make_storable
from playbooks.domain.tool_calls import ToolCall, with_calls
from playbooks.engine.contracts import Prompt, Reply

LONGEST_TEXT = 200_000
SMALLEST_WINDOW = 1000  # tokens. A lower count says that the server counts oddly, not that it cut
TOKENS_PER_WORD = 0.9  # at the least

_INTERRUPTIONS = ("insufficient_system_resource", "aborted", "abort")
# Gemini adds its own reason to the first, and some gateways pass that on alone.
_FILTERED = re.compile("content_filter|refusal|safety|recitation|blocklist|prohibited_content|spii")
_OPENING, _CLOSING = re.compile(r"\s*<think(?:ing)?>"), re.compile(r"</think(?:ing)?>")
_MENTIONED_AFTER = (" ", "`", '"', "'", "“", "(", "[")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,3}|[\p{L}\p{M}\p{N}'’]{1,40}")

_Count = Annotated[int | None, Field(ge=0, lt=2**30)]


class _Function(BaseModel):
    name: str = ""
    arguments: Any = None


class _Call(BaseModel):
    function: _Function = _Function()


class _Message(BaseModel):
    tool_calls: list[_Call] | None = None
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: Any = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(str(p.get("text", "")) for p in self.content if p.get("type") == "text")
        return self.content or ""


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None

    @property
    def reason(self) -> str:
        return (self.finish_reason or "").lower()


class _PromptDetails(BaseModel):
    cached_tokens: _Count = None


class _Usage(BaseModel):
    prompt_tokens: _Count = None
    completion_tokens: _Count = None
    total_tokens: _Count = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: _Count = None  # DeepSeek's name

    @property
    def cached(self) -> int:
        details = self.prompt_tokens_details or _PromptDetails()
        return details.cached_tokens or self.prompt_cache_hit_tokens or 0

    @property
    def read(self) -> int:
        """The prompt's tokens, with the cached ones, which some gateways leave out."""
        counted = self.prompt_tokens or 0
        return counted + self.cached if self.cached > counted else counted

    @property
    def written(self) -> int:
        """The reply's tokens, with any thinking, which Gemini counts only in the total."""
        return max(self.completion_tokens or 0, (self.total_tokens or 0) - self.read)


class Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None

    @property
    def interruption(self) -> str:
        """The server's reason, if it gave up partway for a cause of its own."""
        reason = self.choices[0].reason
        return reason if reason in _INTERRUPTIONS else ""

    def reply(self, prompt: Prompt, price: Price) -> Reply:
        reply, usage = _reply(self.choices[0]), self.usage or _Usage()
        read, written = usage.read, usage.written
        if not read:
            read = sum(estimate_tokens(text) for _, text in prompt.messages)
            read += estimate_tokens(prompt.tools)
            written = estimate_tokens(reply.trace + reply.output)
            note = f"{reply.note} The server counted no tokens, so they are estimated."
            reply = replace(reply, note=note.strip())
        elif read >= SMALLEST_WINDOW and read < (least := _fewest_tokens(prompt)):
            note = f"The server cut the prompt: it read {read:,} tokens of at least {least:,}."
            reply = replace(reply, fault=Fault.TOO_LONG, note=note)
        cost = price.of(read, written, cached_tokens=usage.cached)
        return replace(reply, prompt_tokens=read, completion_tokens=written, cost=cost)


def read(text: str) -> Completion | None:
    """Parse a response's body, or return None if it is no completion."""
    try:
        completion = Completion.model_validate(as_json(text))
    except ValidationError:
        return None
    choice = completion.choices[0]
    is_completion = choice.reason != "error" and (choice.message or choice.reason)
    return completion if is_completion else None


def storable(text: str) -> str:
    return clip(make_storable(text).strip(), LONGEST_TEXT)


def _reply(choice: _Choice) -> Reply:
    message, fault, note = choice.message or _Message(), None, ""
    text, thought = message.text, str(message.reasoning_content or message.reasoning or "")
    if opening := _OPENING.match(text):
        thought, *answer = _CLOSING.split(text[opening.end() :], maxsplit=1)
        text, fault = "".join(answer), None if answer else Fault.NO_ANSWER
    elif not thought and (closing := _end_of_unopened_thought(text)):
        text, thought = text[closing.end() :], text[: closing.start()]
    functions = (call.function for call in message.tool_calls or ())
    text = with_calls(text, [ToolCall.of(f.name, f.arguments) for f in functions])
    if choice.reason == "length":
        fault = Fault.CUT_OFF if text.strip() else Fault.NO_ANSWER
    elif message.refusal:
        text, fault = message.refusal, Fault.REFUSED
    elif _FILTERED.match(choice.reason):
        fault, note = Fault.REFUSED, f"Its reason: {clip(storable(choice.reason), 100)}."
    return Reply(storable(text), fault=fault, trace=storable(thought), note=note)


def _end_of_unopened_thought(text: str) -> re.Match[str] | None:
    """Find a closing think tag whose opening tag the chat template put in the prompt.

    A tag is only text where it is quoted, in a sentence, in code or JSON, or opened by the reply.
    """
    if not (closing := _CLOSING.search(text)):
        return None
    before = text[: closing.start()]
    is_text = before.endswith(_MENTIONED_AFTER) or "<think" in before or before.count("```") % 2
    return None if is_text or as_json(text) is not None else closing


def _fewest_tokens(prompt: Prompt) -> int:
    """Return a lower bound on the prompt's tokens: the usual tokenizers never join two words."""
    return int(TOKENS_PER_WORD * sum(len(_WORD.findall(text)) for _, text in prompt.messages))
