"""This module cuts a turn into passages, and quotes the chosen ones."""

from collections.abc import Sequence
from typing import NamedTuple

from ...text.masking import mask

SIZE = 700  # bytes of UTF-8, which follow tokens more closely than characters do
WHOLE = 1200  # a turn up to this size is not cut when it is quoted
_OPENING = 200
_LABELS = "Q: ", "A: ", ""
_BREAKS = ("\n\n",), ("\n",), (". ", "? ", "! ", "。", "？", "！"), (" ", "，")

Texts = tuple[str, str, str]  # the question, the answer and the material


class Passage(NamedTuple):
    field: int
    start: int
    end: int

    def of(self, texts: Texts) -> str:
        return texts[self.field][self.start : self.end]


def cut(texts: Texts) -> list[Passage]:
    passages = []
    for field, text in enumerate(texts):
        start = 0
        while start < len(text):
            passages.append(Passage(field, start, start := _end(text, start, SIZE)))
    return passages


def masked(texts: Texts) -> Texts:
    """Masks a turn's texts before they are cut, since a piece of a secret cannot be recognised."""
    return mask(texts[0]), mask(texts[1]), mask(texts[2])


def quote(texts: Texts, best: Sequence[int]) -> str:
    """Of a long turn: how the question opens, and the passages numbered `best`, or else its last."""
    if sum(map(size_of, texts)) <= WHOLE:
        return "\n".join(label + text.strip() for label, text in zip(_LABELS, texts, strict=True) if text)
    passages = cut(texts)
    chosen = [passages[number] for number in best] or passages[-1:]
    if texts[0]:
        chosen.append(Passage(0, 0, _end(texts[0], 0, _OPENING)))
    if texts[1] and not any(each.field == 1 for each in chosen):
        chosen.append(passages[-1])  # what came of the question
    lines = []
    for field, text in enumerate(texts):
        line, done = "", 0
        for _, start, end in sorted(each for each in chosen if each.field == field):
            line += (" … " if start > done else "") + text[max(start, done) : end]
            done = max(done, end)
        if line:
            lines.append(_LABELS[field] + line.strip() + (" …" if done < len(text) else ""))
    return "\n".join(lines)


def _end(text: str, start: int, size: int) -> int:
    window = text[start : start + size]
    reach = size * len(window) // size_of(window)
    if len(text) - start <= reach * 5 // 4:  # a scrap is not left over
        return len(text)
    for marks in _BREAKS:
        ends = [at + len(mark) for mark in marks if (at := window.rfind(mark, reach // 2, reach)) >= 0]
        if ends:
            return start + max(ends)
    return start + reach


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "replace"))
