"""This draws Markdown line by line, so that no character, number or sign that was written is lost."""

import re

from rich.cells import cell_len

from ...core.base.text import visible
from ...core.text.code_blocks import without_markers
from ...themes.palette import Palette
from .blocks import Block
from .code import code_rows, header_rows
from .inline import styled
from .tables import table_rows
from .wrapping import Row, wrapped

TAB = 4

_PREFIX = re.compile(r"(?: |>(?=>*(?: |$))|(?:[-+*•]|[0-9]{1,9}[.)]) )*+")
_HEADING = re.compile(r" {0,3}(#{1,6}) +(?=\S)")


def rows_of(block: Block, width: int, palette: Palette) -> list[Row]:
    text = visible(block.markdown).expandtabs(TAB)
    lines = text.split("\n")
    match block.kind:
        case "rule":
            return [[("─" * width, palette.border)]]
        case "table":
            return table_rows(lines, width, palette)
        case "header" | "code":
            prefix = block.code.prefix.expandtabs(TAB)
            draw = header_rows if block.kind == "header" else code_rows
            rows = list(draw(text, block.code, _room(prefix, width), palette))
            return _behind(prefix, rows, width, palette)
        case "verbatim":
            return [row for line in lines for row in _verbatim(line, width, palette)]
        case _:
            return [row for line in lines for row in _prose(line, width, palette)]


def _verbatim(line: str, width: int, palette: Palette) -> list[Row]:
    text = line.lstrip(" ")
    indent = line.removesuffix(text)
    return _behind(indent, wrapped([(text, palette.text)], _room(indent, width)), width, palette)


def _prose(line: str, width: int, palette: Palette) -> list[Row]:
    if heading := _HEADING.match(line):
        style = palette.heading if len(heading[1]) <= 2 else palette.strong
        return wrapped(styled(line[heading.end() :], style, palette), width)
    prefix = found[0] if (found := _PREFIX.match(line)) else ""
    pieces = styled(line[len(prefix) :], palette.muted if ">" in prefix else palette.text, palette)
    return _behind(prefix, wrapped(pieces, _room(prefix, width)), width, palette)


def _room(prefix: str, width: int) -> int:
    return width - cell_len(prefix) if cell_len(prefix) < width // 2 else width


def _behind(prefix: str, rows: list[Row], width: int, palette: Palette) -> list[Row]:
    """Hang the rows behind an indent, list markers and quote signs. Very wide ones stand above them."""
    if not prefix:
        return rows
    if _room(prefix, width) == width:
        return [*wrapped([(prefix, palette.accent)], width), *rows] if prefix.strip() else rows
    later = without_markers(prefix)
    return [[(later if y else prefix, palette.accent), *row] for y, row in enumerate(rows)]
