"""This module finds the logged edit that wrote a line as it reads now."""

import os
import sqlite3
from array import array
from collections.abc import Iterable
from itertools import islice

from ..base.errors import Problem
from .hits import Change, Hit, Hits
from .records import marks

_REACH = 8  # neighbours on each side
_LINES_AFTER = 20_000
_SHORTEST_FRAGMENT = 4

Edit = tuple[int, Change, bytes]  # a turn's row, what it did, and the marks of the lines that it put in


def author(index: sqlite3.Connection, path: str, number: int, edits: Iterable[Edit]) -> Hits:
    """`edits` are those of the file, newest first."""
    lines = _read(path, number)
    text, now = lines[number - 1].strip(), array("I", marks(lines))
    rivals = [at for at, mark in enumerate(now) if mark == now[number - 1] and at != number - 1]
    sure: tuple[int, Change] | None = None
    guess: tuple[int, Change] | None = None
    for row, change, written in edits:
        lead = _lead(array("I", written), now, number - 1, rivals)
        if lead > 0:
            sure = row, change
            # Writing a whole file again repeats its lines, so an earlier edit may be their source.
            if change.kind != "create":
                break
        elif change.kind in ("create", "delete") and sure:
            break
        elif not guess and (lead == 0 or _is_fragment(change, text)):
            guess = row, change
    found = Hits(f"{path}:{number}", 0, [])
    if chosen := sure or guess:
        hit = Hit(index, chosen[0])
        hit.match, hit.changes = "changed", [chosen[1]]
        found.total, found.hits, found.counts = 1, [hit], {"changed": 1}
        if not sure:
            found.notes.append("Not certain: this edit wrote such text, but perhaps elsewhere in the file.")
    else:
        found.notes.append(
            "No logged edit wrote this line as it is now. Leave the line out for the file's history."
        )
    return found


def _read(path: str, number: int) -> list[str]:
    if not os.path.isfile(path):
        raise Problem(f"{path} is not a file, so it has no line {number}. Leave the line out.")
    try:
        with open(path, encoding="utf-8-sig", errors="replace", newline="\n") as file:
            lines = [line.rstrip("\n") for line in islice(file, min(number, 2**31) + _LINES_AFTER)]
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}. Leave the line out.") from None
    if not 1 <= number <= len(lines):
        raise Problem(f"{path} has no line {number}. Give one from 1 to {len(lines)}.")
    return lines


def _lead(written: "array[int]", now: "array[int]", line: int, rivals: list[int]) -> int:
    """How much better an edit fits this line than any other with the same text. Negative if it does not."""
    fits = {at: _fit(written, at, now, line) for at, mark in enumerate(written) if mark == now[line]}
    if not fits:
        return -1
    best = max(fits, key=fits.__getitem__)
    return fits[best] - max((_fit(written, best, now, rival) for rival in rivals), default=-1)


def _fit(written: "array[int]", at: int, now: "array[int]", line: int) -> int:
    """The number of neighbours that agree, without a break."""
    agreeing = 0
    for direction in (-1, 1):
        for step in range(direction, direction * (_REACH + 1), direction):
            inside = 0 <= at + step < len(written) and 0 <= line + step < len(now)
            if not inside or written[at + step] != now[line + step]:
                break
            agreeing += 1
    return agreeing


def _is_fragment(change: Change, line: str) -> bool:
    """An edit can replace a part of a line, and then no mark is that of the whole line."""
    part = change.after
    return change.kind == "edit" and _SHORTEST_FRAGMENT <= len(part) < len(line) and part in line
