"""This module searches the index for an exact phrase.

It scans folded text, since a word index misses parts of words, punctuation and CJK.
"""

import sqlite3

from ..base.errors import Problem
from .hits import Hit, Hits, Reading
from .index import BETWEEN, fold, holding
from .passages import FIELDS, passages, point_at
from .scope import Scope
from .sieve import sifted

EVERYWHERE = "".join(FIELDS)
CHOICES = (
    "q (all that the user typed), a (answers), m (materials and memory files)"
    " or t (commands, errors and commit messages)"
)


def find(
    index: sqlite3.Connection,
    phrase: str,
    *,
    within: str = EVERYWHERE,
    runner: str | None = None,
    project: str | None = None,
    since: str | None = None,
    until: str | None = None,
    subthreads: bool = False,
    limit: int | None = 10,
    near: bool = False,
) -> Hits:
    """`since` and `until` are ISO times in UTC, or starts of them. Both are inclusive.

    With `near`, a search that has no hit gives the nearest turns.
    """
    needle = fold(phrase)
    if not needle:
        raise Problem("The phrase is empty. Give some text to look for.")
    if not within or not set(within) <= set(FIELDS):
        raise Problem(f"Look in {CHOICES}.")
    scope = searched(index, project, runner, subthreads)
    if since:
        scope.require("turns.time >= ?", since)
    if until:
        scope.require("turns.time != '' AND substr(turns.time, 1, ?) <= ?", len(until), until)
    with Reading(index):
        rows = holders(index, needle, within, scope)
        if BETWEEN.encode() in needle:
            rows = [row for row in rows if _pointed(index, Hit(index, row), needle, within).match]
        found = Hits(
            phrase, len(rows), [_pointed(index, Hit(index, row), needle, within) for row in rows[:limit]]
        )
        if near and not rows:
            from .nearest import nearest

            found.nearest = nearest(index, phrase, within, scope)[:limit]
    return found


def searched(index: sqlite3.Connection, project: str | None, runner: str | None, subthreads: bool) -> Scope:
    scope = Scope(index, project, runner)
    scope.require("NOT copy" if subthreads else "NOT copy AND sessions.kind != 'subthread'")
    return scope


def holders(index: sqlite3.Connection, needle: bytes, within: str, scope: Scope) -> list[int]:
    """The rows of the turns that hold a folded text, with the newest first."""
    scans, values = [], []
    for table, fields in (("folded", "qam"), ("folded_tools", "t")):
        if columns := "".join(field for field in fields if field in within):
            holds, needles = holding(columns, [needle])
            scans.append(f"SELECT turn FROM {sifted(index, table, [needle])} WHERE {holds}")
            values += needles
    found = index.execute(
        f"""SELECT turns.row FROM ({" UNION ".join(scans)}) CROSS JOIN turns ON turns.row = turn
        CROSS JOIN sessions ON sessions.row = turns.session
        WHERE {scope.sql} ORDER BY time DESC, number DESC, turns.row DESC""",
        (*values, *scope.values),
    )
    return [row for (row,) in found]


def _pointed(index: sqlite3.Connection, hit: Hit, needle: bytes, within: str) -> Hit:
    for place, text in passages(index, hit, within):
        if needle in fold(text):
            point_at(hit, place, text)
            break
    return hit
