"""The driver writes fewer bytes for a slow link, can keep to ASCII, and outlives its terminal."""

import codecs
import math
import os
import re
import select
import threading
from contextlib import suppress
from functools import lru_cache

from ...core.base.glyphs import in_ascii
from .internals import SturdyDriver
from .parser import InputParser

_RESET = "\x1b[0m"
# A piece of text as Rich writes it, and a move of the cursor after it, which no style affects.
_PIECE = re.compile(r"\x1b\[([\d;]+)m([^\x1b\n]*)\x1b\[0m((?:\x1b\[\d+;\d+H)?)")
_RUN = re.compile(f"(?:{_PIECE.pattern}){{2,}}")
_CODE = re.compile(r"[34]8;(?:2;\d+;\d+;\d+|5;\d+)|\d+")
# Textual asks for the kitty keyboard protocol, under which some terminals lose what an input method types.
_KITTY_FLAGS = re.compile(r"\x1b\[(?:>\d+|<)u")
_WAITING_SECONDS, _IDLE_SECONDS = 0.02, 0.1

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
        if not _KITTY_FLAGS.fullmatch(data):
            super().write(shortened(data))

    def run_input_thread(self) -> None:
        parser = InputParser()
        with suppress(OSError):  # the terminal has gone
            self._read_keys(parser)
        for message in parser.silence(math.inf):
            self.process_message(message)

    def _read_keys(self, parser: InputParser) -> None:
        # A terminal that is not set to UTF-8 sends bytes that cannot be read.
        decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
        # Only time spent listening counts as silence, so a busy machine does not cut a paste in two.
        silence = 0.0
        while not self.exit_event.is_set():
            patience = _WAITING_SECONDS if parser.waiting else _IDLE_SECONDS
            if not select.select([self.fileno], [], [], patience)[0]:
                silence += patience
                messages = parser.silence(silence)
            elif data := os.read(self.fileno, 1 << 16):
                silence = 0.0
                messages = parser.feed(decoder.decode(data))
            else:
                return
            for message in messages:
                self.process_message(message)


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
