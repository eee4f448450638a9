"""Every view builds on these Line API widgets, which draw only what is visible and send only what changed."""

from collections.abc import Callable
from itertools import takewhile
from typing import Protocol, cast

from rich.segment import Segment
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ...themes.palette import Palette
from .cells import Pieces, fit

WHEEL_LINES = 3


class Themed(Protocol):
    palette: Palette


class Painted(Widget):
    ALLOW_SELECT = False

    def __init__(self, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._painted: list[Strip] = []
        self._painted_for: object = None

    @property
    def palette(self) -> Palette:
        return cast(Themed, self.app).palette

    def paint(self, width: int, height: int) -> list[Strip]:
        raise NotImplementedError

    def repaint(self) -> None:
        width = self.size.width
        if self._painted_for != (self.size, self.palette.name):
            self._painted_for = None
            self.refresh()
            return
        before, self._painted = self._painted, self._fill()
        pairs = enumerate(zip(before, self._painted, strict=True))
        changed = [_difference(old, new, y, width) for y, (old, new) in pairs if old != new]
        if changed:
            self.refresh(*changed)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._painted_for != (self.size, self.palette.name):
            self._painted = self._fill()
            self._painted_for = (self.size, self.palette.name)
        # There is no border or padding to add, so Textual's own per-line work can be skipped.
        style, background, filters = self.rich_style, self.background_colors[1], self.get_line_filters()
        strips = []
        for strip in self._painted[crop.y : crop.bottom]:
            # A Strip is slow to make, so there is one for each line and not one for each step.
            segments = list(Segment.apply_style(strip, style))
            for each in filters:
                segments = each.apply(segments, background)
            strips.append(Strip(segments, strip.cell_length).crop(crop.x, crop.right))
        return strips

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._painted_for = None

    def _fill(self) -> list[Strip]:
        width, height = self.size
        strips = self.paint(width, height)[:height] if width and height else []
        return strips + [fit([], [], width)] * (height - len(strips))


def _difference(old: Strip, new: Strip, y: int, width: int) -> Region:
    """Return the region to repaint, which leaves out the end that the new line shares with the old.

    The start cannot be left out, since Textual always draws from there.
    """
    same = takewhile(lambda pair: pair[0] == pair[1], zip(reversed(old), reversed(new), strict=False))
    kept = (
        sum(segment.cell_length for segment, _ in same) if old.cell_length == new.cell_length == width else 0
    )
    return Region(0, y, max(1, width - kept), 1)


class Bar(Painted):
    """One line, with a left and a right side."""

    def __init__(self, content: Callable[[int], tuple[Pieces, Pieces]], id: str | None = None) -> None:
        super().__init__(id)
        self._content = content

    def paint(self, width: int, height: int) -> list[Strip]:
        return [fit(*self._content(width), width)]


class LineView(Painted):
    """This is a view that the movement keys move through. Its last column is a scroll bar."""

    def move(self, lines: int) -> None:
        raise NotImplementedError

    def jump(self, to_end: bool) -> None:
        raise NotImplementedError

    def page(self, direction: int) -> None:
        self.move(direction * max(1, self.size.height // 2))

    def with_scroll_bar(self, strips: list[Strip], start: float, end: float) -> list[Strip]:
        """`start` and `end` are the shares of the whole at which the view begins and ends."""
        height = len(strips)
        length = max(1, round((end - start) * height))
        first = height - length if end >= 1 else min(int(start * height), height - length)
        thumb = range(first, first + length) if end - start < 1 else range(0)
        style = self.palette.border
        return [
            Strip([*strip, Segment("▐" if y in thumb else " ", style)], strip.cell_length + 1)
            for y, strip in enumerate(strips)
        ]

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.move(WHEEL_LINES)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.move(-WHEEL_LINES)


def scrolled(top: int, cursor: int, total: int, height: int) -> int:
    """The first line to show. It moves by half pages, so that most keys repaint two rows."""
    margin = min(2, (height - 1) // 2)
    if not top + margin <= cursor < top + height - margin:
        top = cursor - height // 2
    return max(0, min(top, total - height))
