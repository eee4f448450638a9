"""This cuts long text into blocks, each small enough to render within a frame."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rich.style import Style

from ...themes.palette import Palette
from .cells import Piece

BLOCK_LINES = 60
BLOCK_CHARACTERS = 4000

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_TABLE_RULE = re.compile(r"\s*\|?\s*:?-+:?\s*\|")


class Block(NamedTuple):
    pieces: tuple[Piece, ...] = ()
    markdown: str = ""
    marks: tuple[str, ...] = ()  # passages to highlight
    margin: Piece | None = None  # drawn before every line
    hanging: bool = False  # the margin is drawn only before the first
    right: tuple[Piece, ...] | None = None  # makes it one line, with this at its right


BLANK = Block()


def paragraph(*pieces: Piece, margin: Piece | None = None) -> Block:
    return Block(pieces, margin=margin)


def ruled(left: Piece, *right: Piece) -> Block:
    return Block((left,), right=right)


def _lines(text: str) -> Iterator[str]:
    for line in text.replace("\r\n", "\n").split("\n"):
        while len(line) > BLOCK_CHARACTERS:
            cut = line.rfind(" ", 0, BLOCK_CHARACTERS) + 1 or BLOCK_CHARACTERS
            yield line[:cut]
            line = line[cut:]
        yield line


def plain(text: str, style: Style, margin: Piece | None = None, marks: tuple[str, ...] = ()) -> list[Block]:
    return [Block(((line, style),), marks=marks, margin=margin) for line in _lines(text)]


def diff(text: str, palette: Palette) -> list[Block]:
    styles = {"+": palette.good, "-": palette.error, "@": palette.reference}
    return [paragraph((line, styles.get(line[:1], palette.text))) for line in _lines(text)]


def flowing(pieces: list[Piece]) -> list[Block]:
    """Cut styled text into a block for each of its lines."""
    lines: list[list[Piece]] = [[]]
    for text, style in pieces:
        for index, line in enumerate(_lines(text)):
            if index:
                lines.append([])
            lines[-1].append((line, style))
    return [paragraph(*line) for line in lines]


def markdown(text: str, marks: tuple[str, ...] = ()) -> list[Block]:
    """Cut Markdown at blank lines. A long fence or table is cut too, and reopened in the next block."""
    blocks: list[Block] = []
    lines: list[str] = []
    size, fence, opener = 0, "", ""

    def close() -> None:
        nonlocal size
        if source := "\n".join(lines).strip("\n"):
            blocks.append(Block(markdown=source, marks=marks))
        lines.clear()
        size = 0

    for line in _lines(text):
        if not fence and lines and not lines[-1].strip() and line[:1].strip():
            close()
            blocks += [BLANK] if blocks else []
        elif len(lines) >= BLOCK_LINES or size >= BLOCK_CHARACTERS:
            again = [opener] if fence else lines[:2] if lines[1:] and _TABLE_RULE.match(lines[1]) else []
            close()
            lines += again
        lines.append(line)
        size += len(line)
        if found := _FENCE.match(line):
            if not fence:
                fence, opener = found[1], line.lstrip()
            elif found[1].startswith(fence) and line.strip() == found[1]:
                fence = ""
    close()
    return blocks
