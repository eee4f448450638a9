"""This turns what the terminal sends into keys, pastes and reports, and drops what it does not know.

Textual's parser types out a sequence that is long or unknown, and raises on some that are well formed.
"""

import re
from collections.abc import Iterator

from textual import events
from textual.message import Message

from ..keys.inputs import LONGEST_TYPED_LINE, Burst, Escaped, has_several_lines
from .internals import Reports, known_key
from .sequences import meaning

ESCAPE, PASTE_START, PASTE_END = "\x1b", "\x1b[200~", "\x1b[201~"

# Each of these is the silence after which no more of the thing is expected.
ESCAPE_SECONDS = 0.06
BURST_SECONDS = 0.06
LONG_BURST_SECONDS = 0.2
SEQUENCE_SECONDS = 0.5
PASTE_SECONDS = 2.0

_TEXT = re.compile(r"[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]+")
# A reply is told from Alt with ], P or _ by how it begins.
_REPLY = r"(?:\]\d+;|P[>!\d][|$+]|_G)[^\x00-\x1f]*+"
_SEQUENCE = re.compile(
    rf"""\x1b(?:
        \[\[[A-E]                   # a function key of the Linux console
      | \[M[^\x00-\x1f]{{3}}        # a mouse report of the oldest kind
      | \[\d+\$(?!y)                # a shifted key of rxvt
      | \[[!-?]*+[@-~]
      | O[\d;]*+[A-FHMP-Sa-dj-y]
      | {_REPLY}(?:\x07|\x1b\\)
    )""",
    re.VERBOSE | re.ASCII,
)
_UNFINISHED = re.compile(
    rf"\x1b?\x1b(?:\[\[|\[M[^\x00-\x1f]{{0,2}}|\[(?!\d+\$)[!-?]*+|O[\d;]*+|\]\d*|P[>!\d]?|_|{_REPLY}\x1b?)?\Z",
    re.ASCII,
)
_BROKEN = re.compile(rf"\x1b(?:\[[!-?]++|{_REPLY})", re.ASCII)


class InputParser:
    def __init__(self) -> None:
        self._reports = Reports()
        self._held = ""  # a sequence or a marker that is not whole yet
        self._paste: list[str] | None = None
        self._paste_stalled = False
        self._burst = ""  # the start of the burst that is still open

    @property
    def waiting(self) -> bool:
        """Whether a silence would settle something."""
        return bool(self._held or self._burst or self._paste)

    def feed(self, data: str) -> Iterator[Message]:
        if self._paste_stalled and len(data) < len(PASTE_END) and PASTE_END not in self._held + data:
            # A link that resumes brings at least the end marker. This is a key, so the marker was lost.
            self._paste, self._held = None, ""
        self._paste_stalled = False
        data, self._held, at = self._held + data, "", 0
        while at < len(data):
            if self._paste is not None:
                found, at = self._pasted(self._paste, data, at)
            elif _UNFINISHED.match(data, at):
                self._held = data[at:]
                return
            else:
                found, at = self._next(data, at)
            yield from self._marked(found)

    def silence(self, seconds: float) -> Iterator[Message]:
        """Settle what was waiting for more, now that nothing has come for so long."""
        if self._paste is not None:
            if seconds >= PASTE_SECONDS:
                text = "".join(self._paste)
                self._paste, self._paste_stalled = [], True
                yield from self._marked(_paste_of(text) if text else "")
            return
        could_be_keys = len(self._held.lstrip(ESCAPE)) <= 1
        if self._held and seconds >= (ESCAPE_SECONDS if could_be_keys else SEQUENCE_SECONDS):
            held, self._held, at = self._held, "", 0
            while could_be_keys and at < len(held):
                found, at = self._next(held, at)
                yield from self._marked(found)
        is_long = has_several_lines(self._burst) or len(self._burst) > LONGEST_TYPED_LINE
        if not self._held and seconds >= (LONG_BURST_SECONDS if is_long else BURST_SECONDS):
            yield from self._end_of_burst()

    def _marked(self, found: Message | str) -> Iterator[Message]:
        if isinstance(found, str):
            if found:
                self._burst = (self._burst + found)[: LONGEST_TYPED_LINE + 1]
                yield Burst(found)
            return
        if isinstance(found, events.Key | events.Paste):
            yield from self._end_of_burst()
        yield found

    def _end_of_burst(self) -> Iterator[Message]:
        if self._burst:
            self._burst = ""
            yield Burst("", last=True)

    def _pasted(self, parts: list[str], data: str, at: int) -> tuple[Message | str, int]:
        if (end := data.find(PASTE_END, at)) >= 0:
            self._paste = None
            return _paste_of("".join(parts) + data[at:end]), end + len(PASTE_END)
        cut = data.rfind(ESCAPE, at)
        if cut < 0 or not PASTE_END.startswith(data[cut:]):
            cut = len(data)
        parts.append(data[at:cut])
        self._held = data[cut:]
        return "", len(data)

    def _next(self, data: str, at: int) -> tuple[Message | str, int]:
        """Read one message or one run of text, and return it with the place where it ends."""
        if text := _TEXT.match(data, at):
            return text[0], text.end()
        if data[at] != ESCAPE:
            return known_key(data[at]) or "", at + 1
        if data.startswith(PASTE_START, at):
            self._paste = []
            return "", at + len(PASTE_START)
        if sequence := _SEQUENCE.match(data, at):
            return self._reports.read(sequence[0]) or meaning(sequence[0]), sequence.end()
        if broken := _BROKEN.match(data, at):
            return "", broken.end()
        return _after_escape(data, at + 1)


def _after_escape(data: str, at: int) -> tuple[Message, int]:
    second: events.Key | str | None = None
    end = at + 1
    if sequence := _SEQUENCE.match(data, at):
        second, end = meaning(sequence[0]), sequence.end()
    elif data[at:end] not in ("", ESCAPE):
        second = known_key(data[at])
    if isinstance(second, events.Key):
        return Escaped(second), end
    return events.Key("escape", ESCAPE), at


def _paste_of(text: str) -> events.Paste:
    return events.Paste(text.replace("\0", ""))
