"""This module matches the turns that a log holds now to those that the index already has.

A log may be cut short, or begun again under the same name. A turn that was indexed stays all the same, under
its number, since the index may be its only copy and memory cites it by that number.
"""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from .records import Session, Turn, number_of_key


class Placed(NamedTuple):
    turn: Turn
    key: int
    place: int  # in the log
    position: int  # in the index


class Placing:
    def __init__(
        self,
        index: sqlite3.Connection,
        row: int,
        session: Session,
        first: int,
        turns: Sequence[Turn],
        new: bool,
        afresh: bool = False,
    ) -> None:
        self._sql, self._segment = index.execute, (row, session.segment)
        # A canvas or a memory file is the user's own to edit, so it is indexed as it stands.
        self._as_it_stands = session.runner == "canvas" or session.kind == "memory"
        self._first = first
        self._positions: dict[int, int] = {}  # by place
        self._follows: int | None = None
        keys = [number_of_key(session.runner, turn.key) for turn in turns]
        if afresh and not new and not first and self._began_alike(keys):
            self._as_it_stands = True
        if new or self._as_it_stands:
            self.to_write = [
                Placed(*each, place, place) for place, each in enumerate(zip(turns, keys, strict=True), first)
            ]
        else:
            self.to_write = self._matched(turns, keys)
        self.lowest = min([first, *(each.position for each in self.to_write)])

    def _began_alike(self, keys: list[int]) -> bool:
        """A log that was begun again can be as long as it was, but lacks the turns that it began with."""
        sql = "SELECT key FROM turns WHERE session = ? AND segment = ? AND position = 0"
        return any(key in keys for (key,) in self._sql(sql, self._segment))

    def _matched(self, turns: Sequence[Turn], keys: list[int]) -> list[Placed]:
        known: dict[int, list[tuple[int, int]]] = {}
        for key, position, row in self._sql(
            """SELECT key, position, row FROM turns
            WHERE session = ? AND segment = ? AND ifnull(place >= ?, 1) ORDER BY position""",
            (*self._segment, self._first),
        ):
            known.setdefault(key, []).append((position, row))
        (free,) = self._sql(
            "SELECT ifnull(max(position) + 1, 0) FROM turns WHERE session = ? AND segment = ?", self._segment
        ).fetchone()
        found = []
        for place, (turn, key) in enumerate(zip(turns, keys, strict=True), self._first):
            position, row = known[key].pop(0) if known.get(key) else (free, 0)
            free = max(free, position + 1)
            self._positions[place] = position
            if not (row and self._is_cut_short(row, turn)):
                found.append(Placed(turn, key, place, position))
        if not self._first and self._positions.get(0):
            self._follows = self._positions[0] - 1  # the log begins in the middle of the conversation
        return found

    def _is_cut_short(self, row: int, turn: Turn) -> bool:
        answer, calls = self._sql("SELECT answer, calls FROM texts WHERE turn = ?", (row,)).fetchone()
        calls = len(msgspec.json.decode(calls, type=list[msgspec.Raw]))
        less = len(turn.answer) < len(answer) or len(turn.calls) < calls
        return bool(less and answer.startswith(turn.answer) and len(turn.calls) <= calls)

    def make_room(self) -> None:
        """Take out what is about to be written again, and mark what the log no longer holds."""
        within = "session = ? AND segment = ?"
        if self._as_it_stands:
            self._sql(f"DELETE FROM turns WHERE {within} AND position >= ?", (*self._segment, self._first))
            return
        for each in self.to_write:
            self._sql(f"DELETE FROM turns WHERE {within} AND position = ?", (*self._segment, each.position))
        self._sql(
            f"UPDATE turns SET place = NULL WHERE {within} AND place >= ?", (*self._segment, self._first)
        )

    def parent_of(self, turn: Turn, position: int) -> int | None:
        if turn.parent is None and self._follows == position - 1:
            return self._follows
        return self.position_of(turn.parent)

    def position_of(self, place: int | None) -> int | None:
        if place is None or place < 0 or not self._positions:
            return place
        if place in self._positions:
            return self._positions[place]
        sql = "SELECT position FROM turns WHERE session = ? AND segment = ? AND place = ?"
        return int((self._sql(sql, (*self._segment, place)).fetchone() or (place,))[0])
