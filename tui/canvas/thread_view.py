"""This draws a thread. Its position is an entry, a block and a line, so nothing out of view is rendered."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from textual.strip import Strip

from ..widgets.cells import fit
from ..widgets.document import CACHED_BLOCKS, render_block
from ..widgets.lines import LineView
from .thread import Thread

RAIL = 4  # cells
_LATER_LINES = 5  # of what follows the cursor's turn, when it is brought into view

Place = tuple[int, int, int]


class ThreadView(LineView):
    def __init__(self) -> None:
        super().__init__()
        self.thread: Thread | None = None
        self._subject: object = None
        self._top: Place | None = None  # None until the user scrolls: the cursor's turn is then kept in view
        self._drawn_top: Place = (0, 0, 0)
        self._following = False
        self._focus = self._room = 0
        self._lines_of = lru_cache(CACHED_BLOCKS)(render_block)
        self._strips: dict[Place, Strip] = {}
        self._strips_for: object = None

    def show(self, thread: Thread) -> None:
        old, self.thread = self.thread, thread
        kept = old.order[self._top[0]] if old and self._top else ""
        if self._top and thread.subject == self._subject and kept in thread.order:
            self._top = (thread.order.index(kept), *self._top[1:])
        else:
            self._top, self._following = None, False
        if thread.subject != self._subject:
            self._subject, self._room = thread.subject, 0
        self._focus, self._strips = thread.order.index(thread.focus), {}
        self.repaint()

    def renew(self) -> None:
        if self.thread:
            self.thread.renew()
            self._strips = {}
            self.repaint()

    def move(self, lines: int) -> None:
        if self.thread and self.size.height:
            height, top = self.size.height, self._top or self._drawn_top
            ahead = list(islice(self._forward(top), lines + height + 1)) if lines > 0 else []
            self._following = 0 < len(ahead) <= lines + height
            if lines > 0:
                self._top = ahead[max(0, min(lines, len(ahead) - height))] if ahead else top
            else:
                self._top = self._back(top, -lines)
            self.repaint()

    def page(self, direction: int) -> None:
        self.move(direction * max(1, self.size.height - 2))

    def jump(self, to_end: bool) -> None:
        if self.thread and self.size.height:
            self._top, self._following = self._last_page() if to_end else (0, 0, 0), to_end
            self.repaint()

    def paint(self, width: int, height: int) -> list[Strip]:
        if (thread := self.thread) is None:
            return []
        if self._strips_for != (width, self.palette) or len(self._strips) > 10 * height:
            self._strips_for, self._strips = (width, self.palette), {}
        top = self._top or self._anchor(thread, height)
        places = list(islice(self._forward(top), height + 1))
        if self._top and (not places or (self._following and places[height:])):
            # Room is made for many lines at once, since each scroll repaints them all.
            top = self._top = self._last_page(height // 3 if thread.growing else 0)
            places = list(islice(self._forward(top), height + 1))
        self._drawn_top = top
        strips = [self._strip(place, width - 1) for place in places[:height]]
        strips += [fit([], [], width - 1)] * (height - len(strips))
        end = self._share(places[height]) if places[height:] else 1.0
        return self.with_scroll_bar(strips, self._share(top), end)

    def _anchor(self, thread: Thread, height: int) -> Place:
        """The cursor's turn shows whole, under what led to it. If it is too long, it shows its start."""
        if thread.shows_end:
            last = self._focus + 1 if self._focus < len(thread.order) - 2 else len(thread.order)
            return self._back((last, 0, 0), height)
        start = (self._focus, 0, 0)
        places = list(islice(self._forward(start), height))
        own = sum(place[0] == self._focus for place in places)
        needed = min(len(places), own + _LATER_LINES)
        if thread.growing:
            step = max(1, height // 3)
            self._room = max(self._room, needed + step - needed % step)
        return self._back(start, height - max(needed, self._room))

    def _last_page(self, spare: int = 0) -> Place:
        assert self.thread
        return self._back((len(self.thread.order), 0, 0), self.size.height - spare)

    def _lines(self, entry: int, block: int) -> list[Strip]:
        assert self.thread
        width = max(1, self.size.width - RAIL - 1)
        return self._lines_of(self.thread.entry(entry).blocks[block], width, self.palette)

    def _forward(self, start: Place) -> Iterator[Place]:
        assert self.thread
        first, first_block, first_line = start
        for entry in range(first, len(self.thread.order)):
            for block in range(first_block, len(self.thread.entry(entry).blocks)):
                for line in range(first_line, len(self._lines(entry, block))):
                    yield entry, block, line
                first_line = 0
            first_block = first_line = 0

    def _back(self, start: Place, lines: int) -> Place:
        assert self.thread
        entry, block, line = start
        if lines <= 0:
            return start
        line -= lines
        while line < 0 and (entry or block):
            if block:
                block = min(block, len(self.thread.entry(entry).blocks)) - 1
                line += len(self._lines(entry, block))
            else:
                entry -= 1
                block = len(self.thread.entry(entry).blocks)
        return entry, block, max(0, line)

    def _share(self, place: Place) -> float:
        assert self.thread
        blocks = max(1, len(self.thread.entry(place[0]).blocks))
        return (place[0] + place[1] / blocks) / len(self.thread.order)

    def _strip(self, place: Place, width: int) -> Strip:
        assert self.thread
        if place not in self._strips:
            entry, block, line = place
            rail = self.thread.entry(entry).rail
            plain = ("│" if len(self.thread.order) > 1 or self.thread.subject else "", self.palette.border)
            sign, style = rail[block] if block in rail and not line else plain
            margin = fit([(f" {sign}", style)], [], RAIL)
            self._strips[place] = Strip([*margin, *self._lines(entry, block)[line]]).adjust_cell_length(width)
        return self._strips[place]
