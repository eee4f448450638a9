"""This module looks up the turns that the word index knows, and says whether each may still be recalled."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...history.events import stored_turn
from ...history.scope import Scope
from ..refs import TurnRef
from .passages import Passage, Texts, cut, masked, texts_of
from .word_index import RECALLED, Outdated, digest

Allowed = Callable[[TurnRef, int], bool]  # given a turn, and its `key` in the index

_PLACE = f"session = ? AND segment = ? AND position = ? AND {RECALLED}"
_REF = f"""SELECT runner, id, number, source_id, time, key
    FROM turns JOIN sessions ON sessions.row = session WHERE {_PLACE}"""
_ROW = f"SELECT title, turns.row FROM turns JOIN sessions ON sessions.row = session WHERE {_PLACE}"


class Turn(NamedTuple):
    ref: TurnRef
    title: str
    texts: Texts  # masked
    passages: list[Passage]


class Layout:
    """Where each entry lies. It is kept between questions, for as long as the file is unchanged."""

    _latest: "Layout | None" = None

    def __init__(self, words: sqlite3.Connection, edition: int, passages: int) -> None:
        self.edition, self.passages = edition, passages
        self.places: dict[int, tuple[int, str, int]] = {}  # session, segment and position
        self.digests: dict[int, int] = {}
        self.days: dict[str, list[int]] = defaultdict(list)
        self.before: dict[int, int] = {}
        self.after: dict[int, int] = {}  # of several branches, the latest
        self.sizes: dict[int, int] = {}
        self.with_secrets: set[int] = set()
        parents = {}
        entries = words.execute("SELECT * FROM entries")
        for number, session, segment, position, parent, day, text, size, clean in entries:
            self.places[number] = session, segment, position
            self.digests[number], self.sizes[number] = text, size
            if not clean:
                self.with_secrets.add(number)
            parents[number] = session, segment, parent
            self.days[day].append(number)
        numbers = {place: number for number, place in self.places.items()}
        for number, place in parents.items():
            if parent := numbers.get(place):
                self.before[number], self.after[parent] = parent, number

    @classmethod
    def of(cls, words: sqlite3.Connection) -> "Layout":
        if not (state := words.execute("SELECT edition, passages FROM state").fetchone()):
            raise Outdated
        if not (layout := cls._latest) or layout.edition != state[0]:
            layout = cls._latest = cls(words, *state)
        return layout

    def around(self, entry: int) -> Iterator[tuple[int, int]]:
        """Its neighbours, each with its distance, which is negative for an earlier one."""
        for links, step in ((self.before, -1), (self.after, 1)):
            if near := links.get(entry):
                yield near, step
                if far := links.get(near):
                    yield far, 2 * step


class Candidates:
    """For one question."""

    def __init__(self, index: sqlite3.Connection, layout: Layout, project: str, allowed: Allowed) -> None:
        self._index, self._allowed, self.layout = index, allowed, layout
        self._refs: dict[int, TurnRef | None] = {}
        self._turns: dict[int, Turn | None] = {}
        self.in_scope = layout.places  # without the dead entries
        if project:
            scope = Scope(index, project)
            rows = index.execute(f"SELECT row FROM sessions WHERE {scope.sql}", scope.values)
            sessions = {row for (row,) in rows}
            self.in_scope = {entry: place for entry, place in layout.places.items() if place[0] in sessions}

    def ref(self, entry: int) -> TurnRef | None:
        """None if it is gone or is not allowed."""
        if entry not in self._refs:
            found = self._index.execute(_REF, self.layout.places[entry]).fetchone()
            ref = TurnRef.of(*found[:5]) if found else None
            self._refs[entry] = ref if ref and self._allowed(ref, found[5]) else None
        return self._refs[entry]

    def turn(self, entry: int) -> Turn | None:
        """None also if it is no longer what was indexed."""
        if entry not in self._turns:
            self._turns[entry] = self._read(entry)
        return self._turns[entry]

    def _read(self, entry: int) -> Turn | None:
        if not (ref := self.ref(entry)):
            return None
        title, row = self._index.execute(_ROW, self.layout.places[entry]).fetchone()
        if digest(texts := texts_of(stored_turn(self._index, row))) != self.layout.digests[entry]:
            return None
        if entry in self.layout.with_secrets:
            texts = masked(texts)
        return Turn(ref, title, texts, cut(texts))
