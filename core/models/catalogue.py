"""The catalogue lists the providers. A new one is a file in `providers/` and a line in `PRESETS`."""

from typing import NamedTuple

from msgspec.structs import replace

from .backend import Backend
from .endpoint import Endpoint, Model, ModelInfo
from .providers.anthropic import Anthropic
from .providers.claude_code import ClaudeCode
from .providers.codex import Codex
from .providers.local import BuiltIn
from .providers.ollama import Ollama
from .providers.openai import OpenAI
from .providers.pi import Pi
from .providers.program import Agent
from .providers.responses import Responses


class Preset(NamedTuple):
    title: str
    name: str
    backend: type[Backend]
    url: str = ""
    key_env: str = ""

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.name, self.backend.api, self.url, self.key_env)

    def as_configured(self) -> Endpoint:
        return replace(self.endpoint, url=self.backend.usual_url(self.endpoint))


AGENTS = (ClaudeCode, Codex, Pi)
CUSTOM = Preset("Any OpenAI-compatible URL", "custom", OpenAI)
PRESETS = (
    Preset("Ollama", "ollama", Ollama, "http://127.0.0.1:11434"),
    Preset("OpenAI", "openai", OpenAI, "https://api.openai.com/v1", "OPENAI_API_KEY"),
    Preset("Anthropic", "anthropic", Anthropic, "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    Preset("OpenRouter", "openrouter", OpenAI, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    Preset("DeepSeek", "deepseek", OpenAI, "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    Preset("llama.cpp", "llama.cpp", OpenAI, "http://127.0.0.1:8080/v1"),
    Preset("LM Studio", "lmstudio", OpenAI, "http://127.0.0.1:1234/v1"),
    Preset("vLLM", "vllm", OpenAI, "http://127.0.0.1:8000/v1"),
    Preset("OpenAI's Responses API", "responses", Responses, "https://api.openai.com/v1", "OPENAI_API_KEY"),
    CUSTOM,
    Preset("Built-in model", "local", BuiltIn),
    *(Preset(agent.title, agent.api, agent, agent.base_url("")) for agent in AGENTS),
)
BACKENDS = {preset.backend.api: preset.backend for preset in PRESETS}


def backend_of(endpoint: Endpoint) -> Backend:
    return BACKENDS[endpoint.api](endpoint).preferred()


def backend_for(model: Model) -> Backend:
    api = backend_of(model.endpoint).api_for(model.name)
    return BACKENDS[api](replace(model.endpoint, api=api))


def installed_agents() -> list[type[Agent]]:
    """It only looks along the PATH, and runs nothing."""
    return [agent for agent in AGENTS if agent.installed()]


def added_by(api: str) -> str:
    """Says what is sent besides the body. An imported receipt may name any API."""
    return BACKENDS[api].adds if api in BACKENDS else ""


async def list_models(endpoint: Endpoint) -> list[ModelInfo]:
    return await backend_of(endpoint).models()


async def find_window(model: Model) -> int | None:
    return await backend_of(model.endpoint).window(model.name)
