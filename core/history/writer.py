"""The writer puts sessions into the index and takes them out. Its caller holds the transaction."""

import gc
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import msgspec

from ..base.projects import Locator
from . import sieve
from .events import USERS_WORDS, events_of, shape_of
from .index import BETWEEN, fold
from .logs import stored
from .placing import Placed, Placing
from .records import Session, Turn
from .side_files import discard
from .titles import retitle

_BATCH = 128
_ROWS_AT_ONCE = 32, 8, 1  # few sizes, so that each statement stays prepared
_encode = msgspec.json.Encoder().encode

_RIVALS = """
    SELECT other.row FROM turns AS own JOIN turns AS other ON other.key = own.key AND other.row != own.row
    WHERE own.session = ? AND own.segment = ? AND own.position >= ?"""
# A turn is a copy if the session that it names as its origin is here, or if another has a better claim.
_SETTLE = """
    UPDATE turns SET copy =
        EXISTS (SELECT 1 FROM sessions WHERE id = turns.origin AND row != turns.session)
        OR row != (
            SELECT rival.row FROM turns AS rival JOIN sessions ON sessions.row = rival.session
            WHERE rival.key = turns.key
            ORDER BY rival.inherited, project = '', started, id, rival.segment, rival.position LIMIT 1)
    WHERE row = ?"""
_SUMMARISE = """
    UPDATE sessions SET
        turns = (SELECT count(*) FROM turns WHERE session = :row AND asked AND NOT copy),
        updated = (SELECT max(ifnull(max(time), ''), started) FROM turns WHERE session = :row),
        gone = (SELECT min(gone) FROM segments WHERE session = :row),
        forked_from = coalesce(
            (SELECT forked_from FROM segments WHERE session = :row AND forked_from != '' ORDER BY name),
            (SELECT source.id FROM turns AS own
                JOIN turns AS original ON original.key = own.key AND NOT original.copy
                JOIN sessions AS source ON source.row = original.session AND source.row != :row
                WHERE own.session = :row AND own.copy ORDER BY own.number DESC),
            '')
    WHERE row = :row"""


