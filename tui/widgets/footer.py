"""The footer shows the keys that apply now, or a message in their place."""

import time
from collections.abc import Callable
from typing import Literal

from textual.strip import Strip
from textual.timer import Timer

from .blocks import paragraph
from .cells import fit, hints, width_of
from .document import render_block
from .lines import Painted

Tone = Literal["good", "warning", "error"]
Hints = list[tuple[str, str]]

MESSAGE_SECONDS = 4
MESSAGE_LINES = 6
_GLYPHS = {"good": " ✓ ", "warning": " ! ", "error": " ✗ "}


class Footer(Painted):
    DEFAULT_CSS = "Footer { height: 1; }"

    def __init__(self, offered: Callable[[], tuple[Hints, Hints]]) -> None:
        super().__init__()
        self._offered = offered
        self._offers: Hints | None = None
        self._said_at = 0.0
        self.lines = 1
        self.message = ""
        self.tone: Tone = "good"
        self._timer: Timer | None = None

    def say(self, message: str, tone: Tone = "good", offers: Hints | None = None) -> None:
        """Good news fades. Anything else stays until the next command, and may take several lines."""
        if self._timer:
            self._timer.stop()
        self.message, self.tone, self._offers, self._said_at = message, tone, offers, time.monotonic()
        self._timer = self.set_timer(MESSAGE_SECONDS, self.clear) if message and tone == "good" else None
        self.on_resize()
        self.repaint()

    def clear(self) -> None:
        self.say("")

    def expire_if_read(self) -> None:
        if self.message and time.monotonic() - self._said_at > MESSAGE_SECONDS:
            self.clear()

    def expire(self) -> None:
        """Drop the message with the next repaint, so that this alone costs no frame."""
        self.message = ""
        self.on_resize()

    def on_resize(self) -> None:
        wraps = self.message and self.tone != "good"
        lines = min(MESSAGE_LINES, len(self._wrapped(self.size.width or 80))) + 1 if wraps else 1
        if lines != self.lines:
            self.styles.height = self.lines = lines

    def _wrapped(self, width: int) -> list[Strip]:
        style = getattr(self.palette, self.tone)
        lines = render_block(paragraph((self.message[:2000], style)), max(1, width - 3), self.palette)
        return [fit([("" if y else _GLYPHS[self.tone], style)], [], 3) + line for y, line in enumerate(lines)]

    def paint(self, width: int, height: int) -> list[Strip]:
        palette = self.palette
        left, right = self._offered()
        ending = hints(right, palette)
        if self.message and self.tone == "good":
            news = [(_GLYPHS["good"], palette.good), (self.message, palette.text)]
            if self._offers:
                return [fit(news, hints(self._offers, palette), width)]
            # The usual hints come back when the message fades, so they give way to it.
            return [fit(news, ending if width_of(news) + width_of(ending) < width else [], width)]
        while left and width_of(hints(left, palette)) + width_of(ending) >= width:
            left = left[:-1]
        said = self._wrapped(width)[: height - 1] if self.message else []
        return [*said, fit(hints(left, palette), ending, width)]
