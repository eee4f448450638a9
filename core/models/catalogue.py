"""The catalogue lists the providers, and loads each one when it is first used.

A new one is a line in `PRESETS`. A new API is also a file in `providers/` and a case in `backend_class`.
"""

from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from .backend import Backend
from .endpoint import Endpoint, Model, ModelInfo

if TYPE_CHECKING:
    from .providers.program import Agent


class Preset(NamedTuple):
    title: str
    name: str
    api: str
    url: str = ""
    key_env: str = ""

    @property
    def backend(self) -> type[Backend]:
        return backend_class(self.api)

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.name, self.api, self.url, self.key_env)

    def as_configured(self) -> Endpoint:
        return replace(self.endpoint, url=self.backend.usual_url(self.endpoint))


CUSTOM = Preset("Any OpenAI-compatible URL", "custom", "openai")
PRESETS = (
    Preset("Ollama", "ollama", "ollama", "http://127.0.0.1:11434"),
    Preset("OpenAI", "openai", "openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    Preset("Anthropic", "anthropic", "anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    Preset("OpenRouter", "openrouter", "openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    Preset("DeepSeek", "deepseek", "openai", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    Preset("llama.cpp", "llama.cpp", "openai", "http://127.0.0.1:8080/v1"),
    Preset("LM Studio", "lmstudio", "openai", "http://127.0.0.1:1234/v1"),
    Preset("vLLM", "vllm", "openai", "http://127.0.0.1:8000/v1"),
    Preset("OpenAI's Responses API", "responses", "responses", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    CUSTOM,
    Preset("Built-in model", "local", "local"),
    Preset("Claude Code", "claude-code", "claude-code", "program://claude"),
    Preset("Codex", "codex", "codex", "program://codex"),
    Preset("Pi", "pi", "pi", "program://pi"),
)
APIS = tuple(dict.fromkeys(preset.api for preset in PRESETS))


def backend_class(api: str) -> type[Backend]:
    match api:
        case "ollama":
            from .providers.ollama import Ollama

            return Ollama
        case "openai":
            from .providers.openai import OpenAI

            return OpenAI
        case "anthropic":
            from .providers.anthropic import Anthropic

            return Anthropic
        case "responses":
            from .providers.responses import Responses

            return Responses
        case "local":
            from .providers.local import BuiltIn

            return BuiltIn
        case "claude-code":
            from .providers.claude_code import ClaudeCode

            return ClaudeCode
        case "codex":
            from .providers.codex import Codex

            return Codex
        case "pi":
            from .providers.pi import Pi

            return Pi
    raise KeyError(api)


def backend_of(endpoint: Endpoint) -> Backend:
    return backend_class(endpoint.api)(endpoint).preferred()


def backend_for(model: Model) -> Backend:
    api = backend_of(model.endpoint).api_for(model.name)
    return backend_class(api)(replace(model.endpoint, api=api))


def installed_agents() -> "list[type[Agent]]":
    """It only looks along the PATH, and runs nothing."""
    from .providers.program import Agent

    return [each for each in map(backend_class, APIS) if issubclass(each, Agent) and each.installed()]


def added_by(api: str) -> str:
    """Says what is sent besides the body. An imported receipt may name any API."""
    return backend_class(api).adds if api in APIS else ""


async def list_models(endpoint: Endpoint) -> list[ModelInfo]:
    return await backend_of(endpoint).models()


async def find_window(model: Model) -> int | None:
    return await backend_of(model.endpoint).window(model.name)
