"""This draws the reader's pane. Its position is a sheet and a line, so only what is in view is laid out."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.message import Message
from textual.strip import Strip

from ....core.base.text import visible
from ....core.materials.citations import citation_pattern
from ...widgets.cells import fit
from ...widgets.lines import WHEEL_LINES, LineView
from ...widgets.passage import Place
from .reading import Reading, pattern_of

MEASURE = 100  # longer lines are hard to read
_BREAKS = re.compile(r"\s*(?:[\u2e80-\u9fff][，。、；：！？）]?|[^\s\u2e80-\u9fff]+)|\s+")
_HANGS = re.compile(r"\s*(?:[-*•◦–] +|\d{1,3}[.)] +)?")
_NOTICE = re.compile(
    r"^\[(?:This page (?:has no text|could not|is damaged).*|Read by OCR\.)\]$", re.MULTILINE
)
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)

Line = tuple[int, int, int]  # where it starts and ends in its sheet, and how far it is indented
_RULE: Line = (-1, -1, 0)


def _shown(text: str) -> str:
    return visible(text).replace("\t", "    ")


def _wrap(text: str, start: int, end: int, width: int) -> Iterator[Line]:
    """Wrap one paragraph. Later lines are indented to where its text starts, past any bullet."""
    lead = _HANGS.match(text, start, end)
    hang = min(cell_len(_shown(lead[0])) if lead else 0, width // 2)
    indent = used = 0
    for word in _BREAKS.finditer(text, start, end):
        size, bare = cell_len(_shown(word[0])), word[0].lstrip()
        if used + size <= width or not bare:
            used += size
            continue
        at = word.end() - len(bare)
        if word.start() > start:
            yield start, word.start(), indent
        if at > start:  # an indent that leaves no room for the first word gives way too
            start, indent = at, hang
        for piece in chop_cells(_shown(bare), max(2, width - hang))[:-1]:
            at += len(piece)
            yield start, at, indent
            start, indent = at, hang
        used = indent + cell_len(_shown(text[start : word.end()]))
    yield start, end, indent


@lru_cache(64)
def lines_of(text: str, width: int, paged: bool) -> list[Line]:
    body = text.removesuffix("\n")
    ends = [-1, *(found.start() for found in re.finditer("\n", body)), len(body)]
    lines = [line for before, end in pairwise(ends) for line in _wrap(body, before + 1, end, width)]
    return [_RULE, *lines, (len(text), len(text), 0)] if paged else lines


class ReaderView(LineView):
    class Moved(Message):
        pass

    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self.reading = reading
        self._top: Place = (0, 0)
        self._revealed: object = None  # what was last brought into view
        self._to_top = False
        self._strips: dict[object, Strip] = {}

    def show(self, reading: Reading) -> None:
        if reading is not self.reading:
            self.reading, self._top, self._revealed = reading, (0, 0), None

    def moved(self, to_top: bool = False) -> None:
        """With `to_top`, the passage comes to the top, as after a jump."""
        self._revealed, self._to_top = None, to_top
        self.repaint()
        self.post_message(self.Moved())

    def move(self, lines: int) -> None:
        self.reading.passage.select(lines)
        self.moved()

    def jump(self, to_end: bool) -> None:
        texts = self.reading.texts
        self.reading.passage.select_at((len(texts) - 1, len(texts[-1])) if to_end else (0, 0))
        self.moved()

    def page(self, direction: int) -> None:
        self._scroll(direction * max(1, self.size.height // 2))

    def _scroll(self, lines: int) -> None:
        """Scroll with the passage kept on its screen row, so that a very long sentence can be read."""
        passage = self.reading.passage
        self._top = min(self._advance(self._top, lines), self._last_top())
        index, line = self._advance(self._line_at(passage.start), lines)
        self._select(*max(self._top, min((index, line), self._advance(self._top, self.size.height - 1))))

    def _select(self, index: int, line: int, column: int = 0) -> None:
        start, end, indent = self._lines(index)[line]
        self.reading.passage.select_at((index, max(0, start, min(start + column - indent, end - 1))))
        self._revealed = self._wanted()
        self.repaint()
        self.post_message(self.Moved())

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.prevent_default()
        self._scroll(WHEEL_LINES)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.prevent_default()
        self._scroll(-WHEEL_LINES)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            self._select(*self._advance(self._top, offset.y), offset.x - 3)

    def _lines(self, index: int) -> list[Line]:
        width = max(8, min(self.size.width - 4, MEASURE))
        return lines_of(self.reading.texts[index], width, self.reading.document.paged)

    def _line_at(self, place: Place) -> Place:
        return place[0], max(0, bisect_right(self._lines(place[0]), place[1], key=lambda line: line[0]) - 1)

    def _advance(self, at: Place, lines: int) -> Place:
        index, line, last = at[0], at[1] + lines, len(self.reading.texts) - 1
        while line < 0 and index > 0:
            index -= 1
            line += len(self._lines(index))
        while index < last and line >= len(self._lines(index)):
            line -= len(self._lines(index))
            index += 1
        return index, max(0, min(line, len(self._lines(index)) - 1))

    def _last_top(self) -> Place:
        last = len(self.reading.texts) - 1
        return self._advance((last, len(self._lines(last))), -self.size.height)

    def _wanted(self) -> object:
        return self.reading.passage.start, self.reading.passage.end, self.reading.passage.focus, self.size

    def _reveal(self, height: int) -> None:
        passage = self.reading.passage
        first, last = self._line_at(passage.start), self._line_at((passage.end[0], passage.end[1] - 1))
        bottom = self._advance(self._top, height - 1)
        if self._to_top:
            self._top = self._advance(first, -1)
        elif first < self._top or last > bottom:
            # The view moves by half pages, so that most keys repaint only a few rows.
            self._top = max(self._advance(first, -(height // 2)), self._advance(last, 1 - height))
        focus = self._line_at(passage.focus)
        if not self._top <= focus <= self._advance(self._top, height - 1):
            self._top = self._advance(focus, 0 if focus == first else -(height // 2))
        self._top = min(self._advance(self._top, 0), self._last_top())
        self._revealed, self._to_top = self._wanted(), False

    def paint(self, width: int, height: int) -> list[Strip]:
        if self._revealed != self._wanted():
            self._reveal(height)
        reading, (index, skip) = self.reading, self._top
        strips: list[Strip] = []
        known, self._strips = self._strips, {}
        start = index + skip / len(self._lines(index))
        end = start
        while index < len(reading.texts) and len(strips) < height:
            lines, marks = self._lines(index), self._marks(index)
            shown = list(islice(lines, skip, skip + height - len(strips)))
            for line in shown:
                touching = tuple(mark for mark in marks if mark[0] < line[1] and line[0] < mark[1])
                key = reading.texts[index][line[0] : line[1]], line, touching, width, self.palette.name
                strip = self._rule(index, width - 1) if line is _RULE else known.get(key)
                strips.append(strip or self._strip(key[0], line, touching, width - 1))
                self._strips[key] = strips[-1]
            end = index + (skip + len(shown)) / len(lines)
            index, skip = index + 1, 0
        return self.with_scroll_bar(strips, start / len(reading.texts), end / len(reading.texts))

    def _marks(self, index: int) -> list[tuple[int, int, Style, str]]:
        """Spans, each with its style and its glyph in the margin. A later one lies on top."""
        reading, palette = self.reading, self.palette
        text = reading.texts[index]
        patterns = [(_NOTICE, palette.warning)] if reading.document.paged else []
        if reading.document.markdown:
            patterns = [(_HEADING, palette.heading), (citation_pattern(), palette.accent)]
        marks = [
            (*found.span(), style, "") for pattern, style in patterns for found in pattern.finditer(text)
        ]
        asked = palette.reference + Style(underline=True)
        marks += [(start, end, asked, "●") for start, end, _ in reading.asked(index)]
        marks += [
            (*span, palette.highlight, "¶")
            for each in reading.highlights
            for span in reading.spans(index, each)
        ]
        marks.append((*reading.passage.within(index), palette.cursor + Style(bold=True), "▌"))
        if reading.phrase:
            marks += [
                (*each.span(), palette.highlight, "") for each in pattern_of(reading.phrase).finditer(text)
            ]
        return marks

    def _rule(self, index: int, width: int) -> Strip:
        palette, number = self.palette, self.reading.number_of(index)
        chosen = number in self.reading.chosen
        title = f"p.{number} ✓ chosen" if chosen else f"p.{number}"
        rest = "─" * max(0, min(width, MEASURE + 3) - len(title) - 7)
        label = (title, palette.good if chosen else palette.muted)
        return fit([("   ── ", palette.border), label, (f" {rest}", palette.border)], [], width)

    def _strip(
        self, text: str, line: Line, marks: tuple[tuple[int, int, Style, str], ...], width: int
    ) -> Strip:
        palette, (start, end, indent) = self.palette, line
        glyphs = {glyph for *_, glyph in marks}
        note = ("●", palette.reference) if "●" in glyphs else ("¶" if "¶" in glyphs else " ", palette.warning)
        segments = [Segment("▌" if "▌" in glyphs else " ", palette.accent), Segment(*note)]
        segments.append(Segment(" " * (indent + 1), palette.text))
        cuts = sorted({start, end, *(min(max(edge, start), end) for mark in marks for edge in mark[:2])})
        for left, right in pairwise(cuts):
            style = Style.chain(palette.text, *(mark[2] for mark in marks if mark[0] <= left < mark[1]))
            segments.append(Segment(_shown(text[left - start : right - start]), style))
        return Strip(segments).adjust_cell_length(width, Style())
