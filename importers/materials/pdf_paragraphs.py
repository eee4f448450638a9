"""This turns a page's rows into text.

A paragraph becomes one line, while lists, tables and code keep their lines.
"""

import re
from collections import Counter, defaultdict
from functools import reduce
from itertools import pairwise
from statistics import median_low
from typing import Literal, NamedTuple

from .pdf_fragments import GLUE, Fragment
from .pdf_hyphens import WORD, belongs
from .pdf_layout import NUMBER, Row, columns_of, rows_of, strips_of
from .pdf_tables import Cell, TableRow, placed_rows

_BULLET = r"[•◦▪▫■□●○‣⁃∙·∗*–—-]"
_LABEL = re.compile(
    rf"{_BULLET}|\(?(?:\d{{1,3}}|[a-zA-Z]|[ivxIVX]+)[.)]|\[\w{{1,12}}\]|[A-Z\d]*(?:\.\d+)+\.?"
)
_ITEM = re.compile(rf"(?:{_LABEL.pattern})\s")
_LEADER = re.compile(r" ?(?:[.·…] ?){4,}\s*(?=[\dA-Zivxlc][\divxlc, –-]*$)")
_ENDED = re.compile(r"[.!?:。！？][\"'”’)\]]*(?:\^\d+)?$")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_CLAUSE = re.compile(r"\d{1,3}\.|\.\d{1,2}")
_BROKEN = re.compile(r"[^\W\d][-‐\xad]$")
_CELL = "\t"  # until the end, since a cell may hold a bar


class _Line(NamedTuple):
    text: str
    kind: Literal["prose", "code", "cells", "entry"]  # an entry is one of a table of contents
    left: float
    right: float
    top: float  # the baselines of its first and last row
    bottom: float
    size: float
    bold: bool
    monospaced: float
    cells: tuple[Cell, ...]


def reflow(directions: list[list[Fragment]]) -> str:
    words = _words([each for group in directions for each in group if not each.inset])
    text = ""
    for fragments in directions:
        last = None
        columns = [_lines(rows, words) for rows in columns_of([each for each in fragments if not each.inset])]
        insets = defaultdict(list)
        for inset in (each for each in fragments if each.inset):
            insets[min(range(len(columns)), key=lambda at: _distance(inset, columns[at]))].append(inset)
        for at, lines in enumerate(columns):
            column = _column(lines, insets[at], words)
            if last and _runs_on(last, lines[0]) and column.startswith(lines[0].text[:3]):
                text = _join(text, column, words)
            else:
                text += "\n\n" + column if text else column
            last = None if any(each.baseline > lines[-1].top for each in insets[at]) else lines[-1]
    text = re.sub(f"(?m)^{_CELL}", "| ", text.replace("\xad", "-").replace(GLUE, ""))
    return text.replace(_CELL, " | ")


def _words(fragments: list[Fragment]) -> set[str]:
    """The halves of a broken word are left out, since they may be no words."""
    text = "\n".join(each.text for each in fragments).lower()
    if "-\n" in text or "‐\n" in text:
        text = re.sub(r"(?<!\w)\w++[-‐]\n\w*", " ", text)
    return set(WORD.findall(text))


def _distance(inset: Fragment, lines: list[_Line]) -> float:
    left, right = min(each.left for each in lines), max(each.right for each in lines)
    across = max(0, left - inset.right, inset.left - right)
    return 20 * across + max(0, lines[0].top - inset.baseline, inset.baseline - lines[-1].bottom)


def _runs_on(last: _Line, first: _Line) -> bool:
    """Whether a sentence goes on at the top of the next column."""
    alike = last.kind == first.kind == "prose" and _same_size(last, first) and last.bold == first.bold
    unfinished = not _ENDED.search(last.text) and (first.text[0].islower() or len(last.text) > 30)
    return alike and unfinished and first.top < last.top and not _ITEM.match(first.text)


def _same_size(one: _Line, other: _Line) -> bool:
    return abs(one.size - other.size) < 0.14 * one.size


