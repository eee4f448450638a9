"""Reading the terminal's bytes, where Textual's parser is not safe for us.

It turns a paste that holds an escape code into keystrokes, which here are commands, and it reads Esc
followed quickly by a key as Alt with that key.
"""

import time
from collections.abc import Iterable, Iterator

from textual import events
from textual.message import Message

from .internals import TerminalParser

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
