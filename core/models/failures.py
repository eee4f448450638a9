"""This module turns a server's error into a failure that says what to do."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ..base.errors import Problem
from ..base.json_values import Json, pick
from ..base.text import one_line
from .bodies import join_roles
from .caching import unmarked
from .endpoint import Endpoint


class ModelError(Problem):
    """The model gave no complete answer."""


class Unreachable(ModelError):
    """No connection was ever made, so nothing was sent."""


class ImageRefused(ModelError):
    """The model cannot read an image in the request. Sending the rest alone would hide that."""


class Overflow(ModelError):
    """The server refused the request's size. `window` is its limit, if it said."""

    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window


class OverAllowance(ModelError):
    """One request is more than the account may send in a minute. Waiting cannot help, nor can a window."""


class CapTooLow(ModelError):
    """Reasoning used up the output cap before the answer began."""


class Transient(ModelError):
    """Trying again may work. `wait` is the pause that the server asked for, in seconds."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


LONGEST_WAIT = 60

# These stay strings, since most commands meet no error and need not compile them.
_OVERFLOW = (
    r"context_length_exceeded|exceed_context_size|(prompt|input) is too long|maximum context length"
    r"|(exceed|longer than|greater than).{0,40}context (length|size|window|limit)"
    r"|exceeds the maximum number of tokens"
)
_WINDOW = r"(?:context (?:length|size|window)(?: is| of(?: only)?)? \(?|tokens > )(\d{1,9})\b"
_RATE = r"per (?:min|hour|day)|\b[io]?tp[md]\b|rate.limit"
_ALLOWANCE = r"limit:? (\d[\d,]{0,14}), requested:? ~?(\d[\d,]{0,14})"
_CAP_REACHED = r"output limit was reached|try again with higher max_\w*tokens"
_STATED_WAIT = (
    r"(?:retrydelay\W+|(?:retry|try again) (?:in|after) )"
    r"(?:(\d{1,6})h)?(?:(\d{1,6})m(?!s))?(\d{1,9}(?:\.\d+)?) ?(ms|s)"
)
_NO_CREDIT = "insufficient_quota|enforced_spend_limit_reached"
_BUSY = "overloaded|rate_limit|server_error|api_error|unavailable"
_NO_IMAGES = (
    r"image input is not supported|unsupported content part type"  # llama.cpp, with the status 500
    r"|image.url is only supported"  # OpenAI
    r"|unknown variant .image_url|enum chatcompletionrequestcontent|sequence, expected a string"  # DeepSeek
    r"|no endpoints found that support image"  # OpenRouter, with the status 404
    r"|not a multimodal model|image\(s\) may be provided"  # vLLM
    r"|does not support image|cannot process images"  # LM Studio
    r"|required for image input"  # Ollama
)
_NO_TOOLS = (
    r"does not support tools"  # Ollama
    r"|no endpoints found that support tool use"  # OpenRouter, with the status 404
    r"|tools param requires --jinja"  # llama.cpp, with the status 500
    r"|requires --enable-auto-tool-choice"  # vLLM
)
_BASE64 = r"(?<=base64,)[\w+/=\\]+|[A-Za-z0-9+/]{100,}=*"


def is_error(event: Json) -> bool:
    return bool(event.get("error")) or "error" in (
        event.get("object"),
        pick(str, event, "choices", 0, "finish_reason"),
    )


def explain(
    endpoint: Endpoint,
    status: int,
    body: Any,
    headers: Mapping[str, str],
    redact: Callable[[str], str],
    images: bool,
    if_not_found: str,
) -> ModelError:
    """`body` is parsed JSON or plain text. An error inside a stream has the status 200.

    `images` says that the request held one.
    """
    body = pick(dict, body, 0) or body
    error = pick(dict, body, "error") or pick(dict, body, "choices", 0, "error") or body
    words = (pick(str, error, *path) for path in (["message"], ["error"], ["detail"], []))
    # Redacted before it is cut, or half of a key could remain.
    said = redact(next(filter(None, words), str(body or "")))
    said = one_line(re.sub(_BASE64, "…", said) if images else said, 300).rstrip(".") or "no reason given"
    clues = str(body).lower()
    cause = f"{endpoint.name} " + ("failed" if status == 200 else f"answered {status}") + f": {said}."
    if status == 200:
        status = pick(int, error, "code") or (503 if re.search(_BUSY, clues) else status)

    if _exceeds_allowance(status, clues):
        return OverAllowance(
            f"{cause} That is the account's cap on tokens per minute, so waiting will not help. "
            "Send less, lower the endpoint's max_tokens, or move to a higher tier."
        )
    if status == 400 and re.search(_CAP_REACHED, clues):
        return CapTooLow(f"{cause} Raise the endpoint's max_tokens.")
    # It is an image's bytes, and not tokens, that make a body too large for a gateway.
    if images and (re.search(_NO_IMAGES, clues) or (status == 413 and not re.search(_OVERFLOW, clues))):
        return ImageRefused(cause)
    if status == 413 or (status != 429 and re.search(_OVERFLOW, clues)):
        stated = re.search(_WINDOW, clues)
        window = pick(int, error, "n_ctx") or (int(stated[1]) if stated else None)
        return Overflow(f"{cause} Switch off some wires, or use a larger window.", window)
    if re.search(_NO_TOOLS, clues):
        return ModelError(f"{cause} Switch the tools off, or choose a model that can use them.")
    if status == 402 or re.search(_NO_CREDIT, clues):
        return ModelError(f"{cause} Check the account's credit and spending limit.")
    if status in (401, 403):
        return ModelError(f"{cause} Check the API key.")
    if status == 404:
        return ModelError(f"{cause} {if_not_found}")
    if 300 <= status < 400:
        target = one_line(redact(headers.get("location", "another address")), 200)
        return ModelError(f"{endpoint.name} redirects to {target}. If you trust that, connect to it instead.")
    for fault in FAULTS:
        if re.search(fault.sign, clues):
            return fault(cause)
    if images and status in (400, 415, 422) and "image" in clues:  # too large, or of the wrong kind
        return ImageRefused(cause)
    advice = headers.get("x-should-retry")
    if advice == "true" or (advice != "false" and (status in (408, 409, 429) or status >= 500)):
        wait = _asked_wait(headers, clues)
        if wait and wait > LONGEST_WAIT:
            return ModelError(f"{cause} Ask again in {wait:,.0f} seconds.")
        return Transient(f"{cause} Ask again in a moment.", wait)
    return ModelError(f"{cause} Check the server and the endpoint's settings, then ask again.")


def _exceeds_allowance(status: int, clues: str) -> bool:
    if status not in (413, 429) or not re.search(_RATE, clues):
        return False
    if figures := re.search(_ALLOWANCE, clues):
        limit, requested = (int(each.replace(",", "")) for each in figures.groups())
        return requested > limit
    return status == 413 or "request too large" in clues


def _asked_wait(headers: Mapping[str, str], clues: str) -> float | None:
    from email.utils import parsedate_to_datetime

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    # Gemini sends no header, and states the wait in the error.
    if stated := re.search(_STATED_WAIT, clues):
        hours, minutes, rest = (float(each or 0) for each in stated.groups()[:3])
        return 3600 * hours + 60 * minutes + (rest / 1000 if stated[4] == "ms" else rest)
    return None


class Misshapen(ModelError):
    sign: str  # a pattern in the server's error, in lower case
    change: str  # completes "Sent again …"

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Check the endpoint's settings, or use another model.")
        self.cause = cause

    def mend(self, body: Json) -> Json:
        return body


class RolesMustAlternate(Misshapen):
    sign = r"must alternate|alternat\w+ .{0,30}(role|user)|(successive|consecutive) (user|role)"
    change = "with adjacent messages of one role joined"

    def mend(self, body: Json) -> Json:
        return body | {"messages": join_roles(body["messages"])}


class NoSystemRole(RolesMustAlternate):
    sign = r"system (role|messages?) (is |are )?not supported"
    change = "with the system text joined to the user's"

    def mend(self, body: Json) -> Json:
        messages = [m | {"role": "user"} if m["role"] == "system" else m for m in body["messages"]]
        return super().mend(body | {"messages": messages})


class NoStreamOptions(Misshapen):
    sign = "stream_options"
    change = "without stream_options"

    def mend(self, body: Json) -> Json:
        return {name: value for name, value in body.items() if name != "stream_options"}


class NoMaxTokens(Misshapen):
    sign = "max_completion_tokens"
    change = "with max_completion_tokens"

    def mend(self, body: Json) -> Json:
        return {"max_completion_tokens" if name == "max_tokens" else name: v for name, v in body.items()}


class NoCacheMarks(Misshapen):
    sign = "cache_control|prompt_cache_"
    change = "without marks for the cache"

    def mend(self, body: Json) -> Json:
        return unmarked(body)


class NoEncryptedReasoning(Misshapen):
    sign = "encrypted content is not supported"
    change = "without asking for encrypted reasoning"

    def mend(self, body: Json) -> Json:
        return {name: value for name, value in body.items() if name != "include"}


FAULTS = (NoSystemRole, RolesMustAlternate, NoStreamOptions, NoMaxTokens, NoCacheMarks, NoEncryptedReasoning)