class Writer:
    """A writer remembers the rows of files, so use each for one transaction only."""

    def __init__(self, index: sqlite3.Connection, locator: Locator | None = None) -> None:
        self._index = index
        self._locator = locator or Locator()
        self._files: dict[str, int] = {}

    def store(
        self, log: str, session: Session, first: int, turns: Sequence[Turn], afresh: bool = False
    ) -> bool:
        """Take a log's turns from its place `first` on. False if they were not taken.

        `afresh` says that the log has lost nothing, so a turn that it no longer gives was misread before.
        """
        sql, identity = self._index.execute, (session.runner, session.id)
        if sql(
            "SELECT 1 FROM forgotten WHERE runner = ? AND id IN (?, ?)", (*identity, session.parent)
        ).fetchone():
            return False
        known = sql(
            "SELECT row, repository, cwd FROM sessions WHERE runner = ? AND id = ?", identity
        ).fetchone()
        if known and self._has_more(known[0], session.segment, log, first + len(turns)):
            return False
        row = self._put_session(session, known)
        placing = Placing(self._index, row, session, first, turns, new=not known, afresh=afresh)
        base, base_ordinal = session.base or (None, None)
        leaf = placing.position_of(session.leaf)
        sql(
            "REPLACE INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)",
            (row, session.segment, stored(log), session.title, session.forked_from, base, base_ordinal, leaf),
        )
        stretch = row, session.segment, placing.lowest
        unsettled: list[int] = []
        if known:
            unsettled += [rival for (rival,) in sql(_RIVALS, stretch)]
            placing.make_room()
        rows = self._put_turns(row, session, placing)
        rivals = [rival for (rival,) in sql(_RIVALS, stretch)]
        if rivals or any(turn.inherited for turn in turns):
            unsettled += [*rivals, *rows]
        self._settle([row], [*unsettled, *([] if known else self._copies_of(session.id))])
        return True

    def continues(self, log: str, session: Session) -> bool:
        """Whether the index holds this log's earlier turns, so that later ones can be added alone."""
        sql = "SELECT 1 FROM segments JOIN sessions ON row = session WHERE log = ? AND name = ? AND id = ?"
        return bool(self._index.execute(sql, (stored(log), session.segment, session.id)).fetchone())

    def mark_gone(self, log: str, but: Iterable[str] = ()) -> None:
        """The log no longer holds its sessions, `but` for some. Their turns stay."""
        kept = set(but)
        sql = (
            "SELECT row, id FROM segments JOIN sessions ON row = session WHERE log = ? AND NOT segments.gone"
        )
        rows = [row for row, id in self._index.execute(sql, (stored(log),)).fetchall() if id not in kept]
        self._index.executemany(
            "UPDATE segments SET gone = 1 WHERE log = ? AND session = ?", [(stored(log), row) for row in rows]
        )
        self._settle(rows, [])

    def remove(self, rows: Iterable[int]) -> None:
        sql, unsettled = self._index.execute, []
        for row in list(rows):
            for id, segment in sql(
                "SELECT id, name FROM sessions JOIN segments ON session = row WHERE row = ?", (row,)
            ).fetchall():
                unsettled += [rival for (rival,) in sql(_RIVALS, (row, segment, 0))] + self._copies_of(id)
            if first := sql("SELECT min(row) FROM turns WHERE session = ?", (row,)).fetchone()[0]:
                sieve.drop_from(self._index, first)
            sql("DELETE FROM sessions WHERE row = ?", (row,))
            discard(self._index)
        sql("DELETE FROM files WHERE NOT EXISTS (SELECT 1 FROM touches WHERE file = files.row)")
        self._files.clear()
        self._settle([], unsettled)

    def name(self, runner: str, titles: dict[str, str]) -> None:
        """Titles that an agent keeps outside its logs."""
        sql = self._index.execute
        old = dict(sql("SELECT id, title FROM titles WHERE runner = ?", (runner,)))
        forgotten = {id for (id,) in sql("SELECT id FROM forgotten WHERE runner = ?", (runner,))}
        for id, title in titles.items():
            if title and title != old.get(id) and id not in forgotten:
                sql("REPLACE INTO titles VALUES (?, ?, ?)", (runner, id, title))
                self._settle([row for (row,) in sql("SELECT row FROM sessions WHERE id = ?", (id,))], [])

    def _has_more(self, row: int, segment: str, log: str, turns: int) -> bool:
        """Of two copies of one log, as from two machines, the longer is used."""
        sql = self._index.execute
        other = sql("SELECT log FROM segments WHERE session = ? AND name = ?", (row, segment)).fetchone()
        if not other or other[0] == stored(log) or not os.path.exists(other[0]):
            return False
        (held,) = sql(
            "SELECT count(place) FROM turns WHERE session = ? AND segment = ?", (row, segment)
        ).fetchone()
        return bool(held > turns or (held == turns and os.fsdecode(other[0]) < log))

    def _put_session(self, session: Session, known: tuple[int, str | None, str] | None) -> int:
        """The project is a first answer, which `regroup` may better once it sees all the sessions."""
        repository = self._locator.repository(session.cwd)
        # A worktree that has been removed since can no longer say whose it was.
        if known and known[2] == session.cwd and not (repository and os.path.exists(session.cwd)):
            repository = known[1] if known[1] is not None else repository
        facts = session.kind, session.cwd, repository, session.started, session.parent, session.archived
        if known is None:
            return int(
                self._index.execute(
                    "INSERT INTO sessions (kind, cwd, repository, started, parent, archived, project,"
                    " runner, id, title, updated, forked_from, turns, gone)"
                    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, '', '', '', 0, 0)",
                    (*facts, repository or session.cwd, session.runner, session.id),
                ).lastrowid
                or 0
            )
        self._index.execute(
            """UPDATE sessions SET kind = ?1, cwd = ?2, repository = ?3, started = ?4, parent = ?5,
                archived = ?6, project = CASE WHEN cwd = ?2 AND repository IS ?3 THEN project ELSE ?7 END
            WHERE row = ?8 AND NOT EXISTS (SELECT 1 FROM segments WHERE session = row AND name < ?9)""",
            (*facts, repository or session.cwd, known[0], session.segment),
        )
        return known[0]

    def _put_turns(self, owner: int, session: Session, placing: Placing) -> range:
        turns = placing.to_write
        (start,) = self._index.execute("SELECT ifnull(max(row), 0) + 1 FROM turns").fetchone()
        sieve.drop_from(self._index, start)
        # A few at a time, so that a long session is not in memory three times over.
        for done in range(0, len(turns), _BATCH):
            self._put_batch(owner, session, placing, start + done, turns[done : done + _BATCH])
        return range(start, start + len(turns))

    def _put_batch(
        self, owner: int, session: Session, placing: Placing, start: int, turns: Sequence[Placed]
    ) -> None:
        # sqlite3 binds an int or a bytearray at once, but first looks for an adapter for a bool or bytes.
        heads: list[object] = []
        texts: list[object] = []
        events: list[object] = []
        tools: list[object] = []
        folded: list[object] = []
        touches: list[object] = []
        files = self._files
        for row, (turn, key, place, position) in enumerate(turns, start):
            question, answer, material = turn.question, turn.answer, turn.material
            origin = turn.origin or (session.forked_from if turn.inherited else "")
            heads += row, owner, session.segment, position, position + 1, key
            heads += origin, turn.source_id, placing.parent_of(turn, position), turn.ordinal, turn.time
            heads += 1 if question or answer or not material else 0, 0
            heads += +turn.inherited, +turn.interrupted, +turn.mid_turn, +turn.truncated, place
            calls = []
            for number, call in enumerate(turn.calls):
                calls.append((call.name, call.command, call.ok))
                for each in call.touches:
                    file, ok = files.get(each.path) or self._file(each.path), 1 if call.ok else 0
                    touches += row, number, file, each.kind, ok, each.before, each.after
                    touches += bytearray(each.written), each.added, each.removed
            account = len(answer) - len(turn.said[-1]) if turn.said else 0
            texts += row, question, account, answer, material, turn.compaction, _encode(calls).decode()
            texts.append(_encode(shape_of(turn)).decode())
            typed, done = question, [call.command for call in turn.calls if call.command]
            for call_number, kind, text, detail in events_of(turn):
                events += row, call_number, kind, text, detail
                if kind in USERS_WORDS:
                    typed += BETWEEN + text
                elif kind in ("error", "commit"):
                    done.append(f"{detail} {text}")
            if done:
                tools += row, bytearray(fold(BETWEEN.join(dict.fromkeys(done))))
            folded += row, bytearray(fold(typed)), bytearray(fold(answer))
            folded.append(bytearray(fold(material) if material else b""))
        self._insert("turns", 18, heads)
        self._insert("texts", 8, texts)
        self._insert("folded", 4, folded)
        self._insert("touches", 10, touches)
        self._insert("events", 5, events)
        self._insert("folded_tools", 2, tools)

    def _insert(self, table: str, width: int, values: list[object]) -> None:
        """Rows laid end to end. Starting a statement costs more than a row, so each takes several."""
        done = 0
        for rows in _ROWS_AT_ONCE:
            step = rows * width
            while done + step <= len(values):
                self._index.execute(_insertion(table, width, rows), values[done : done + step])
                done += step

    def _file(self, path: str) -> int:
        sql = self._index.execute
        project, top = self._locator.locate(os.path.dirname(path)) if path.startswith("/") else ("", "")
        relative = path[len(top) :].lstrip("/") if project else ""
        if known := sql("SELECT row, project FROM files WHERE path = ?", (path,)).fetchone():
            if project and project != known[1]:
                sql("UPDATE files SET project = ?, relative = ? WHERE row = ?", (project, relative, known[0]))
            row = known[0]
        else:
            row = sql("INSERT INTO files VALUES (NULL, ?, ?, ?)", (path, project, relative)).lastrowid
        self._files[path] = row
        return int(row)

    def _copies_of(self, id: str) -> list[int]:
        return [
            row
            for (row,) in self._index.execute(
                "SELECT row FROM turns WHERE origin = ? AND origin != ''", (id,)
            )
        ]

    def _settle(self, sessions: list[int], turns: list[int]) -> None:
        """Decide which of some turns are copies, then bring their sessions' summaries up to date."""
        sql, affected = self._index.execute, set(sessions)
        for turn in set(turns):
            sql(_SETTLE, (turn,))
            affected.update(row for (row,) in sql("SELECT session FROM turns WHERE row = ?", (turn,)))
        for row in affected:
            sql(
                "UPDATE turns SET number = position + 1 +"
                " (SELECT count(*) FROM turns AS earlier WHERE session = :row AND segment < turns.segment)"
                " WHERE session = :row AND segment > (SELECT min(name) FROM segments WHERE session = :row)",
                {"row": row},
            )
            sql(_SUMMARISE, {"row": row})
            retitle(self._index, row)


@cache
def _insertion(table: str, width: int, rows: int) -> str:
    return f"INSERT INTO {table} VALUES " + ", ".join([f"({', '.join('?' * width)})"] * rows)


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Makes garbage collection rare during a long write. Turns form no cycles, so it would find little."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
