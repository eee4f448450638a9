"""This draws a Markdown table as a grid, or as records of heading and value if it does not fit."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from ...themes.palette import Palette
from .cells import width_of
from .inline import CODE_SPAN, LITERAL, styled
from .wrapping import Row, longest_word, wrapped

NARROWEST = 14  # Text that is wrapped to fewer cells is hard to read.
_BETWEEN = " │ "


def table_rows(lines: list[str], width: int, palette: Palette) -> list[Row]:
    rule = _cells(lines[1], CODE_SPAN)
    table: list[list[Row]] = []
    for line in (lines[0], *lines[2:]):
        cells = _cells(line, CODE_SPAN)
        if len(cells) > len(rule):  # Dollar signs in two cells are seldom a formula, so this comes second.
            cells = _cells(line, LITERAL)
        table.append([styled(cell, palette.text if table else palette.strong, palette) for cell in cells])
    count = max(map(len, table))
    table = [row + [[]] * (count - len(row)) for row in table]
    widths = _widths(table, width - len(_BETWEEN) * (count - 1))
    if widths is None:
        return list(_records(table, width, palette))
    return list(_grid(table, widths, rule + [""] * count, palette))


def _cells(line: str, literal: re.Pattern[str]) -> list[str]:
    line = line.strip()
    masked = literal.sub(lambda found: "x" * len(found[0]), line)
    bars = [found.start() for found in re.finditer(r"(?<!\\)\|", masked)]
    cells = [line[start + 1 : end] for start, end in zip([-1, *bars], [*bars, len(line)], strict=True)]
    inner = cells[0 if cells[0] else 1 : None if cells[-1] else -1]
    return [cell.strip() for cell in inner] or [""]


def _widths(table: list[list[Row]], room: int) -> list[int] | None:
    """Narrow the widest columns until they fit, but never so far that a word is cut."""
    columns = list(zip(*table, strict=True))
    full = [max(1, *map(width_of, column)) for column in columns]
    if sum(full) <= room:
        return full
    widths = [
        max(min(most, NARROWEST), *map(longest_word, column))
        for most, column in zip(full, columns, strict=True)
    ]
    if sum(widths) > room:
        return None
    for _ in range(room - sum(widths)):
        widths[min((x for x, most in enumerate(full) if widths[x] < most), key=widths.__getitem__)] += 1
    return widths


def _grid(table: list[list[Row]], widths: list[int], rule: list[str], palette: Palette) -> Iterator[Row]:
    rows = [[wrapped(cell, width) for cell, width in zip(row, widths, strict=True)] for row in table]
    tall = any(len(cell) > 1 for row in rows[1:] for cell in row)
    for y, row in enumerate(rows):
        if y == 1 or (y and tall):
            yield [("─┼─".join("─" * width for width in widths), palette.border)]
        for parts in zip_longest(*row, fillvalue=()):
            line: Row = []
            for x, part in enumerate(parts):
                spare = widths[x] - width_of(part)
                left = 0 if not rule[x].endswith(":") else spare // 2 if rule[x].startswith(":") else spare
                line += [(_BETWEEN, palette.border), (" " * left, palette.text), *part]
                line.append((" " * (spare - left), palette.text))
            yield line[1:]


def _records(table: list[list[Row]], width: int, palette: Palette) -> Iterator[Row]:
    headings, *rows = table
    column = max((size + 2 for size in map(width_of, headings) if size <= width // 2), default=2)
    if not rows:
        rows = [[[]] * len(headings)]
    for y, row in enumerate(rows):
        if y:
            yield [("─" * width, palette.border)]
        for heading, cell in zip(headings, row, strict=True):
            gap = column - width_of(heading)
            if gap >= 2 and max(1, longest_word(cell)) <= width - column:
                first, *later = wrapped(cell, width - column)
                yield [*heading, (" " * gap, palette.text), *first]
                yield from ([(" " * column, palette.text), *part] for part in later)
            else:
                yield from wrapped([*heading, (": " if heading else "", palette.muted), *cell], width)
