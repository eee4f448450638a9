"""This cuts long text into blocks, each small enough to render within a frame."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from rich.style import Style

from ...core.text.code_blocks import Fence, fences, without_markers
from ...themes.palette import Palette
from .cells import Piece
from .inline import LITERAL

BLOCK_LINES = 40
BLOCK_CHARACTERS = 4000  # A longer line is cut.
BATCH_CHARACTERS = 2000  # Lines share a block up to this size.
FORMULA_LINES = 100

_CODE_INDENTS = ("    ", "\t")
_ITEM = re.compile(r"\s*+(?:[-+*•]|[0-9]{1,9}[.)])\s")
_RULE = re.compile(r"(?:-{3,}|\*{3}|_{3}) *")
_TABLE_RULE = re.compile(r"\s*+\|?(?:\s*+:?-++:?\s*+(?:\||$))++\s*+")
_LANGUAGE = re.compile(r"[{.]*([\w+#-]{1,40})")
_FORMULA = re.compile(r"\$\$|\\[\[(]|\\begin\{|^\s*+\$\s*+$")
_FORMULA_CLOSERS = {"$$": "$$", "$": "$", "\\[": "\\]", "\\(": "\\)", "\\begin{": "\\end{"}

Kind = Literal["prose", "verbatim", "rule", "table", "header", "code"]


class Code(NamedTuple):
    prefix: str = ""  # the margin of the list or the quote that it stands in
    language: str = ""
    number: int = 0  # shown in the header, unless it is 0
    inside: str = ""  # what opened the string or the comment that it starts in
    continued: bool = False  # it starts in the middle of a line


class Block(NamedTuple):
    pieces: tuple[Piece, ...] = ()
    markdown: str = ""
    marks: tuple[str, ...] = ()  # passages to highlight
    exact: bool = False  # the marks are values, which match only whole and as they are written
    margin: Piece | None = None  # drawn before every line
    hanging: bool = False  # the margin is drawn only before the first
    right: tuple[Piece, ...] | None = None  # makes it one line, with this at its right
    kind: Kind | None = None  # how `markdown` is drawn
    code: Code = Code()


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
    return [paragraph((line, diff_style(line, palette))) for line in _lines(text)]


def diff_style(line: str, palette: Palette) -> Style:
    return {"+": palette.good, "-": palette.error, "@": palette.reference}.get(line[:1], palette.text)


def flowing(pieces: list[Piece]) -> list[Block]:
    """Cut styled text into a block for each of its lines."""
    lines: list[list[Piece]] = [[]]
    for text, style in pieces:
        for index, line in enumerate(_lines(text)):
            if index:
                lines.append([])
            lines[-1].append((line, style))
    return [paragraph(*line) for line in lines]


def markdown(text: str, marks: tuple[str, ...] = (), first: int = 0) -> list[Block]:
    """Cut an answer into prose, tables and code. With `first`, code blocks are numbered from it."""
    blocks: list[Block] = []
    end = 0
    for fence in fences(text):
        _add_prose(blocks, text[end : fence.start], marks)
        blocks += _code(fence, marks, first)
        end = fence.end
    _add_prose(blocks, text[end:], marks)
    return blocks[:-1] if blocks and blocks[-1] is BLANK else blocks


def _batches(lines: list[str], extra: int = 0) -> Iterator[list[str]]:
    """Each line weighs `extra` characters more. A batch does not depend on the lines after it."""
    start = size = 0
    for index, line in enumerate(lines):
        weight = len(line) + extra
        if index > start and (index - start >= BLOCK_LINES or size + weight > BATCH_CHARACTERS):
            yield lines[start:index]
            start, size = index, 0
        size += weight
    if lines:
        yield lines[start:]


def _add_prose(blocks: list[Block], text: str, marks: tuple[str, ...]) -> None:
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
    for kind, run in _runs(lines):
        if kind is None:
            if blocks and blocks[-1] is not BLANK:
                blocks.append(BLANK)
        elif kind == "table":
            # Each part of a long table has the headings, and so has each row that is drawn as a record.
            for index, rows in enumerate(list(_batches(run[2:], len(run[0]) // 2)) or [[]]):
                blocks += [BLANK] if index else []
                blocks.append(Block(markdown="\n".join(run[:2] + rows), marks=marks, kind=kind))
        else:
            for batch in _batches(run):
                source = "\n".join(batch)
                if len(source) <= BLOCK_CHARACTERS:
                    blocks.append(Block(markdown=source, marks=marks, kind=kind))
                else:  # Markup cannot be told from text in a part of a line.
                    blocks += [Block(markdown=part, marks=marks, kind="verbatim") for part in _lines(source)]


def _runs(lines: list[str]) -> Iterator[tuple[Kind | None, list[str]]]:
    """Group the lines by how they are drawn. A blank line has no kind."""
    prose: list[str] = []
    at, in_list = 0, False
    while at < len(lines):
        line, end = lines[at], at + 1
        kind: Kind | None = "prose"
        if not line.strip():
            kind = None
        elif not prose and not in_list and line.startswith(_CODE_INDENTS) and not _ITEM.match(line):
            kind = "verbatim"
            while end < len(lines) and lines[end].startswith(_CODE_INDENTS):
                end += 1
        elif "|" in line and end < len(lines) and _starts_table(line, lines[end]):
            kind, end = "table", end + 1
            while end < len(lines) and "|" in lines[end] and len(lines[end]) <= BLOCK_CHARACTERS:
                end += 1
        elif ("$" in line or "\\" in line) and (length := _formula_length(lines[at : at + FORMULA_LINES])):
            kind, end = "verbatim", at + length
        elif not prose and _RULE.fullmatch(line):
            kind = "rule"
        elif not in_list or line[0] not in " \t":
            in_list = bool(_ITEM.match(line))
        if kind == "prose":
            prose.append(line)
        else:
            if prose:
                yield "prose", prose
                prose = []
            yield kind, lines[at:end]
        at = end
    if prose:
        yield "prose", prose


def _starts_table(heading: str, rule: str) -> bool:
    return "|" in rule and len(heading + rule) <= BLOCK_CHARACTERS and bool(_TABLE_RULE.fullmatch(rule))


def _formula_length(lines: list[str]) -> int:
    """Returns how many lines a formula takes that opens on the first and does not close there, or 0."""
    first = lines[0]
    if len(first) > BLOCK_CHARACTERS or not _FORMULA.search(first):
        return 0
    opener = _FORMULA.search(LITERAL.sub("x", first))
    if not opener:
        return 0
    closer = _FORMULA_CLOSERS[opener[0].strip()]
    for index, line in enumerate(lines[1:], 2):
        if closer in line:
            return index
    if first.strip() != opener[0].strip():
        return 0
    return next((index for index, line in enumerate(lines) if not line.strip()), len(lines))


def _code(fence: Fence, marks: tuple[str, ...], first: int) -> Iterator[Block]:
    number, info, text = fence.block
    for index, part in enumerate(_lines(info)):
        shown = number + first - 1 if first and not index else 0
        yield Block(markdown=part, kind="header", code=Code(fence.prefix, number=shown))
    language = _LANGUAGE.match(info.lower())
    code = Code(without_markers(fence.prefix), language[1] if language else "")
    if not info and text.startswith(("diff --git ", "--- a/", "@@ -")):
        code = code._replace(language="diff")
    source = ""
    for batch in _batches(text.split("\n")[:-1]):
        if source:
            code = code._replace(inside=_left_open(f"{code.inside}\n{source}"))
        source = "\n".join(batch)
        for at in range(0, len(source) or 1, BLOCK_CHARACTERS):
            part = source[at : at + BLOCK_CHARACTERS]
            yield Block(
                markdown=part, marks=marks, kind="code", code=code._replace(continued=True) if at else code
            )


def _left_open(code: str) -> str:
    """Guess which string or comment runs on past this code, so that the next block is coloured rightly."""
    for quote in ('"""', "'''", "`"):
        if code.count(quote) % 2:
            return quote
    return "/*" if code.rfind("\n/*") > code.rfind("*/") else ""