def _lines(rows: list[Row], words: set[str]) -> list[_Line]:
    stops = Counter(round(each.left) for row in rows for each in row[1:])
    lines: list[_Line] = []
    for strip, cells in strips_of(rows):
        fragments = [each for row in strip for each in row]
        length = sum(len(each.text) for each in fragments)
        monospaced = sum(each.monospaced * len(each.text) for each in fragments) / length
        main = max(fragments, key=lambda each: len(each.text))
        kind: Literal["prose", "code", "cells", "entry"]
        if cells:
            texts = ([" ".join(each.text for each in row) for row in rows_of(cell)] for cell in cells)
            joined = (reduce(lambda one, other: _join(one, other, words), each) for each in texts)
            across = [
                Cell(text, cell[0].left, max(each.right for each in cell))
                for text, cell in zip(joined, cells, strict=True)
            ]
            kind, text = "cells", _CELL.join(each.text for each in across)
        elif monospaced > 0.85:
            kind, text, across = "code", _spaced(fragments), []
        else:
            across = _across(fragments, stops)
            kind, text = "cells" if across[1:] else "prose", _CELL.join(each.text for each in across)
        if len(text) < 1000 and (leader := _LEADER.search(text)):
            title = text[: leader.start()].replace(_CELL, " ").rstrip()
            kind, text, across = "entry", f"{title} … {text[leader.end() :]}", []
        left, right = min(each.left for each in fragments), max(each.right for each in fragments)
        top, bottom = (strip[0][0].baseline, strip[-1][0].baseline) if cells else (main.baseline,) * 2
        bold = all(each.bold for each in fragments)
        lines.append(_Line(text, kind, left, right, top, bottom, main.size, bold, monospaced, tuple(across)))
    return _tabled(lines)


def _tabled(lines: list[_Line]) -> list[_Line]:
    """It fills in the empty cells of tables, or a value would stand under the wrong heading."""
    for at, texts in placed_rows([TableRow(each.cells, each.top, each.bottom, each.size) for each in lines]):
        lines[at] = lines[at]._replace(kind="cells", text=_CELL.join(texts))
    return lines


def _spaced(row: Row) -> str:
    text = row[0].text
    for before, each in pairwise(row):
        text += " " * _spaces(each.left - before.right, each) + each.text
    return text


def _spaces(width: float, like: Fragment | _Line) -> int:
    """How many characters of `like` fill the width."""
    return min(60, round(width / max(0.3 * like.size, (like.right - like.left) / len(like.text))))


def _across(row: Row, stops: Counter[int]) -> list[Cell]:
    """A gap starts a cell if it is wide or other rows have it too. Justified text has gaps of its own."""
    cells = [Cell(row[0].text, row[0].left, row[0].right)]
    gaps = [(each.left - before.right) / each.size for before, each in pairwise(row)]
    for (before, each), gap in zip(pairwise(row), gaps, strict=True):
        text, left, right = cells[-1]
        labelled = before is row[0] and (
            (gap < 3 and (_LABEL.fullmatch(text) or (text.isdigit() and len(row) == 2)))
            or (len(row) == 2 and _CLAUSE.fullmatch(text))
        )
        numbers = NUMBER.fullmatch(before.text) and NUMBER.fullmatch(each.text)
        shared = stops[round(each.left)] > (1 if max(gaps) > 2.5 else 2)
        if not labelled and (gap > 2.5 or (gap > 0.7 and (numbers or shared))):
            cells.append(Cell(each.text, each.left, each.right))
            continue
        if gap > 0.12 or gap < -1 or (before is row[0] and before.size < 0.85 * each.size):
            text += " "
        cells[-1] = Cell(text + each.text, left, max(right, each.right))
    return [
        each._replace(text=re.sub("  +", " ", each.text)) if "  " in each.text else each for each in cells
    ]


