"""A language model as the student."""

from dataclasses import dataclass

from openai.types.chat import ChatCompletionMessageParam

from playbooks.adapters.openai_chat import Chat
from playbooks.domain.errors import ModelUnavailable
from playbooks.engine.contracts import Prompt, Reply


@dataclass(frozen=True)
class ChatStudent:
    chat: Chat
    seed: int | None = None

    @property
    def identity(self) -> str:
        return f"{self.chat.endpoint.identity}:seed={self.seed}"

    def answer(self, prompt: Prompt, run: int) -> Reply:
        messages: list[ChatCompletionMessageParam] = [{"role": "user", "content": prompt.input}]
        if prompt.system:
            messages.insert(0, {"role": "system", "content": prompt.system})
        # With one seed for all of them, separate runs would be copies.
        extras = {} if self.seed is None else {"seed": self.seed + run}
        completion = self.chat.complete(messages, **extras)
        if completion.cut_off and not completion.text:  # scoring it would blame the playbook
            raise ModelUnavailable(
                f"Connection {self.chat.endpoint.name} ran out of tokens before it gave any "
                "answer. Raise the model's output limit, or its context size, on its server."
            )
        return Reply(completion.text, completion.prompt_tokens, completion.completion_tokens)
