"""This shows a list of any length, with a cursor."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from textual import events
from textual.message import Message
from textual.strip import Strip

from ...core.base.errors import Problem
from .cells import Pieces, fit, under_cursor
from .lines import LineView, scrolled

_T = TypeVar("_T")


class Row(NamedTuple, Generic[_T]):
    left: Pieces
    value: _T | None = None  # None for a heading, on which the cursor does not stop
    right: Pieces | Callable[[], Pieces] = ()  # a function is called only once its row is in view
    key: str = ""  # chooses it in a menu
    words: str = ""  # what a filter reads besides the row's text


class RowList(LineView, Generic[_T]):
    class Clicked(Message):
        def __init__(self, again: bool) -> None:
            super().__init__()
            self.again = again  # on the row that the cursor was already on

    class Moved(Message):
        pass

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.rows: Sequence[Row[_T]] = ()
        self.index = 0
        self.active = True
        self.empty = ""
        self._top = 0
        self._slow = False
        self._details: dict[Callable[[], Pieces], Pieces] = {}
        self._working = False

    @property
    def value(self) -> _T | None:
        return self.rows[self.index].value if self.rows else None

    def show(self, rows: Sequence[Row[_T]], index: int = 0, slow: bool = False) -> None:
        """With `slow`, the rows' functions are called in a thread."""
        self.rows, self._slow, self._details = rows, slow, {}
        self._settle(index, 1)

    def move(self, lines: int) -> None:
        self._settle(self.index + lines, 1 if lines > 0 else -1)
        self.post_message(self.Moved())

    def jump(self, to_end: bool) -> None:
        self.move(len(self.rows) if to_end else -len(self.rows))

    def _settle(self, index: int, direction: int) -> None:
        last = len(self.rows) - 1
        index = max(0, min(index, last))
        for end, step in ((last + 1, 1), (-1, -1))[::direction]:
            found = next(
                (i for i in range(index, end, step) if self.rows and self.rows[i].value is not None), None
            )
            if found is not None:
                index = found
                break
        self.index = index
        self.repaint()

    def paint(self, width: int, height: int) -> list[Strip]:
        palette, total = self.palette, len(self.rows)
        if not total:
            return [fit([(f" {self.empty}", palette.dim)], [], width)]
        top = self._top = scrolled(self._top, self.index, total, height)
        strips = []
        for index in range(top, min(total, top + height)):
            row = self.rows[index]
            here = self.active and index == self.index and row.value is not None
            right = self._detail(row.right) if callable(row.right) else row.right
            strip = fit([("▌" if here else " ", palette.accent), *row.left], right, width - 1)
            strips.append(under_cursor(strip, palette) if here else strip)
        return self.with_scroll_bar(strips, top / total, (top + height) / total)

    def _detail(self, work: Callable[[], Pieces]) -> Pieces:
        if work not in self._details and not self._slow:
            self._details[work] = _tried(work)
        if work not in self._details and not self._working:
            self._working = True
            # The thread starts after the frame, which it would otherwise slow down.
            self.call_after_refresh(lambda: self.run_worker(self._work_out(work)))
        return self._details.get(work, [("…", self.palette.dim)])

    async def _work_out(self, work: Callable[[], Pieces]) -> None:
        details = self._details
        details[work] = await asyncio.to_thread(_tried, work)
        self._working = False
        self.repaint()

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        index = self._top + offset.y
        if index < len(self.rows) and self.rows[index].value is not None:
            again = index == self.index
            self.move(index - self.index)
            self.post_message(self.Clicked(again))


class LeadingList(RowList[_T]):
    """This list reports a move of its cursor at once, not by a message, as the next key may depend on it."""

    def __init__(self, enter: Callable[[_T], None]) -> None:
        super().__init__()
        self._enter = enter

    def move(self, lines: int) -> None:
        before = self.index
        super().move(lines)
        if self.value is not None and self.index != before:
            self._enter(self.value)


def _tried(work: Callable[[], Pieces]) -> Pieces:
    try:
        return work()
    except Problem:  # choosing the row will say why
        return ()
