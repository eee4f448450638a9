"""This tracks a passage that is picked by keyboard, first a sentence at a time and then word by word."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache

from ...core.base.text import sentence_spans

Place = tuple[int, int]  # which of the texts, and an offset into it
_Spans = Callable[[str], list[tuple[int, int]]]

_WORD = re.compile(r"[\u2e80-\u9fff]|\w+|\S")
_sentences: _Spans = lru_cache(16)(sentence_spans)


@lru_cache(16)
def _words(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _WORD.finditer(text)] or [(0, 0)]


class Passage:
    """A passage may run on from one of `texts` into the next, with `joint` between the parts."""

    def __init__(self, texts: Sequence[str], joint: str = "") -> None:
        self.texts, self._joint = texts, joint
        self.select_at((0, 0))

    @property
    def value(self) -> str:
        spans = ((index, self.within(index)) for index in range(self.start[0], self.end[0] + 1))
        return self._joint.join(self.texts[index][start:end] for index, (start, end) in spans)

    def within(self, index: int) -> tuple[int, int]:
        """Return the span of one text that the passage covers."""
        if not self.start[0] <= index <= self.end[0]:
            return 0, 0
        start = self.start[1] if index == self.start[0] else 0
        return start, self.end[1] if index == self.end[0] else len(self.texts[index])

    def select_at(self, place: Place) -> None:
        """Select the sentence that holds a place, or else the one after it."""
        index, offset = place
        spans = _sentences(self.texts[index])
        start, end = spans[min(bisect_right(spans, offset, key=lambda span: span[1]), len(spans) - 1)]
        self.start, self.end = (index, start), (index, end)
        self.focus = index, max(start, min(offset, end - 1))  # what to show, if not all of it fits

    def select(self, step: int) -> None:
        """Select the whole sentence that is `step` sentences away."""
        self.select_at((self.end[0], self.end[1] - 1) if step > 0 else self.start)
        for _ in range(abs(step)):
            if (start := self._beside(_sentences, 0, self.start, step)) == self.start:
                break
            self.select_at(start)
        self.focus = self.start

    def move_end(self, step: int, by_word: bool) -> None:
        end = self._beside(_words if by_word else _sentences, 1, self.end, step)
        self.end = end if end > self.start else self.end
        self.focus = self.end[0], max(0, self.end[1] - 1)

    def move_start(self, step: int) -> None:
        start = self._beside(_words, 0, self.start, step)
        self.focus = self.start = start if start < self.end else self.start

    def _beside(self, spans_of: _Spans, side: int, here: Place, step: int) -> Place:
        """The next start (side 0) or end (side 1) of a span, in the direction of `step`."""
        index, offset = here
        edges = [span[side] for span in spans_of(self.texts[index])]
        at = bisect_right(edges, offset) if step > 0 else bisect_left(edges, offset) - 1
        if 0 <= at < len(edges):
            return index, edges[at]
        index += 1 if step > 0 else -1
        if 0 <= index < len(self.texts):
            return index, spans_of(self.texts[index])[0 if step > 0 else -1][side]
        return here
