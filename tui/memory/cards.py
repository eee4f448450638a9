"""This lists cards that wrap, since a sentence has to be read whole to be judged.

It also renders the turn that a card rests on.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from textual import events
from textual.strip import Strip

from ...core.base.text import one_line, sentence_spans
from ...core.memory.refs import TurnRef
from ...core.memory.topics.topic_words import stems
from ...core.text.masking import mask
from ...services import history
from ...services.home import Services
from ...themes.palette import Palette
from ..widgets.blocks import Block, paragraph
from ..widgets.cells import fit, under_cursor
from ..widgets.document import CACHED_BLOCKS, render_block
from ..widgets.lines import LineView
from ..widgets.rows import RowList


class Card(NamedTuple):
    blocks: Sequence[Block]
    value: object = None  # None for a heading, on which the cursor does not stop
    sources: tuple[TurnRef, ...] = ()
    text: str = ""  # what to look for in its source


class Cards(LineView):
    def __init__(self) -> None:
        super().__init__()
        self.cards: Sequence[Card] = ()
        self.index = 0
        self.active = False
        self._top = 0
        self._stops: list[int] = []
        self._at_line: list[int] = []
        self._rendered = lru_cache(CACHED_BLOCKS)(render_block)

    @property
    def card(self) -> Card:
        return self.cards[self.index] if self._stops else Card(())

    @property
    def position(self) -> int:
        """Return the cursor's index among the cards that it can stop on."""
        return self._stops.index(self.index) if self._stops else 0

    def show(self, cards: Sequence[Card], position: int = 0) -> None:
        self.cards = cards
        self._stops = [place for place, card in enumerate(cards) if card.value is not None]
        self._settle(position)

    def move(self, lines: int) -> None:
        self._settle(self.position + lines)
        self.post_message(RowList.Moved())

    def page(self, direction: int) -> None:
        self.move(direction * max(1, len(set(self._at_line)) // 2))

    def jump(self, to_end: bool) -> None:
        self.move(len(self.cards) if to_end else -len(self.cards))

    def _settle(self, position: int) -> None:
        self.index = self._stops[max(0, min(position, len(self._stops) - 1))] if self._stops else 0
        self.repaint()

    def _lines(self, index: int, width: int) -> list[Strip]:
        room = max(1, width - 2)
        return [
            line for block in self.cards[index].blocks for line in self._rendered(block, room, self.palette)
        ]

    def _first_with(self, last: int, width: int, height: int) -> int:
        """The earliest card from which `last` is still wholly in view."""
        height -= len(self._lines(last, width))
        while last and (height := height - len(self._lines(last - 1, width))) >= 0:
            last -= 1
        return last

    def paint(self, width: int, height: int) -> list[Strip]:
        palette, total = self.palette, len(self.cards)
        if not total:
            return []
        heading = self._stops[self.position - 1] + 1 if self.position else 0
        top = min(self._top, heading, self._first_with(total - 1, width, height))
        top = self._top = max(top, self._first_with(self.index, width, height))
        strips: list[Strip] = []
        self._at_line = []
        for index in range(top, total):
            if len(strips) >= height:
                break
            here = index == self.index and self.cards[index].value is not None and self.active
            for line in self._lines(index, width):
                strip = fit([("▌" if here else " ", palette.accent)], [], 1) + line
                strips.append(under_cursor(strip, palette) if here else strip)
                self._at_line.append(index)
        return self.with_scroll_bar(strips[:height], top / total, (self._at_line[-1] + 1) / total)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y < len(self._at_line) and (index := self._at_line[offset.y]) in self._stops:
            again = index == self.index and self.active
            self.move(self._stops.index(index) - self.position)
            self.post_message(RowList.Clicked(again))


LONGEST = 60_000  # characters shown of each text; the mirror has the rest
_LEAD = 160  # characters of a paragraph that may stand before the passage


def source_blocks(
    services: Services, ref: TurnRef, text: str, palette: Palette
) -> tuple[str, list[Block], int]:
    """Return a turn's title, its blocks, and the index of the block that is most like `text`."""
    if (hit := history.turn_at(services, ref)) is None:
        return ref.chip, [paragraph(("This turn is not in the index.", palette.dim))], 0
    said = [("Q ", words) for words in (hit.question, *history.said_during(services, ref))]
    lines = [
        (sign if not place else "  ", line)
        for sign, whole in (*said, ("A ", hit.answer), ("■ ", hit.material))
        for place, line in enumerate(filter(str.strip, mask(whole)[:LONGEST].splitlines()))
    ]
    wanted = stems(text)
    shared, at, start, end = max(
        (
            (len(wanted.intersection(stems(line[start:end]))), place, start, end)
            for place, (_, line) in enumerate(lines if wanted else ())
            for start, end in sentence_spans(line)
        ),
        key=lambda each: each[0],
        default=(0, 0, 0, 0),
    )
    blocks = [
        Block(((line, palette.text),), margin=(sign, palette.accent), hanging=True) for sign, line in lines
    ]
    if shared:
        line, block = lines[at][1], blocks[at]
        lit = ((line[start:end], palette.highlight), (line[end:], palette.text))
        lead = (line[:start], palette.text)
        if start > _LEAD:
            blocks[at : at + 1] = [
                block._replace(pieces=(lead,)),
                paragraph(*lit, margin=("  ", palette.dim)),
            ]
            at += 1
        else:
            blocks[at] = block._replace(pieces=(lead, *lit))
    return f"{ref.chip} · turn {hit.turn} · {one_line(mask(hit.title), 60)}", blocks, at if shared else 0