def _leadings(lines: list[_Line]) -> dict[int, float]:
    """For each font size, the step between the lines of a paragraph, in that size."""
    steps, sure = defaultdict(list), defaultdict(list)
    for above, line in pairwise(lines):
        if len(above.text) > 30 and _same_size(above, line) and above.kind == "prose":
            steps[round(above.size)].append(step := (line.top - above.bottom) / above.size)
            if line.kind == "prose" and line.text[0].islower() and not _ENDED.search(above.text):
                sure[round(above.size)].append(step)
    # Short paragraphs make the wider steps as common.
    found = {size: sorted(each)[len(each) // 4] for size, each in steps.items() if len(each) > 3}
    found |= {size: median_low(each) for size, each in sure.items() if len(each) > 1 or each[0] < 1.7}
    return {size: min(2.5, max(1.1, step)) for size, step in found.items()}


def _column(lines: list[_Line], insets: list[Fragment], words: set[str]) -> str:
    leadings = _leadings(lines)
    ends = sorted(line.right for line in lines if line.kind != "code")
    edge = ends[-1 - len(ends) // 12] if ends else 0  # a few lines overrun the margin
    blocks = [[lines[0]]]
    for above, line in pairwise(lines):
        step = (line.top - above.bottom) / max(above.size, line.size)
        listing = above.kind == line.kind == "code" and step < 3
        broken = step < 2 and above.kind == "prose" and _is_broken_word(above, line)
        table = above.kind == line.kind == "cells" and step < 3.2
        if listing or broken or table or step < leadings.get(round(above.size), 1.3) * 1.17:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    margin = min((line.left for line in lines if line.kind == "entry"), default=0)
    texts = [(block[0].top - block[0].size, _block(block, edge, margin, words)) for block in blocks]
    texts += [(each.baseline, each.text) for each in insets]
    return "\n\n".join(text for _, text in sorted(texts, key=lambda each: each[0]))


def _block(lines: list[_Line], edge: float, margin: float, words: set[str]) -> str:
    """Lines with no space between them."""
    for at, line in enumerate(lines):  # symbols in a listing often come from another font
        near = lines[max(0, at - 1) : at + 2]
        if line.kind == "prose" and line.monospaced > 0.7 and any(each.monospaced == 1 for each in near):
            lines[at] = line._replace(kind="code")
    code = [line for line in lines if line.kind == "code"]
    code_margin = min((line.left for line in code), default=0)
    code_step = min((b.top - a.top for a, b in pairwise(code)), default=0)
    own_edge = max(line.right for line in lines)

    def begun(line: _Line) -> str:
        if line.kind == "entry":
            return " " * min(20, round((line.left - margin) / line.size)) + line.text
        return " " * (_spaces(line.left - code_margin, line) if line.kind == "code" else 0) + line.text

    first, text = lines[0], begun(lines[0])
    for above, line in pairwise(lines):
        if _continues(first, above, line, edge, own_edge):
            text = _join(text, line.text, words)
            continue
        if first.kind == line.kind == "code":
            apart = line.top - above.top > min(1.6 * code_step, 1.9 * line.size)
        else:
            listed = _ITEM.match(line.text) or _ITEM.match(first.text) or "cells" in (first.kind, line.kind)
            wrapped = (
                first is not above or line.left > above.left + 0.5 * line.size or line.bold != above.bold
            )
            ended = bool(_ENDED.search(above.text)) and wrapped and line.kind == "prose"
            apart = line.kind != "entry" and ((ended and not listed) or not _same_size(above, line))
        first, text = line, text + ("\n\n" if apart else "\n") + begun(line)
    return text


def _continues(first: _Line, above: _Line, line: _Line, edge: float, own_edge: float) -> bool:
    """Whether only the margin broke the line. `first` began the paragraph that `above` ends."""
    if first.kind == "code" or above.kind == "entry" or line.kind == "cells" or not _same_size(above, line):
        return False
    if first.kind == "cells":
        return abs(line.left - first.cells[-1].left) < line.size
    indent = (line.left - above.left) / line.size
    ended = _ENDED.search(above.text)
    if line.kind == "code" and (above.text.endswith(":") or (abs(indent) > 0.3 and ended)):
        return False
    if _ITEM.match(line.text) and (ended or _ITEM.match(first.text) or line.text[0] in "•◦▪"):
        hanging = line.left > first.left + 0.5 * line.size and not ended and line.text[0].isalnum()
        if not hanging:
            return False
    if ended and (above.bold != line.bold or (abs(indent) > 0.7 and above is not first)):
        return False
    if above.bold and not line.bold and above is first and not line.text[0].islower():
        return False
    if _is_broken_word(above, line):
        return True
    if above.right - above.left < 10 * above.size:
        return False
    letter = (line.right - line.left) / len(line.text)
    word = 1 if _UNSPACED.match(line.text) else len(line.text.split()[0])
    reach = above.right + (word + 2) * letter * 1.1
    if ended and indent > 0.7 and not _ITEM.match(first.text) and above.right < edge - line.size:
        return False
    long = above.right - above.left > 0.75 * (own_edge - above.left) and len(above.text) > 35
    if long and not ended and line.kind == "prose" and line.text[0].islower() and abs(indent) < 0.3:
        return True
    # An abstract or a quotation has a margin of its own.
    narrow = reach > own_edge and line.kind == "prose" and (line.text[0].islower() or len(above.text) > 45)
    return reach > edge or (narrow and not ended) or (narrow and abs(above.right - line.right) < 1)


def _is_broken_word(above: _Line, line: _Line) -> bool:
    return line.text[0].islower() and bool(_BROKEN.search(above.text))


def _join(text: str, more: str, words: set[str]) -> str:
    """It joins two lines of a paragraph. The page's other words tell a compound from a broken word."""
    last = text[-80:].rsplit(" ", 1)[-1]
    if last.endswith(("\xad", GLUE)):
        return text[:-1] + more
    if broken := re.search(r"([^\W\d_]+)[-‐]$", last):
        head, tail = broken[1], (found[0] if (found := WORD.match(more)) else "")
        whole = (head + tail).lower() in words
        if tail in ("and", "or") and not whole and re.match(r"\w+ \w+-\w", more):  # 32- and 64-bit
            return f"{text} {more}"
        compound = not whole and ("-" in last[:-1] or "://" in last)
        return text + more if not tail or compound or belongs(head, tail, words) else text[:-1] + more
    address = "://" in last and last[-1] in "/.-_=?&#" and re.match(r"[a-z\d][^ ]*[/._]\w|[a-z\d]+/", more)
    glued = re.search(r"\w[-‐–—]$", last) or address or (_UNSPACED.match(text[-1]) and _UNSPACED.match(more))
    return text + ("" if glued else " ") + more
