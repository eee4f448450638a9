"""Where a model is served, and the servers known by name."""

import os
import re
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from msgspec import Meta, Struct
from msgspec.structs import replace

from ..base.errors import Problem

Api = Literal["openai", "ollama", "anthropic", "local"]
Tokens = Annotated[int, Meta(gt=0)]


class Endpoint(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    api: Api
    url: str = ""
    key_env: str = ""
    key_file: str = ""
    window: Tokens | None = None
    max_tokens: Tokens | None = None
    temperature: Annotated[float, Meta(ge=0, le=100)] | None = None
    join_roles: bool = False


class Model(Struct, frozen=True):
    endpoint: Endpoint
    name: str

    @property
    def spec(self) -> str:
        return f"{self.endpoint.name}/{self.name}"


class ModelInfo(Struct, frozen=True):
    name: str
    window: int | None = None


class Preset(Struct, frozen=True):
    title: str
    endpoint: Endpoint
    needs_key: bool = False


def _hosted(title: str, api: Api, url: str) -> Preset:
    return Preset(title, Endpoint(title.lower(), api, url, f"{title.upper()}_API_KEY"), needs_key=True)


PRESETS = (
    Preset("Ollama", Endpoint("ollama", "ollama", "http://127.0.0.1:11434")),
    _hosted("OpenAI", "openai", "https://api.openai.com/v1"),
    _hosted("Anthropic", "anthropic", "https://api.anthropic.com"),
    _hosted("OpenRouter", "openai", "https://openrouter.ai/api/v1"),
    _hosted("DeepSeek", "openai", "https://api.deepseek.com/v1"),
    Preset("llama.cpp", Endpoint("llama.cpp", "openai", "http://127.0.0.1:8080/v1")),
    Preset("LM Studio", Endpoint("lmstudio", "openai", "http://127.0.0.1:1234/v1")),
    Preset("vLLM", Endpoint("vllm", "openai", "http://127.0.0.1:8000/v1")),
    Preset("Any OpenAI-compatible URL", Endpoint("custom", "openai")),
    Preset("Built-in model", Endpoint("local", "local")),
)


_AZURE = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")


def as_configured(preset: Endpoint) -> Endpoint:
    """Ollama's preset follows OLLAMA_HOST, so that it asks the server that `ollama list` does."""
    host = os.environ.get("OLLAMA_HOST", "").strip("\"' ")
    if preset.api != "ollama" or not host:
        return preset
    try:
        return replace(preset, url=check_url(host, "ollama"))
    except Problem as problem:
        raise Problem(f"OLLAMA_HOST: {problem}") from None


def _by_ollamas_rules(text: str) -> str:
    """With no scheme it is HTTP, and port 11434 unless one is given."""
    if "://" in text:
        return text
    address, slash, path = text.partition("/")
    if address.count(":") > 1 and "[" not in address and "@" not in address:
        address = f"[{address}]"
    address = re.sub(r"^(0\.0\.0\.0)?(?=:|$)", "127.0.0.1", address)
    port = "" if re.search(r":\d+$", address) else ":11434"
    return f"http://{address}{port}{slash}{path}"


def deployment_in(url: str) -> str:
    """The model that an Azure deployment's URL names; empty for any other."""
    found = re.search(r"\.azure\.com(?::\d+)?/openai/deployments/([^/?#]+)", url)
    return unquote(found[1]) if found else ""


def check_url(text: str, api: Api = "openai") -> str:
    """A typed address as a base URL: with a scheme, and without a pasted chat route."""
    text = text.strip()
    if text and api == "ollama":
        text = _by_ollamas_rules(text)
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        host = ""
    # The text is not quoted back: it may hold a password, or be a key in the wrong field.
    if not host or parts.scheme not in ("", "http", "https") or " " in text or not text.isprintable():
        raise Problem("That is not a server's URL. Write it like http://127.0.0.1:8080/v1.")
    if api == "openai" and host.endswith(_AZURE):
        # This route needs no api-version, and takes the deployment as the model.
        return f"{parts.scheme or 'https'}://{parts.netloc}/openai/v1"
    if parts.query or parts.fragment:
        raise Problem("A server's URL cannot hold ? or #. Remove that part, and give any key separately.")
    scheme = parts.scheme or ("http" if is_loopback(host) or port not in (None, 443) else "https")
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or ("/v1" if api == "openai" else "")
    return f"{scheme}://{parts.netloc}{path}"


def public_url(url: str) -> str:
    """Without a user name or password."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def origin_of(url: str) -> str:
    """The scheme, host and port, which say whose server it is."""
    parts = urlsplit(public_url(url))
    return f"{parts.scheme}://{parts.netloc}".lower() if url else "local"


def server_root(url: str) -> str:
    """Without the `/v1` that OpenAI-style base URLs end in."""
    return url.rstrip("/").removesuffix("/v1")


def is_loopback(host: str) -> bool:
    import ipaddress

    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
