"""The driver writes fewer bytes for a slow link, can keep to ASCII, and outlives its terminal."""

import os
import re
import threading
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache

from textual import events
from textual.message import Message

from ...core.base.glyphs import in_ascii
from .internals import SturdyDriver, TerminalParser

_RESET = "\x1b[0m"
# A piece of text as Rich writes it, and a move of the cursor after it, which no style affects.
_PIECE = re.compile(r"\x1b\[([\d;]+)m([^\x1b\n]*)\x1b\[0m((?:\x1b\[\d+;\d+H)?)")
_RUN = re.compile(f"(?:{_PIECE.pattern}){{2,}}")
_CODE = re.compile(r"[34]8;(?:2;\d+;\d+;\d+|5;\d+)|\d+")

Pen = tuple[str, str, str]  # attributes, colour, background


@lru_cache(1024)
def _pen(codes: str) -> Pen:
    kinds: tuple[list[str], ...] = ([], [], [])
    for code in _CODE.findall(codes):
        kinds[1 if re.match(r"[39]\d", code) else 2 if re.match(r"(4|10)\d", code) else 0].append(code)
    return ";".join(kinds[0]), ";".join(kinds[1]) or "39", ";".join(kinds[2]) or "49"


@lru_cache(4096)
def _change(old: Pen, new: Pen) -> str:
    codes = ["0", *new] if old[0] != new[0] else [b for a, b in zip(old, new, strict=True) if a != b]
    return f"\x1b[{';'.join(filter(None, codes))}m" if codes else ""


def _joined(run: re.Match[str]) -> str:
    written, pen = [], _pen("")
    for codes, text, move in _PIECE.findall(run[0]):
        new = _pen(codes)
        if not (new[0] or pen[0] or text.strip(" ")):  # a plain space has no colour
            new = "", pen[1], new[2]
        written.append(f"{_change(pen, new)}{text}{move}")
        pen = new
    return "".join(written) + _RESET


def shortened(data: str) -> str:
    """Draw the same picture in fewer bytes. Textual restates each piece's style; this sends only changes."""
    return _RUN.sub(_joined, data)


class Driver(SturdyDriver):
    def write(self, data: str) -> None:
        super().write(shortened(data))


class AsciiDriver(Driver):
    """Symbols are swapped on their way out, so no screen has to know of it."""

    def write(self, data: str) -> None:
        super().write(in_ascii(data, self.encoding))


WATCH_SECONDS = 0.25
LINGER_SECONDS = 10.0


def is_gone() -> bool:
    return not os.isatty(0)


def let_go() -> None:
    """Detach from a dead terminal. It is always ready to be read, so whoever waits for it would spin."""
    silent, _ = os.pipe()  # its other end stays open, and nothing is ever written to it
    os.set_blocking(silent, False)  # a thread may already have been told that it can read
    os.dup2(silent, 0)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for output in (1, 2):
        os.dup2(nowhere, output)


def end_soon() -> None:
    """Force an exit after a short delay. Call this once everything is saved.

    A thread may be waiting for a lock or a key, and nobody is left to press ctrl+c.
    """
    timer = threading.Timer(LINGER_SECONDS, os._exit, [1])
    timer.daemon = True
    timer.start()


ESCAPE, PASTE_START, PASTE_END = "\x1b", "\x1b[200~", "\x1b[201~"
SEQUENCE_SECONDS = 0.05  # the rest of a key's sequence comes within this
_CONTINUATIONS = "[O\x7f"


class InputParser(TerminalParser):
    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._held = ""  # what may be the start of a marker
        self._held_since = 0.0
        self._paste: list[str] | None = None

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            yield from super().feed(data)
            return
        rest, self._held = self._held + data, ""
        while rest:
            if self._paste is not None:
                text, ended, rest = rest.partition(PASTE_END)
                if not ended:
                    text, self._held = text[: -len(PASTE_END)], text[-len(PASTE_END) :]
                self._paste.append(text)
                if ended:
                    yield events.Paste("".join(self._paste).replace("\0", ""))
                    self._paste = None
            elif rest.startswith(PASTE_START):
                self._paste, rest = [], rest.removeprefix(PASTE_START)
            elif PASTE_START.startswith(rest):
                self._held, self._held_since, rest = rest, time.monotonic(), ""
            elif rest[0] == ESCAPE and rest[1] not in _CONTINUATIONS:
                yield events.Key("escape", ESCAPE)
                rest = rest[1:]
            else:
                end = rest.find(ESCAPE, 1) % (len(rest) + 1)
                yield from super().feed(rest[:end])
                rest = rest[end:]

    def tick(self) -> Iterator[Message]:
        if self._held and self._paste is None and time.monotonic() - self._held_since > SEQUENCE_SECONDS:
            held, self._held = self._held, ""
            yield from [events.Key("escape", ESCAPE)] if held == ESCAPE else super().feed(held)
        yield from super().tick()
