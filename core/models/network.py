"""This module finds the proxy for an address and the certificates to trust, as a company's network needs.

httpx can read the variables itself, but it knows no address ranges and fails on entries that curl accepts.
"""

import functools
import ipaddress
import os
import re
import ssl
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from .endpoint import is_loopback
from .failures import Unreachable


def proxy_for(url: str) -> httpx.Proxy | None:
    variable = proxy_variable(url)
    if not variable:
        return None
    value = os.environ[variable].strip()
    try:
        return httpx.Proxy(re.sub("^socks://", "socks5://", value) if "://" in value else f"http://{value}")
    except (ValueError, httpx.InvalidURL):
        # The value is not quoted back, since it may hold a password.
        raise Unreachable(
            f"{variable} is not the address of an HTTP or SOCKS5 proxy. Write it like http://proxy:3128."
        ) from None


def proxy_variable(url: str) -> str:
    """The name of the variable that gives an address its proxy; empty if it goes direct."""
    parts = urlsplit(url)
    host, port = (parts.hostname or "").rstrip("."), parts.port or (443 if parts.scheme == "https" else 80)
    exemptions = re.split(r"[,\s]+", os.environ.get(_in_force("no_proxy"), "").lower())
    if is_loopback(host) or any(_exempts(entry, host, port) for entry in exemptions if entry):
        return ""
    return _in_force(f"{parts.scheme}_proxy") or _in_force("all_proxy")


def _in_force(name: str) -> str:
    """The lower-case form wins, as it does in curl."""
    return next((each for each in (name, name.upper()) if os.environ.get(each, "").strip()), "")


def _exempts(entry: str, host: str, port: int) -> bool:
    entry = entry.rpartition("://")[2].rstrip("/")
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):(\d{1,5})", entry):
        return int(with_port[2]) == port and _exempts(with_port[1], host, port)
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(re.sub(r"[\[\]]", "", entry), strict=False)
    domain = entry.lstrip("*").strip(".")
    return entry == "*" or f".{host}".endswith(f".{domain}")


def certificates_for(url: str) -> ssl.SSLContext:
    """Loading them takes a while, so a plain local server goes without."""
    parts = urlsplit(url)
    if parts.scheme == "http" and is_loopback(parts.hostname or ""):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    file, folder = os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None
    if file or folder:
        return _named(file, folder)
    bundle = ssl.get_default_verify_paths().cafile if sys.platform == "linux" else None
    return _of_system(Path(bundle).stat().st_mtime_ns if bundle else None)


@functools.cache
def _named(file: str | None, folder: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=file, capath=folder)
    except OSError:
        raise Unreachable("SSL_CERT_FILE names no readable file of PEM certificates. Check it.") from None


@functools.lru_cache(1)
def _of_system(bundle_changed: int | None) -> ssl.SSLContext:
    """`bundle_changed` is None unless the system's certificates are in OpenSSL's own bundle."""
    import certifi

    context: ssl.SSLContext
    if bundle_changed is None:
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        # truststore would trust the same ones, but it parses them all again for every connection.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_default_verify_paths()
    context.load_verify_locations(certifi.where())  # a slim container has no store of its own
    return context


def remedy_for(url: str, error: BaseException) -> str:
    """What to do about a failed connection, where the network is a likelier cause than the server."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "Add its authority to the system's certificates, or name a file of them in SSL_CERT_FILE."
    if variable := proxy_variable(url):
        return f"It goes through the proxy in {variable}. Check that, or add the host to NO_PROXY."
    return ""


class RoutedTransport(httpx.AsyncBaseTransport):
    """It chooses the proxy for each request, since a redirect may lead to another network."""

    def __init__(self) -> None:
        self._routes: dict[str, httpx.AsyncHTTPTransport] = {}

    def route(self, url: str) -> httpx.AsyncHTTPTransport:
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        if origin not in self._routes:
            self._routes[origin] = httpx.AsyncHTTPTransport(certificates_for(url), proxy=proxy_for(url))
        return self._routes[origin]

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        return await self.route(str(request.url)).handle_async_request(request)

    async def aclose(self) -> None:
        for route in self._routes.values():
            await route.aclose()
