"""This makes the web tools' requests, within limits of time and size, and keeps pages to public addresses."""

import asyncio
import ipaddress
import socket
import zlib
from contextlib import aclosing, suppress
from typing import Any, NamedTuple

import httpx

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE
from ...core.base.text import excerpt
from ...core.models.network import RoutedTransport, proxy_variable, remedy_for
from ...importers.materials import limits
from ...importers.materials.download import redirected
from ...importers.materials.locations import check_url

SECONDS: float = 30
REPLY_BYTES = 4 * MEGABYTE
PAGE_BYTES = 30 * MEGABYTE
_HEADERS = {"user-agent": "thoughtdag", "accept": "*/*", "accept-encoding": "gzip"}
_TRANSLATED = ipaddress.ip_network("64:ff9b::/96")  # these carry an IPv4 address in their last four bytes
_UNICAST = ipaddress.ip_network("2000::/3")
# Clouds serve a machine its own credentials here, though some Pythons call these addresses global.
_OF_CLOUDS = (ipaddress.ip_network("192.0.0.0/24"), ipaddress.ip_network("168.63.129.16/32"))
_ADVICE = {401: "Check its key.", 403: "It refuses this request.", 429: "Try again later."}


class Reply(NamedTuple):
    response: httpx.Response
    body: bytes


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        inner = address.ipv4_mapped or address.sixtofour
        if address in _TRANSLATED:
            inner = ipaddress.IPv4Address(address.packed[-4:])
        return is_public(str(inner)) if inner else address in _UNICAST and address.is_global
    return address.is_global and not address.is_multicast and not any(address in each for each in _OF_CLOUDS)


async def ask(service: str, method: str, url: str, headers: dict[str, str], **content: Any) -> bytes:
    """It asks a service that the user has named. No redirect is followed, since a key would go along."""
    try:
        request = httpx.Request(method, url, headers=_HEADERS | headers, **content)
        async with asyncio.timeout(SECONDS):
            reply = await _send(request, service, REPLY_BYTES)
    except TimeoutError:
        raise Problem(f"{service} did not answer in {SECONDS:g} seconds. Try again later.") from None
    except (httpx.InvalidURL, ValueError):
        raise Problem(f"The address of {service} is not a web address. Check the settings.") from None
    except httpx.HTTPError as error:
        raise _unreachable(service, url, error) from None
    return _accepted(reply, service).body


async def page(url: str) -> Reply:
    try:
        async with asyncio.timeout(SECONDS):
            for _ in range(limits.REDIRECTS + 1):
                reply = await _public_page(httpx.URL(check_url(url)))
                if not reply.response.has_redirect_location:
                    return _accepted(reply, "The page's server")
                url = redirected(url, reply.response.headers["location"])
    except TimeoutError:
        raise Problem(f"The page did not arrive in {SECONDS:g} seconds. Try another result.") from None
    except (httpx.InvalidURL, ValueError):
        raise Problem(f"'{excerpt(url, 80)}' is not a web address.") from None
    except (httpx.HTTPError, OSError) as error:
        raise _unreachable("the page's server", url, error) from None
    raise Problem(f"The page redirects more than {limits.REDIRECTS} times. Try another result.")


async def _public_page(url: httpx.URL) -> Reply:
    host = url.raw_host.decode()
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    if not all(map(is_public, addresses)):
        raise Problem(f"{excerpt(host, 80)} is a private address, which is never fetched.")
    if proxy_variable(str(url)):
        return await _send(httpx.Request("GET", url, headers=_HEADERS), "The page", PAGE_BYTES)

    async def through(address: str) -> Reply:
        # The connection goes to the address that was checked, since a second lookup may give another.
        request = httpx.Request("GET", url, headers=_HEADERS, extensions={"sni_hostname": host})
        request.url = url.copy_with(host=address)
        return await _send(request, "The page", PAGE_BYTES, route=url)

    for address in addresses[:-1]:
        with suppress(httpx.ConnectError):
            return await through(address)
    return await through(addresses[-1])


async def _send(request: httpx.Request, source: str, limit: int, route: httpx.URL | None = None) -> Reply:
    async with RoutedTransport() as routes:
        # Loading the certificates takes a while.
        transport = await asyncio.to_thread(routes.route, str(route or request.url))
        response = await transport.handle_async_request(request)
        body = bytearray()
        # The chunks are read raw, since httpx would unpack a chunk whole, however large it grows.
        async with aclosing(response):
            if response.is_success:
                async for chunk in response.aiter_raw():
                    body += chunk
                    if len(body) > limit:
                        break
    data = bytes(body)
    if len(data) <= limit and "gzip" in response.headers.get("content-encoding", "").lower():
        try:
            data = await asyncio.to_thread(zlib.decompressobj(wbits=31).decompress, data, limit + 1)
        except zlib.error:
            raise Problem(f"{source} came damaged. Try again.") from None
    if len(data) > limit:
        raise Problem(f"{source} is over the limit of {limit // MEGABYTE} MB.")
    return Reply(response, data)


def _accepted(reply: Reply, source: str) -> Reply:
    if reply.response.is_success:
        return reply
    status = reply.response.status_code
    answer = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
    advice = _ADVICE.get(status, "Try again later." if status >= 500 else "Check its address.")
    raise Problem(f"{source} answered {answer}. {advice}")


def _unreachable(source: str, url: str, error: Exception) -> Problem:
    cause = excerpt(str(error) or type(error).__name__, 120)
    return Problem(f"Cannot reach {source}: {cause}. {remedy_for(url, error)}".rstrip())
