"""This module reads JSON events from a response, whether it holds server-sent events, JSON lines or one plain
body.
"""

import asyncio
import json
import re
from codecs import BOM_UTF8
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator
from typing import Any

from ..base.files import MEGABYTE
from ..base.json_values import Json
from .failures import ModelError

EVENT_LIMIT = 16 * MEGABYTE
STREAM_LIMIT = 256 * MEGABYTE

_DEEPEST = 32
_NO_COUNT = re.compile(rb"[\s:,\[]-\d|\d{19}")
_ARGUMENTS = ("arguments", "input")
_LINE_END = re.compile(rb"\r\n|\r|\n")
_KEEP_ALIVE = re.compile(rb"(?i)\W*(ping|pong|keep.?alive|heartbeat)\W*")


def _whole(digits: str) -> int | None:
    return int(digits) if len(digits) < 100 else None


_DECODER = json.JSONDecoder(parse_int=_whole, parse_constant=lambda _: None)  # a receipt cannot hold NaN


def parse(data: bytes | bytearray) -> Any:
    """None unless it is JSON. The standard parser is used because it accepts lone surrogates."""
    try:
        value = _DECODER.decode(data.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    is_odd = data.count(b"[") + data.count(b"{") > _DEEPEST or _NO_COUNT.search(data)
    return _tamed(value, _DEEPEST, True) if is_odd else value


def _tamed(value: Any, levels: int, counts: bool) -> Any:
    """Cuts off nesting deeper than any API uses, which would overflow the stack of whatever walks it.

    Outside a call's arguments every whole number is a count, and a server may send -1 for an unknown one.
    """
    if isinstance(value, dict | list) and not levels:
        return None
    if isinstance(value, dict):
        return {
            key: _tamed(each, levels - 1, counts and key not in _ARGUMENTS) for key, each in value.items()
        }
    if isinstance(value, list):
        return [_tamed(each, levels - 1, counts) for each in value]
    return None if counts and isinstance(value, int) and not 0 <= value < 10**18 else value


async def read_events(chunks: AsyncIterable[bytes]) -> AsyncGenerator[Json, None]:
    """Ends at `[DONE]` or with the bytes. An event that was cut short is left out."""
    pending = bytearray()  # an event that spans lines
    name = b""  # of the server-sent event that is being read
    server_sent = False
    async for line in _lines(chunks):
        field, _, value = line.partition(b":")
        if field in (b"data", b"error"):
            server_sent = True
            line = value.strip() if field == b"data" else b'{"error":%b}' % value
            if line == b"[DONE]":
                return
            if not line:
                continue
        elif field == b"event":
            name = value.strip()
            continue
        elif line.strip() and (server_sent or not pending) and not line.lstrip().startswith((b"{", b"[")):
            continue  # the standard has clients ignore comments, and fields that they do not know
        if not line.strip():
            if pending and server_sent:
                if event := _event(name, bytes(pending)):
                    yield event
                pending.clear()
            name = b""
        elif not pending and isinstance(event := parse(line), dict):
            yield event
        else:
            pending += line + b"\n"
            check_size(len(pending))
    if isinstance(event := parse(pending), dict):
        yield event


def _event(name: bytes, data: bytes) -> Json | None:
    """None for one that only keeps the connection alive."""
    if isinstance(event := parse(data), dict):
        return event
    if name == b"error":
        return {"error": data.decode(errors="replace").strip()}
    if _KEEP_ALIVE.fullmatch(data) or (name not in (b"", b"message") and not data.startswith(b"{")):
        return None
    raise ModelError("The server sent a garbled event. Check the server, then ask again.")


def check_size(size: int, limit: int = EVENT_LIMIT) -> None:
    if size > limit:
        raise ModelError(
            f"The server sent over {limit // MEGABYTE} MB at once. Check that it serves a model."
        )


async def _lines(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    # Split as bytes: text splitters also break at U+2028 and U+0085, which servers send raw in JSON.
    line = bytearray()
    total = count = 0
    after_return = False
    async for chunk in chunks:
        total += len(chunk)
        *ends, rest = _LINE_END.split(chunk.removeprefix(b"\n") if after_return else chunk)
        after_return = chunk.endswith(b"\r") if chunk else after_return
        for end in ends:
            yield bytes(line + end).removeprefix(BOM_UTF8)
            line.clear()
            count += 1
            if count % 64 == 0:
                await asyncio.sleep(0)  # a burst of events must not hold up the screen
        line += rest
        check_size(len(line))
        check_size(total, STREAM_LIMIT)
    if line:
        yield bytes(line).removeprefix(BOM_UTF8)
