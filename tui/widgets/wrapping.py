"""This breaks styled text into rows, at words for prose and at the cell for code."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.cells import cell_len, chop_cells
from rich.style import Style

from .cells import Piece, Pieces

Row = list[Piece]

# A line may break after any letter of Chinese, Japanese or Korean.
_UNSPACED = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_CLOSING = "、。，：；！？）」』】》"
_OPENING = "（「『【《"
# A word has the spaces before it. The groups of a number such as 1 000 000 are one word.
# The letter after the last bar can only be an unspaced one. Naming those ranges twice is slow to compile.
_WORD = re.compile(rf" *+[{_OPENING}]*(?:(?:[^ {_UNSPACED}]|(?<=\d) (?=\d{{3}}(?!\d)))++|[^ ])[{_CLOSING}]*+")
_NUMBER = re.compile(r"[-+−$€£]?\d+(?:[., ]\d+)*%?")


def text_of(pieces: Pieces) -> str:
    return "".join(text for text, _ in pieces)


def joined(text: str, styles: Sequence[Style | None]) -> Row:
    """Turn a style for each character into pieces, without the characters that have none."""
    pieces, at = [], 0
    for style, run in groupby(styles):
        end = at + len(list(run))
        if style is not None:
            pieces.append((text[at:end], style))
        at = end
    return pieces


def longest_word(pieces: Pieces) -> int:
    return max((cell_len(word.lstrip(" ")) for word in _WORD.findall(text_of(pieces))), default=0)


def wrapped(pieces: Pieces, room: int) -> list[Row]:
    """Only the spaces at a break are dropped. A word is cut only if it is longer than a row."""
    text = text_of(pieces)
    if cell_len(text) <= room:
        return [list(pieces)]
    spans = []
    start = end = used = 0
    for word in _WORD.finditer(text):
        used += cell_len(word[0])
        if used > room:
            if end > start:
                spans.append((start, end))
            start = word.end() - len(word[0].lstrip(" "))
            while (cut := _fitting(text, start, word.end(), room)) < word.end():
                numbers = _NUMBER.finditer(text, start, min(word.end(), cut + 2))
                cut = next((each.start() for each in numbers if start < each.start() < cut < each.end()), cut)
                spans.append((start, cut))
                start = cut
            used = cell_len(text[start : word.end()])
        end = word.end()
    return list(_sliced(pieces, [*spans, (start, end)]))


def chopped(pieces: Pieces, first: int, later: int) -> list[Row]:
    """Cut at the cell and drop nothing. The first row has a room of its own."""
    text = text_of(pieces)
    if cell_len(text) <= first:
        return [list(pieces)]
    spans = [(0, _fitting(text, 0, len(text), first))]
    while (start := spans[-1][1]) < len(text):
        spans.append((start, _fitting(text, start, len(text), later)))
    return list(_sliced(pieces, spans))


def _fitting(text: str, start: int, end: int, room: int) -> int:
    """Returns where a row ends. It takes a character even if that does not fit."""
    ahead = text[start : min(end, start + 2 * room + 16)]
    if ahead.isascii():
        return min(end, start + max(1, room))
    return start + len(next(filter(None, chop_cells(ahead, max(1, room))), ahead))


def _sliced(pieces: Pieces, spans: list[tuple[int, int]]) -> Iterator[Row]:
    text = text_of(pieces)
    styles = [style for part, style in pieces for _ in part]
    return (joined(text[start:end], styles[start:end]) for start, end in spans)
