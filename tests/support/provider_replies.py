"""What providers answer on a bad day. Each case names where its shape and wording were reported."""

import json
from dataclasses import dataclass

from playbooks.domain.calls import Fault
from tests.support.model_server import Raw, completion


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    response: Raw
    fault: Fault | None = None  # it is the example's, and the job goes on
    final: str = ""  # it ends the job at once, in these words
    # With neither, asking again brings the answer.

    def __str__(self):
        return self.name


def error(status, message, **fields):
    return Raw(status, json.dumps({"error": {"message": message, **fields}}))


def gemini_error(status, message, *details):
    body = [{"error": {"code": status, "message": message, "details": details}}]
    return Raw(status, json.dumps(body), headers={})


def gemini_quota(quota, delay):
    rpc = "type.googleapis.com/google.rpc"
    return gemini_error(
        429,
        "You exceeded your current quota, please check your plan and billing details.",
        {"@type": f"{rpc}.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": f"{rpc}.RetryInfo", "retryDelay": delay},
    )


def without_message(reason):
    return Raw(body=json.dumps({"choices": [{"index": 0, "finish_reason": reason}]}))


def with_usage(text, **usage):
    return Raw(body=json.dumps(json.loads(completion(text).body) | {"usage": usage}))


REPORTED = "error bodies quoted in public repositories"
TOO_LARGE = (
    "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 14810"
)
PER_MINUTE = "GenerateRequestsPerMinutePerProjectPerModel"
NO_ROOM = error(
    400, "Could not finish the message because max_tokens or model output limit was reached."
)
INVALID_JSON = error(
    400, "Failed to generate JSON.", code="json_validate_failed", failed_generation="seed: {"
)
GROQ_LIMIT = error(
    400,
    "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less "
    "than the `context_window` for this model",
)
DEEPSEEK_LIMIT = error(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]")
DEEPSEEK_SCHEMA = error(400, "This response_format type is unavailable now")
ANTHROPIC_OBJECT = error(400, "response_format.type: Input should be 'json_schema'")

CASES = [
    Case(
        "Gemini filters",
        REPORTED,
        without_message("content_filter: PROHIBITED_CONTENT"),
        Fault.REFUSED,
    ),
    Case(
        "Gemini's own finish reason is passed on",
        "github.com/HKUDS/Vibe-Trading/pull/308",
        without_message("SAFETY"),
        Fault.REFUSED,
    ),
    Case(
        "LiteLLM passes on a filter",
        "docs.litellm.ai/docs/errors/openai/content-policy-violation",
        error(
            400, "litellm.ContentPolicyViolationError: rejected by our safety system", code="400"
        ),
        Fault.REFUSED,
    ),
    Case(
        "Gemini's window is passed",
        "github.com/google-gemini/gemini-cli/issues/6678",
        gemini_error(400, "The input token count (1200000) exceeds the maximum number of tokens"),
        Fault.TOO_LONG,
    ),
    Case(
        "LiteLLM passes on a window",
        "docs.litellm.ai/docs/exception_mapping",
        error(400, "litellm.ContextWindowExceededError: BedrockException", code="400"),
        Fault.TOO_LONG,
    ),
    Case(
        "Some other 400",
        "docs.litellm.ai/docs/errors/anthropic/invalid-request-error",
        error(400, "messages: text content blocks must be non-empty"),
        Fault.REJECTED,
    ),
    Case(
        "Groq withholds invalid JSON",
        "github.com/thepersonalaicompany/amurex-backend/issues/38",
        INVALID_JSON,
        Fault.REJECTED,
    ),
    Case("GPT-5 thinks its tokens away", "github.com/spiceai/spiceai/issues/7126", NO_ROOM),
    Case(
        "DeepSeek lacks resources",
        "docs.rs/crate/ds-api/latest/source/src/raw/response/non_streaming/finish_reason.rs",
        completion("gen", "insufficient_system_resource"),
    ),
    Case("DeepSeek aborts", REPORTED, completion("", "aborted")),
    Case(
        "OpenRouter has too much in flight",
        "openrouter.ai/docs/features/limits",
        error(402, "Retry later.", code=402, metadata={"reason": "in_flight_budget_exhausted"}),
    ),
    Case(
        "Gemini says how long to wait",
        "github.com/dcdpr/jp/pull/1061",
        gemini_quota(PER_MINUTE, "0.001s"),
    ),
    Case(
        "Gemini's quota for the day is spent",
        "github.com/diegosouzapw/OmniRoute/issues/9504",
        gemini_quota("GenerateRequestsPerDayPerProjectPerModel", "59s"),
        final="quota for the day",
    ),
    Case(
        "OpenRouter has no credit",
        "openrouter.ai/docs/features/limits",
        error(402, "Insufficient credits.", code=402),
        final="out of credit",
    ),
    Case(
        "OpenAI has no credit",
        REPORTED,
        error(429, "None left.", type="insufficient_quota", code="credit_balance_exhausted"),
        final=r"out of credit \(HTTP 429\)\. None left",
    ),
    Case(
        "OpenAI's spend limit is reached",
        REPORTED,
        error(429, "Limit reached.", code="project_spend_limit_exceeded"),
        final="out of credit.*project_spend_limit_exceeded",
    ),
    Case(
        "LiteLLM's budget is spent",
        "docs.litellm.ai/docs/proxy/budget_exceeded_errors",
        error(422, "Over the key's budget.", type="budget_exceeded", code="422"),
        final="out of credit",
    ),
    Case(
        "OpenAI's rate limit is below one request",
        "github.com/DrShushen/climb/issues/13",
        error(429, TOO_LARGE, type="tokens", code="rate_limit_exceeded"),
        final="larger than its whole rate limit.*Limit 6000",
    ),
    Case(
        "Groq's rate limit is below one request",
        "github.com/assafelovic/gpt-researcher/issues/985",
        error(413, TOO_LARGE, type="tokens", code="rate_limit_exceeded"),
        final="larger than its whole rate limit.*Limit 6000",
    ),
    Case(
        "Groq refuses the connection's max_tokens",
        "github.com/RooCodeInc/Roo-Code/issues/5729",
        GROQ_LIMIT,
        final="higher limit on a reply's tokens.*8192",
    ),
    Case(
        "DeepSeek refuses the connection's max_tokens",
        "github.com/deepseek-ai/DeepSeek-V3/issues/69",
        DEEPSEEK_LIMIT,
        final="higher limit on a reply's tokens.*8192",
    ),
]
