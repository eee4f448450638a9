"""This makes each HTML table a plain grid, in which every value stands under its own heading."""

import re
from copy import deepcopy
from typing import Any

from lxml import html

from .marks import has_mark

_COLUMNS = 1000  # as in browsers
_REPEATED = 200  # characters


def straighten(root: Any) -> None:
    for table in list(root.iter("table")):
        if _lays_out(table):
            for part in (table, *table.xpath("./thead|./tbody|./tfoot|./tr|./*/tr|./tr/*|./*/tr/*")):
                part.tag = "div"
        else:
            for inner in reversed(table.xpath(".//table")):
                _fold(inner)
            _square(table)


def _rows(table: Any) -> list[Any]:
    parts = ("./thead/tr", "./tr|./*[not(self::thead or self::tfoot)]/tr", "./tfoot/tr")
    return [row for part in parts for row in table.xpath(part)]


def _cells(row: Any) -> list[Any]:
    return list(row.xpath("./td|./th"))


def _lays_out(table: Any) -> bool:
    """A table that lays out a page cannot become a Markdown table, whose cells hold a line each."""
    cells = [cell for row in _rows(table) for cell in _cells(row)]
    if len(cells) < 2 or table.get("role") == "presentation" or table.xpath(".//td//pre|.//h1|.//h2"):
        return True
    return bool(table.xpath(".//table")) and not any(cell.tag == "th" for cell in cells)


def _fold(table: Any) -> None:
    """A table within a cell becomes one line."""
    for row in _rows(table):
        for cell in _cells(row):
            cell.tail = ", "
        if len(row):
            row[-1].tail = "; "
    for part in table.iter("table", "thead", "tbody", "tfoot", "tr", "td", "th", "p"):
        part.tail = part.tail or (" " if part.tag == "p" and part.getnext() is not None else None)
        part.tag = "div" if part is table else "span"


def _span(cell: Any, name: str) -> int:
    found = re.match(r"\s*(\d{1,9})", cell.get(name, ""))
    return int(found[1]) if found else 1


def _square(table: Any) -> None:
    rows = _rows(table)
    grid: list[dict[int, Any]] = [{} for _ in rows]
    starts = set()
    for top, row in enumerate(rows):
        left = 0
        for cell in _cells(row):
            while left in grid[top]:
                left += 1
            starts.add(left)
            width = min(_span(cell, "colspan") or 1, _COLUMNS)
            for at in range(top, min(top + (_span(cell, "rowspan") or len(rows)), len(rows))):
                if rows[at].getparent() is not row.getparent():
                    break
                grid[at].update(dict.fromkeys(range(left, left + width), cell))
            left += width
    body, placed = html.Element("tbody"), set()
    for slots in filter(None, grid):
        body.append(line := html.Element("tr"))
        cells = [slots.get(column) for column in sorted(starts)]
        is_title = len(set(cells)) == 1
        for column, cell in enumerate(cells):
            if cell is not None and cell not in placed:
                placed.add(cell)
                cell.attrib.clear()
                cell.tag, cell.tail = "td", None
                line.append(cell)
                continue
            line.append(copy := html.Element("td"))
            if cell is not None and not (is_title and column):
                _repeat(cell, copy, "(as left)" if column and cells[column - 1] is cell else "(as above)")
    # A caption, or text that strayed between the rows, is shown above the table.
    for rest in list(table):
        for part in rest.iter("caption", "thead", "tbody", "tfoot", "tr"):
            part.tag = "div"
        table.addprevious(rest)
    table.append(body)


def _repeat(cell: Any, copy: Any, pointer: str) -> None:
    text = cell.text_content()
    if len(text.strip()) > _REPEATED or has_mark(text):
        copy.text = pointer
    else:
        copy.text = cell.text
        copy.extend(deepcopy(each) for each in cell)
