"""This shows a text of any length.

Its position is a block and a line, so nothing above the view is rendered.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from ...core.base.text import visible
from ...themes.palette import Palette
from .blocks import Block
from .cells import fit
from .lines import LineView
from .markdown import rows_of

CACHED_BLOCKS = 512


class Document(LineView):
    def __init__(self, blocks: Sequence[Block] = (), id: str | None = None) -> None:
        super().__init__(id)
        self.blocks = blocks
        self._at = (0, 0)
        self._following = self._growing = False
        self._lines_of = lru_cache(CACHED_BLOCKS)(render_block)

    def show(self, blocks: Sequence[Block], keep_place: bool = False, follow: bool = False) -> None:
        """With `follow`, the end stays in view as the text grows, until the reader scrolls up."""
        self.blocks, self._growing = blocks, follow
        if not keep_place:
            self._at, self._following = (0, 0), follow
        self.repaint()

    def reveal(self, block: int) -> None:
        self._at, self._following = (block, 0), False
        self.repaint()

    def move(self, lines: int) -> None:
        if self.blocks:
            self._at = self._advance(self._at, lines)
            self._following = lines > 0 and self._at >= self._last_page()
            self.repaint()

    def jump(self, to_end: bool) -> None:
        self._at, self._following = (0, 0), to_end
        self.repaint()

    def height_at(self, width: int, limit: int) -> int:
        """How many lines it needs, counted no further than `limit`."""
        return min(
            limit, sum(len(self._lines_of(block, width - 2, self.palette)) for block in self.blocks[:limit])
        )

    def paint(self, width: int, height: int) -> list[Strip]:
        if not self.blocks:
            return []
        strips, end = self._from(self._at, height)
        if self._following and self._growing and strips:
            if end < len(self.blocks):
                # Room is made for many lines at once, since each scroll repaints them all.
                self._at = self._advance(self._last_page(), height // 3)
                strips, end = self._from(self._at, height)
        elif self._following or len(strips) < height:
            self._at = self._last_page()
            strips, end = self._from(self._at, height)
        start = self._at[0] + self._at[1] / len(self._block(self._at[0]))
        indented = [Strip([Segment(" ", Style()), *strip], width - 1) for strip in strips]
        return self.with_scroll_bar(indented, start / len(self.blocks), end / len(self.blocks))

    def _block(self, index: int) -> list[Strip]:
        return self._lines_of(self.blocks[index], max(1, self.size.width - 2), self.palette)

    def _from(self, at: tuple[int, int], height: int) -> tuple[list[Strip], float]:
        """The lines in view, and how many blocks lie before their end."""
        strips: list[Strip] = []
        index, skip = at
        while index < len(self.blocks):
            lines = self._block(index)
            strips += lines[skip:]
            index, skip = index + 1, 0
            if len(strips) >= height:
                return strips[:height], index - (len(strips) - height) / len(lines)
        return strips, len(self.blocks)

    def _advance(self, at: tuple[int, int], lines: int) -> tuple[int, int]:
        index, line = min(at[0], len(self.blocks) - 1), at[1] + lines
        while line < 0 and index > 0:
            index -= 1
            line += len(self._block(index))
        while index < len(self.blocks) - 1 and line >= len(self._block(index)):
            line -= len(self._block(index))
            index += 1
        return index, max(0, line)

    def _last_page(self) -> tuple[int, int]:
        last = len(self.blocks) - 1
        return self._advance((last, len(self._block(last))), -self.size.height)


def render_block(block: Block, width: int, palette: Palette) -> list[Strip]:
    if block.right is not None:
        return [fit(block.pieces, block.right, width)]
    margin = [Segment(*block.margin)] if block.margin else []
    room = max(1, width - Segment.get_line_length(margin))
    if block.kind:
        lines = [[Segment(*piece) for piece in row] for row in rows_of(block, room, palette)]
    else:
        console = Console(width=room, color_system="truecolor", markup=False, emoji=False, highlight=False)
        content = Text.assemble(
            *((visible(text), style) for text, style in block.pieces), overflow="fold", tab_size=4
        )
        lines = [
            [Segment(text, style or Style()) for text, style, _ in line]
            for line in console.render_lines(content, pad=False)
        ]
    if block.marks:
        lines = _marked(lines, block.marks, block.exact, palette.highlight)
    later = [Segment(" " * (width - room), Style())] if block.hanging else margin
    return [
        Strip([*(later if y else margin), *line]).adjust_cell_length(width, Style())
        for y, line in enumerate(lines or [[]])
    ]


# Scripts that have no spaces have no such edges.
_WITHIN_WORD = re.compile(r"\w\w", re.ASCII)


def _marked(
    lines: list[list[Segment]], marks: tuple[str, ...], exact: bool, style: Style
) -> list[list[Segment]]:
    """Passages are matched by their letters and digits, since rendering rewraps and drops markup."""

    def key(character: str) -> str:
        if exact:
            return character.strip()
        return character.lower()[0] if character.isalnum() else ""

    texts = ["".join(segment.text for segment in line) for line in lines]
    places = [(y, x) for y, text in enumerate(texts) for x, character in enumerate(text) if key(character)]
    letters = "".join(key(texts[y][x]) for y, x in places)
    for mark in (line for each in marks for line in each.split("\n")):
        wanted = "".join(map(key, mark))
        found = letters.find(wanted) if wanted else -1
        while found >= 0:
            (top, left), (bottom, right) = places[found], places[found + len(wanted) - 1]
            around = texts[top][max(0, left - 1) : left + 1], texts[bottom][right : right + 2]
            if exact and not wanted.isdigit():
                # Only a word that is longer than its line is broken by wrapping.
                spaced = (
                    " " in texts[top][left:right] if top == bottom else len(mark) < len(texts[top].rstrip())
                )
                cut = (spaced and " " not in mark) or any(_WITHIN_WORD.fullmatch(pair) for pair in around)
            else:
                cut = wanted.isdigit() and any(len(pair) == 2 and pair.isdigit() for pair in around)
            for y in () if cut else range(top, bottom + 1):
                start = cell_len(texts[y][:left]) if y == top else 0
                end = cell_len(texts[y][: right + 1] if y == bottom else texts[y].rstrip())
                before, inside, after = [
                    *Segment.divide(lines[y], [start, end, cell_len(texts[y])]),
                    [],
                    [],
                    [],
                ][:3]
                lines[y] = [*before, *Segment.apply_style(inside, post_style=style), *after]
            found = letters.find(wanted, found + len(wanted))
    return lines
