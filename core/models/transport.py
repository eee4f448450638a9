"""This module makes HTTP requests to one endpoint.

It handles credentials, timeouts and proxies, and puts failures in the user's terms.
"""

import asyncio
import base64
import importlib
import os
import re
import shlex
import ssl
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from ..base.errors import Problem
from ..base.files import MEGABYTE, read_text
from ..base.json_values import Json
from ..base.text import one_line, storable
from .bodies import encode_body, has_images
from .endpoint import Endpoint, public_url
from .failures import ModelError, Transient, Unreachable, explain
from .framing import check_size, parse

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS = 5
LOOKUP_SECONDS = 8


async def open_client(url: str, follow_redirects: bool = False) -> "httpx.AsyncClient":
    # In a thread, since the imports and the certificates take a few hundred milliseconds at first.
    return await asyncio.to_thread(_client, url, follow_redirects)


def _client(url: str, follow_redirects: bool) -> "httpx.AsyncClient":
    # httpx loads its own command line if click and rich are installed, which takes as long as all the rest.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    import httpx

    from .network import RoutedTransport

    with suppress(ImportError):  # httpx would import this at its first connection, on the event loop
        importlib.import_module("anyio._backends._asyncio")
    transport = RoutedTransport()
    transport.route(url)
    return httpx.AsyncClient(
        transport=transport,
        trust_env=False,
        follow_redirects=follow_redirects,
        headers={"user-agent": "thoughtdag", "accept-encoding": "identity"},
    )


@asynccontextmanager
async def connect(
    endpoint: Endpoint, headers: Callable[[str], dict[str, str]], if_not_found: str, key: str | None = None
) -> AsyncIterator["Link"]:
    """`headers` makes the provider's own from the key."""
    try:
        key = read_key(endpoint) if key is None else key
    except Problem as problem:
        raise Unreachable(str(problem)) from None
    async with await open_client(endpoint.url) as client:
        yield Link(endpoint, key, headers(key), if_not_found, client)


class Link:
    def __init__(
        self,
        endpoint: Endpoint,
        key: str,
        headers: dict[str, str],
        if_not_found: str,
        client: "httpx.AsyncClient",
    ) -> None:
        self.endpoint = endpoint
        self._client, self._if_not_found = client, if_not_found
        self._headers = {"content-type": "application/json"}
        secrets = [key]
        parts = urlsplit(endpoint.url)
        if parts.username or parts.password:
            # Sent as a header, because httpx logs the URLs that it is given.
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            token = base64.b64encode(f"{user}:{password}".encode()).decode()
            self._headers["authorization"] = f"Basic {token}"
            secrets += [token, password or user, parts.password or ""]
        self._headers |= headers
        # A placeholder key such as "x" is matched as a word only, or it would riddle every message.
        self._secrets = [
            re.compile(re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)")
            for secret in filter(None, secrets)
        ]

    def redact(self, value: Any) -> Any:
        """Text or JSON from the server, storable and without the credentials that it may echo."""
        if isinstance(value, dict):
            return {self.redact(name): self.redact(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.redact(item) for item in value]
        if not isinstance(value, str):
            return value
        for secret in self._secrets:
            value = secret.sub("[hidden]", value)
        return storable(value)

    def failure(self, status: int, error: Any, headers: Mapping[str, str], images: bool) -> ModelError:
        return explain(self.endpoint, status, error, headers, self.redact, images, self._if_not_found)

    @asynccontextmanager
    async def request(self, url: str, body: Json | None, patience: float) -> AsyncIterator["httpx.Response"]:
        """A successful response, not yet read. `patience` is the longest silence, in seconds."""
        import httpx

        from .network import remedy_for

        name = self.endpoint.name
        try:
            async with self._client.stream(
                "GET" if body is None else "POST",
                public_url(url),
                content=None if body is None else encode_body(body),
                headers=self._headers,
                timeout=httpx.Timeout(patience, connect=CONNECT_SECONDS),
            ) as response:
                if not response.is_success:
                    data = await _read(response)
                    error = parse(data) or data.decode(errors="replace")
                    raise self.failure(response.status_code, error, response.headers, has_images(body))
                if "html" in response.headers.get("content-type", ""):
                    raise ModelError(f"{name} answered with a web page, not a model's API. Check the URL.")
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            remedy = remedy_for(url, error) or "Check that the server is running and the URL is right."
            cause = self.redact(reason(error))
            raise Unreachable(
                f"Cannot reach {name} at {public_url(self.endpoint.url)} ({cause}). {remedy}"
            ) from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise Unreachable(f"{name} has no usable URL. Connect it again.") from None
        except httpx.TimeoutException:
            raise ModelError(f"{name} was silent for {patience:g} seconds. Check the server.") from None
        except (httpx.HTTPError, ssl.SSLError):
            raise Transient(f"The connection to {name} broke. Check the server, then ask again.") from None

    async def fetch(self, url: str, body: Json | None = None, patience: float = LOOKUP_SECONDS) -> Any:
        """The JSON answer to a quick question; None if it is not JSON."""
        async with self.request(url, body, patience) as response:
            return parse(await _read(response))

    async def probe(self, url: str, body: Json | None = None, patience: float = LOOKUP_SECONDS) -> Any:
        """Like `fetch`, for a route that the server need not have."""
        try:
            return await self.fetch(url, body, patience)
        except Unreachable:
            raise
        except ModelError:
            return None


def reason(error: BaseException) -> str:
    """A few words on why a connection failed."""
    text = one_line(str(error), 120) or "timed out"
    return "no connection" if text == "All connection attempts failed" else text


async def _read(response: "httpx.Response") -> bytearray:
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        check_size(len(data))
    return data


def read_key(endpoint: Endpoint) -> str:
    """The key; empty if the endpoint names none."""
    if endpoint.key_file:
        try:
            path = Path(endpoint.key_file).expanduser()
            mode = path.stat().st_mode
        except (OSError, RuntimeError, ValueError):
            raise Problem(
                f"The key file of {endpoint.name} cannot be found. Check key_file, or connect again."
            ) from None
        if mode & 0o077:
            raise Problem(f"Other users can open the key file. Run: chmod 600 {shlex.quote(str(path))}")
        return check_key(read_text(path, MEGABYTE), str(path))
    if not endpoint.key_env:
        return ""
    # A name that does not look like a variable's may be the key itself, in the wrong place.
    variable = endpoint.key_env if endpoint.key_env.isupper() else "The key's variable"
    if not os.environ.get(endpoint.key_env):
        raise Problem(f"{variable} is not set. Export the key for {endpoint.name} in it, or connect again.")
    return check_key(os.environ[endpoint.key_env], variable)


def check_key(text: str, source: str) -> str:
    # As it is copied from a shell's profile or a .env file.
    key = re.sub(r"^(?:export +)?[A-Z][A-Z\d_]*_(?:KEY|TOKEN) *= *", "", text.strip())
    key = re.sub(r"""^(["'])(.*)\1$""", r"\2", key)
    if not (key and key.isascii() and key.isprintable()):
        raise Problem(f"{source} does not hold an API key. Give the key alone, on one line.")
    return key
