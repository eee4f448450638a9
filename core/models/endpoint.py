"""An endpoint says where a model is served, and how it is reached."""

import re
from typing import Annotated
from urllib.parse import SplitResult, unquote, urlsplit

from msgspec import Meta, Struct

from ..base.errors import Problem

Tokens = Annotated[int, Meta(gt=0)]
DEFAULT_MODEL = "default"  # whichever model an agent is itself set to use


class Endpoint(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    api: str
    url: str = ""
    key_env: str = ""
    key_file: str = ""
    window: Tokens | None = None
    max_tokens: Tokens | None = None
    temperature: Annotated[float, Meta(ge=0, le=100)] | None = None
    join_roles: bool = False

    def is_of(self, preset: str, host: str) -> bool:
        """A provider is known by its host, or behind a proxy by its preset's name."""
        return self.name == preset or f".{urlsplit(self.url).hostname}".endswith(f".{host}")


class Model(Struct, frozen=True):
    endpoint: Endpoint
    name: str

    @property
    def spec(self) -> str:
        return f"{self.endpoint.name}/{self.name}"

    @property
    def label(self) -> str:
        """It is a short name for the screen."""
        return self.endpoint.name if self.name == DEFAULT_MODEL else self.name.rpartition("/")[2]


class ModelInfo(Struct, frozen=True):
    name: str
    window: int | None = None


def deployment_in(url: str) -> str:
    """The model that an Azure deployment's URL names; empty for any other."""
    found = re.search(r"\.azure\.com(?::\d+)?/openai/deployments/([^/?#]+)", url)
    return unquote(found[1]) if found else ""


def check_url(text: str) -> str:
    """A typed address as a base URL: with a scheme, and without a pasted chat route."""
    parts = split_url(text)
    if parts.query or parts.fragment:
        raise Problem("A server's URL cannot hold ? or #. Remove that part, and give any key separately.")
    is_plain = is_loopback(parts.hostname or "") or parts.port not in (None, 443)
    scheme = parts.scheme or ("http" if is_plain else "https")
    return f"{scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/chat/completions')}"


def split_url(text: str) -> SplitResult:
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        host, _ = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        host = ""
    # The text is not quoted back: it may hold a password, or be a key in the wrong field.
    if not host or parts.scheme not in ("", "http", "https") or " " in text or not text.isprintable():
        raise Problem("That is not a server's URL. Write it like http://127.0.0.1:8080/v1.")
    return parts


def public_url(url: str) -> str:
    """Returns the URL without a user name or password."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def origin_of(url: str) -> str:
    """The scheme, host and port, which say whose server it is."""
    parts = urlsplit(public_url(url))
    return f"{parts.scheme}://{parts.netloc}".lower() if url else "local"


def server_root(url: str) -> str:
    """Returns the URL without the `/v1` that OpenAI-style base URLs end in."""
    return url.rstrip("/").removesuffix("/v1")


def is_loopback(host: str) -> bool:
    import ipaddress

    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
