"""This finds the tables among a page's lines, and puts each value under its heading."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_NEAR, _FAR = 3.2, 8  # steps between rows, in font sizes; after the longer one, a row must line up
_DIGIT = re.compile(r"\d")
_BETWEEN = 3  # lines without cells that a table may hold in a run, such as a subheading
_REMEMBERED = 30  # rows that a new one is compared with


class Cell(NamedTuple):
    text: str
    left: float
    right: float


class TableRow(NamedTuple):
    cells: tuple[Cell, ...]  # none for a line that cannot be part of a table
    top: float
    bottom: float
    size: float


def placed_rows(rows: list[TableRow]) -> Iterator[tuple[int, list[str]]]:
    """The index of each row of a table, and its texts with an empty one for each column that it skips."""
    start = 0
    while start < len(rows):
        end = _end(rows, start) if len(rows[start].cells) > 1 else start + 1
        if end > start + 1:
            table = [row.cells for row in rows[start:end]]
            columns = _columns([cells for cells in table if len(cells) > 1])
            placed = {at: _placed(cells, columns) for at, cells in enumerate(table, start) if cells}
            placed = {at: texts for at, texts in placed.items() if texts[1:] and not _runs_on(rows, at)}
            # A bar that starts only some rows would be taken for the table's border.
            border = [] if all(texts[0] for texts in placed.values()) else [""]
            yield from ((at, border + texts) for at, texts in placed.items())
        start = end


def _runs_on(rows: list[TableRow], at: int) -> bool:
    """Whether a line is prose, or the rest of the last cell above it, rather than a row with one value."""
    first, *more = rows[at].cells
    tight = rows[at].top - rows[at - 1].bottom < 1.4 * rows[at].size
    below_last = any(_line_up(first, each) for each in rows[at - 1].cells[-1:])
    return not more and (len(first.text) > 40 or (tight and below_last and first.text[0].islower()))


def _end(rows: list[TableRow], start: int) -> int:
    end = start + 1
    known = [rows[start].cells]
    for at in range(start + 1, len(rows)):
        row = rows[at]
        step = (row.top - rows[at - 1].bottom) / row.size
        if step > _FAR or at - end > _BETWEEN:
            break
        above = [cell for cells in known[-_REMEMBERED:] for cell in cells]
        lined_up = all(any(_line_up(cell, each) for each in above) for cell in row.cells)
        near = at == end and step < _NEAR
        if len(row.cells) > 1:
            # A new table has headings, so it is not as sparse as the rest of an old one may be.
            if not (lined_up or near or (at == end and _fits(row.cells, known[0]))):
                break
            known.append(row.cells)
            end = at + 1
        elif row.cells and near and _fits(row.cells, known[0]) and row.cells[0].left > known[0][0].right:
            end = at + 1
    return end


def _line_up(one: Cell, other: Cell) -> bool:
    left, right = one.left - other.left, one.right - other.right
    return min(abs(left), abs(right), abs(left + right) / 2) < 1.5


def _overlap(one: Cell, other: Cell) -> float:
    """It is negative for cells that are apart, by their distance."""
    return min(one.right, other.right) - max(one.left, other.left)


def _fits(cells: tuple[Cell, ...], headings: tuple[Cell, ...]) -> bool:
    under = [[each for each in headings if _overlap(cell, each) > 0] for cell in cells]
    return all(len(each) == 1 for each in under) and len({each[0] for each in under}) == len(cells)


def _columns(table: list[tuple[Cell, ...]]) -> list[Cell]:
    """The fullest rows come first, so that a cell that spans columns does not make them one."""
    columns: list[Cell] = []
    for cells in sorted(table, key=len, reverse=True):
        for cell in cells:
            under = [at for at, each in enumerate(columns) if _overlap(cell, each) > 0]
            if not under:
                columns.append(cell)
            elif len(under) == 1:
                columns[under[0]] = _both(columns[under[0]], cell)
    columns.sort(key=lambda each: each.left)
    # A heading that is set left may stand clear of its numbers, which are set right.
    while True:
        users: list[set[int]] = [set() for _ in columns]
        for row, cells in enumerate(table):
            for cell in cells:
                under = [at for at, each in enumerate(columns) if _overlap(cell, each) > 0]
                # A heading that spans columns heads them all, but a long value belongs to one.
                for at in under[:1] if row else under:
                    users[at].add(row)
        halves = [
            at
            for at, (one, other) in enumerate(pairwise(users))
            if one.isdisjoint(other) and {0} in (one, other)
        ]
        # A first column of labels has no heading, if the one beside it is nearer to the next column.
        if halves[:1] == [0] and users[0] != {0}:
            nearer = halves[1:2] == [1] and _overlap(columns[1], columns[2]) > _overlap(
                columns[0], columns[1]
            )
            halves = halves[1:] if nearer else halves
        if not halves:
            return columns
        at = halves[0]
        columns[at : at + 2] = [_both(columns[at], columns[at + 1])]


def _both(one: Cell, other: Cell) -> Cell:
    return Cell("", min(one.left, other.left), max(one.right, other.right))


def _placed(cells: tuple[Cell, ...], columns: list[Cell]) -> list[str]:
    texts: list[str] = []
    for cell in cells:
        overlaps = [_overlap(cell, each) for each in columns]
        # A cell that spans columns stands in the first of them.
        place = next((at for at, each in enumerate(overlaps) if each > 0), overlaps.index(max(overlaps)))
        # Numbers that stand close come as one run of text.
        words = cell.text.split()
        apart = len(words) == sum(each > 0 for each in overlaps) and all(map(_DIGIT.search, words))
        texts += [""] * (place - len(texts)) + (words if apart else [cell.text])
    return texts
