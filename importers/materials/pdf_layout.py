"""This puts a page's fragments in reading order: columns, then rows, then the cells of a row."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean, median

from .pdf_fragments import Fragment

Row = list[Fragment]

_DEPTH = 8
_CELL_LINES = 12
_LONG_COLUMN = 15  # rows
NUMBER = re.compile(r"[-+−(]?[$€£¥]? ?\d[\d.,:/ ]*[%)€]?")


def rows_of(fragments: list[Fragment]) -> list[Row]:
    """It groups fragments that share a baseline, from the top and from the left."""
    rows: list[Row] = []
    anchor = None
    for each in sorted(fragments, key=lambda each: each.baseline):
        if anchor and each.baseline - anchor.baseline < 0.55 * min(
            max(each.size, anchor.size), 1.5 * each.size
        ):
            rows[-1].append(each)
            anchor = max(anchor, each, key=lambda each: len(each.text))
        else:
            rows.append([anchor := each])
    return [sorted(row, key=lambda each: each.left) for row in rows]


def columns_of(fragments: list[Fragment], depth: int = _DEPTH) -> Iterator[list[Row]]:
    """Stretches that are each read from top to bottom, in the order to read them."""
    rows = rows_of(fragments)
    starts = Counter(round(each.left) for row in rows for each in row[1:])
    # Columns whose baselines differ share no row.
    margin = min((each.left for each in fragments), default=0)
    starts.update(round(row[0].left) for row in rows if row[0].left > margin + 8 * row[0].size)
    found = [
        (end - start, -gutter, start, end)
        for gutter in ([x - 2 for x, _ in starts.most_common(10)] if depth else ())
        for start, end in _bands(rows, gutter)
        if _are_columns(*_sides(rows[start:end], gutter))
    ]
    if found:
        _, gutter, start, end = max(found)
        above, below = ([each for row in part for each in row] for part in (rows[:start], rows[end:]))
        for part in (above, *_sides(rows[start:end], -gutter), below):
            yield from columns_of(part, depth - 1)
    elif rows:
        yield rows


def _bands(rows: list[Row], gutter: float) -> Iterator[tuple[int, int]]:
    """The runs of rows that leave the gutter clear, without a running head or foot."""

    def apart(index: int) -> bool:
        upper, lower = rows[index - 1][0], rows[index][0]
        return lower.baseline - upper.baseline > 2.2 * max(upper.size, lower.size)

    crossing = [at for at, row in enumerate(rows) if any(each.left < gutter < each.right for each in row)]
    for before, end in pairwise((-1, *crossing, len(rows))):
        start = before + 1
        if end - start >= 4:
            start = max((at for at in (start + 1, start + 2) if apart(at)), default=start)
            yield start, end - apart(end - 1)


def _sides(rows: list[Row], gutter: float) -> tuple[list[Fragment], list[Fragment]]:
    fragments = [each for row in rows for each in row]
    return [each for each in fragments if each.left < gutter], [
        each for each in fragments if each.left >= gutter
    ]


def _are_columns(left: list[Fragment], right: list[Fragment]) -> bool:
    """It tells columns of text from a table, which is read across."""
    if len(left) < 4 or not right or right[0].baseline > left[-1].baseline:
        return False
    if min(each.left for each in right) - median(each.right for each in left) < 0.5 * left[0].size:
        return False
    sides = rows_of(left), rows_of(right)
    widths = [[(row[-1].right - row[0].left) / row[0].size for row in side] for side in sides]
    if min(map(fmean, widths)) < 6:
        return False
    drawn = sorted([(each.order, 0) for each in left] + [(each.order, 1) for each in right])
    in_turn = sum(one[1] != other[1] for one, other in pairwise(drawn)) <= 1
    if _are_rows(*sides, in_turn):
        return False
    if in_turn:
        return True
    # The file draws them by turns, so only the look of running text tells.
    return max(map(max, widths)) < 1.35 * min(map(max, widths)) and all(
        len(side) >= 4 and sum(width > max(10, 0.75 * max(side)) for width in side) >= 0.6 * len(side)
        for side in widths
    )


def _are_rows(left: list[Row], right: list[Row], in_turn: bool) -> bool:
    """Whether two sides are labels and their values, or the halves of a table."""
    levels = {round(row[0].baseline) + off for row in left for off in (-1, 0, 1)}
    if fmean(round(row[0].baseline) in levels for row in right) < 0.7:
        return False
    if fmean(row[-1].text.endswith((":", "：")) for row in left) > 0.6:
        return True
    if fmean(bool(NUMBER.fullmatch(row[0].text)) for row in right) > 0.6 and len(right[-1]) == 1:
        return True
    short = all(len(row) == 1 and len(row[0].text) < 30 for row in left)
    if short and len(left) == len(right) and all(row[0].text[0].isupper() for row in left):
        return True
    if in_turn and len(right) > _LONG_COLUMN:  # an index has cells too
        return False
    celled = [
        fmean(any(b.left - a.right > 1.5 * a.size for a, b in pairwise(row)) for row in side)
        for side in (left, right)
    ]
    running = any(
        fmean(row[0].text.count(" ") > 2 and not row[0].text[0].isupper() for row in side) > 0.5
        for side in (left, right)
    )
    return max(celled) > 0.5 and not running


def strips_of(rows: list[Row]) -> Iterator[tuple[list[Row], list[list[Fragment]]]]:
    """Each row alone; or the rows of a table's row whose cells wrap, with those cells."""
    place = {each.order: at for at, row in enumerate(rows) for each in row}
    reach = list(range(len(rows)))
    # A file draws a table cell by cell, so it climbs to the right at the end of one that wraps.
    for one, other in pairwise(sorted((each for row in rows for each in row), key=lambda each: each.order)):
        if other.left > one.right and 0 < place[one.order] - place[other.order] < _CELL_LINES:
            reach[place[other.order]] = max(reach[place[other.order]], place[one.order])
    start = 0
    while start < len(rows):
        end = start
        while (further := max(reach[start : end + 1])) > end:
            end = further
        strip = rows[start : end + 1]
        if len(strip) > 1 and len(cells := _cells(strip)) > 1 and not _are_lists(cells):
            yield strip, cells
        else:
            yield from (([row], []) for row in strip)
        start = end + 1


def _are_lists(cells: list[list[Fragment]]) -> bool:
    """Some files draw a form or a table column by column, which climbs just as a wrapped cell does."""
    tall = [rows for cell in cells if len(rows := rows_of(cell)) > 1]
    if len(tall) < 2:
        return False
    for rows in tall:
        labels = sum(row[-1].text.endswith((":", "：")) for row in rows)
        numbers = sum(bool(NUMBER.fullmatch(row[0].text)) for row in rows)
        step = min(b[0].baseline - a[0].baseline for a, b in pairwise(rows))
        if labels > 1 or numbers > 1 or step > 1.7 * rows[0][0].size:
            return True
    return sum(len(rows) > 2 and not any(row[0].text[0].islower() for row in rows) for rows in tall) > 1


def _cells(rows: list[Row]) -> list[list[Fragment]]:
    cells: list[list[Fragment]] = []
    edge = 0.0
    for each in sorted((each for row in rows for each in row), key=lambda each: each.left):
        if not cells or each.left > edge + 0.3 * each.size:
            cells.append([])
            edge = each.right
        cells[-1].append(each)
        edge = max(edge, each.right)
    return cells
