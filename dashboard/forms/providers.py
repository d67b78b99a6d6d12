"""The providers that the connection form offers as presets, as docs/models.md lists them."""

from typing import NamedTuple


class ModelProvider(NamedTuple):
    name: str
    base_url: str
    model_hint: str  # an example only, since models are retired


PROVIDERS = (
    ModelProvider("OpenAI", "https://api.openai.com/v1", "Such as gpt-4.1-mini"),
    ModelProvider("Anthropic", "https://api.anthropic.com/v1", "Such as claude-opus-5-5"),
    ModelProvider(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "Such as gemini-3.6-flash",
    ),
    ModelProvider("DeepSeek", "https://api.deepseek.com/v1", "Such as deepseek-v4-flash"),
    ModelProvider("Groq", "https://api.groq.com/openai/v1", "Such as openai/gpt-oss-120b"),
    ModelProvider(
        "Azure OpenAI", "https://RESOURCE.openai.azure.com/openai/v1", "The deployment's name"
    ),
    ModelProvider("OpenRouter", "https://openrouter.ai/api/v1", "Such as openai/gpt-4o"),
    ModelProvider("LiteLLM", "http://localhost:4000/v1", "A model_name in its configuration"),
    ModelProvider("Ollama", "http://localhost:11434/v1", "As pulled, such as gpt-oss:20b"),
    ModelProvider("vLLM", "http://localhost:8001/v1", "As given to vllm serve"),
    ModelProvider("llama.cpp", "http://127.0.0.1:8080/v1", "Any name"),
)
