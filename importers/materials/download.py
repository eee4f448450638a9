"""This downloads an address. It runs in a child process, where even a name lookup can be stopped."""

import io
from urllib.parse import urljoin, urlsplit

import httpx

from ...core.base.errors import Problem
from ...core.base.text import excerpt
from ...core.models.endpoint import is_loopback
from ...core.models.network import certificates_for, proxy_for, remedy_for
from . import limits
from .formats import HEAD_BYTES, check_size
from .locations import check_url, is_url

_HEADERS = {
    "user-agent": "thoughtdag",
    "accept": "text/html, application/pdf, text/*;q=0.9, */*;q=0.8",
    "accept-encoding": "gzip",
}


def download(url: str, silence: float) -> tuple[bytes, str, str, str]:
    """The body as it was sent, with its content type, its charset and its content encoding."""
    for _ in range(limits.REDIRECTS + 1):
        host = excerpt(urlsplit(url).hostname, 80)
        try:
            # A client for each hop, so that no cookie is kept.
            with _client(url, silence) as client, client.stream("GET", url) as response:
                headers = response.headers
                if target := response.extensions.get("target"):
                    url = redirected(url, target)
                    continue
                if not response.is_success or response.status_code == httpx.codes.PARTIAL_CONTENT:
                    raise _refused(host, response.status_code)
                body = _body(response, f"The page from {host}")
        except httpx.TimeoutException:
            raise Problem(f"{host} sent nothing for {silence:g} seconds. Try again later.") from None
        except (httpx.ConnectError, httpx.ProxyError) as error:
            remedy = remedy_for(url, error) or "Check the address."
            raise Problem(f"Cannot reach {host}: {excerpt(error, 120)}. {remedy}") from None
        except (httpx.InvalidURL, UnicodeError):
            raise Problem(f"'{excerpt(url, 80)}' is not a web address. Check it.") from None
        except httpx.HTTPError as error:
            raise Problem(f"The download from {host} broke off: {excerpt(error, 120)}. Try again.") from None
        packing = headers.get("content-encoding", "").strip().lower()
        return body, headers.get("content-type", ""), response.charset_encoding or "", packing
    raise Problem(
        f"It redirects more than {limits.REDIRECTS} times. Save it from a browser, and add the file."
    )


def _client(url: str, silence: float) -> httpx.Client:
    def take_target(response: httpx.Response) -> None:
        # httpx would parse it even when it is not to follow, and fail in words of its own.
        if response.has_redirect_location:
            response.extensions["target"] = response.headers.pop("location")

    return httpx.Client(
        auth=httpx.Auth(),  # none, whatever .netrc holds
        headers=_HEADERS,
        timeout=silence,
        trust_env=False,
        proxy=proxy_for(url),
        verify=certificates_for(url),
        event_hooks={"response": [take_target]},
    )


def redirected(url: str, target: str) -> str:
    """Where a redirect leads, if it may be followed."""
    try:
        joined = urljoin(url, target)
    except ValueError:
        joined = ""
    if not is_url(joined):
        raise Problem(f"It redirects to '{excerpt(target, 60)}'. Only http and https are fetched.")
    before, after = (urlsplit(each).hostname or "" for each in (url, check_url(joined)))
    if is_loopback(after) and not is_loopback(before):
        raise Problem(
            f"It redirects to this machine, {excerpt(joined, 60)}. Add that address if you mean it."
        )
    return joined


def _refused(host: str, status: int) -> Problem:
    advice = "Try again later." if status == 429 or status >= 500 else "Check the address."
    if status in (401, 403):
        advice = "Save the page from a browser, and add the file."
    answer = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
    return Problem(f"{host} answered {answer}. {advice}")


def _body(response: httpx.Response, source: str) -> bytes:
    length = response.headers.get("content-length", "")
    stated = int(length) if length.isdecimal() else 0
    if stated > limits.FILE_BYTES:
        raise limits.too_large(source, limits.FILE_BYTES)
    body, head = io.BytesIO(), b""
    # The chunks are read raw, since httpx would unpack a chunk whole, however large it grows.
    for chunk in response.iter_raw():
        body.write(chunk)
        head += chunk[: HEAD_BYTES - len(head)]
        if len(head) == HEAD_BYTES:
            check_size(head, max(stated, body.tell()), source)
    return body.getvalue()
