"""This module searches the index for an exact phrase.

It scans folded text, since a word index misses parts of words, punctuation and CJK.
"""

import sqlite3

from ..base.errors import Problem
from .hits import Hit, Hits, Reading
from .index import fold, holding
from .scope import Scope

FIELDS = {"q": "question", "a": "answer", "m": "material"}


def find(
    index: sqlite3.Connection,
    phrase: str,
    *,
    within: str = "qam",
    runner: str | None = None,
    project: str | None = None,
    since: str | None = None,
    until: str | None = None,
    subthreads: bool = False,
    limit: int | None = 10,
) -> Hits:
    """`since` and `until` are ISO times in UTC, or starts of them. Both are inclusive."""
    needle = fold(phrase)
    if not needle:
        raise Problem("The phrase is empty. Give some text to look for.")
    if not within or not set(within) <= set(FIELDS):
        raise Problem("Look in q (questions), a (answers) or m (materials and memory files).")
    scope = Scope(index, project, runner)
    if not subthreads:
        scope.require("sessions.kind != 'subthread'")
    if since:
        scope.require("turns.time >= ?", since)
    if until:
        scope.require("turns.time != '' AND substr(turns.time, 1, ?) <= ?", len(until), until)
    columns = [column for column in FIELDS if column in within]
    holds, values = holding("".join(columns), [needle])
    with Reading(index):
        found = index.execute(
            f"""SELECT turns.row FROM folded CROSS JOIN turns ON turns.row = folded.turn
            CROSS JOIN sessions ON sessions.row = turns.session
            WHERE {holds} AND NOT copy AND {scope.sql} ORDER BY time DESC, number DESC, turns.row DESC""",
            (*values, *scope.values),
        )
        rows = [row for (row,) in found]
        hits = [Hit(index, row) for row in rows[:limit]]
    for hit in hits:
        fields = [FIELDS[column] for column in columns]
        hit.match = next((field for field in fields[:-1] if needle in fold(getattr(hit, field))), fields[-1])
    return Hits(phrase, len(rows), hits)
