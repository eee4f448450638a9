"""A segment is the part of a session that came from one log.

This module reads segments back from the index, for a mirror.
"""

import os
import sqlite3
from typing import NamedTuple

from .events import stored_turn
from .hits import Reading
from .records import Turn
from .sessions import turns_of


class Segment(NamedTuple):
    session: int
    kind: str
    cwd: str
    name: str
    log: str


def segments_of(index: sqlite3.Connection, runner: str, id: str) -> list[Segment]:
    sql = """SELECT row, kind, cwd, name, log FROM sessions JOIN segments ON session = row
        WHERE runner = ? AND id = ? ORDER BY name"""
    return [
        Segment(row[0], row[1], row[2], row[3], os.fsdecode(row[4]))
        for row in index.execute(sql, (runner, id))
    ]


def turns_if_rewritten(index: sqlite3.Connection, segment: Segment) -> int:
    """Counts the segment's turns if its log was rewritten. Returns 0 while all are in their places."""
    sql = "SELECT count(*), total(place IS NOT position) FROM turns WHERE session = ? AND segment = ?"
    turns, moved = index.execute(sql, (segment.session, segment.name)).fetchone()
    return int(turns) if moved else 0


def turn_before(index: sqlite3.Connection, runner: str, segment: Segment) -> tuple[str, int] | None:
    """The session and the key of the turn that the segment's first follows."""
    sql = "SELECT min(number) FROM turns WHERE session = ? AND segment = ?"
    (first,) = index.execute(sql, (segment.session, segment.name)).fetchone()
    parent = next((turn.parent for turn in turns_of(index, segment.session) if turn.number == first), None)
    if parent is None:
        return None
    sql = """SELECT key FROM turns JOIN sessions ON sessions.row = session
        WHERE runner = ? AND id = ? AND number = ?"""
    return parent[0], index.execute(sql, (runner, *parent)).fetchone()[0]


def stored_turns(index: sqlite3.Connection, segment: Segment) -> tuple[list[Turn], list[int], int | None]:
    """The turns, their keys, and the position of the live one."""
    place, sql = (segment.session, segment.name), index.execute
    with Reading(index):
        (leaf,) = sql("SELECT leaf FROM segments WHERE session = ? AND name = ?", place).fetchone()
        keys = dict(
            sql("SELECT row, key FROM turns WHERE session = ? AND segment = ? ORDER BY position", place)
        )
        return [stored_turn(index, row) for row in keys], list(keys.values()), leaf
