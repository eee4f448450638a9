"""This module lists the sessions in the index, finds one by its name, and reads its turns."""

import json
import sqlite3
from typing import NamedTuple

from ..base.errors import Problem
from ..base.text import count, excerpt
from .hits import Change, Commit, Hit, Reading
from .index import fold
from .scope import Scope


class NoSession(Problem):
    pass


class SessionEntry(NamedTuple):
    row: int
    runner: str
    id: str
    kind: str
    cwd: str
    project: str
    title: str
    started: str
    updated: str
    parent: str
    forked_from: str
    archived: bool
    turns: int
    gone: bool


class TurnEntry(NamedTuple):
    number: int
    question: str
    parent: tuple[str, int] | None  # a session's id and a turn's number
    abandoned: bool  # a rewind left it behind
    row: int
    time: str
    copy: bool


class Tool(NamedTuple):
    name: str
    command: str
    ok: bool | None  # None if no result was logged
    files: list[str]  # all that it named, even if it failed
    changes: list[Change]
    error: str = ""
    rejected: bool = False
    words: str = ""  # the user's, in answer to it
    commits: tuple[Commit, ...] = ()


class Recalled(Hit):
    """One turn in full."""

    def __init__(self, index: sqlite3.Connection, row: int) -> None:
        super().__init__(index, row)
        calls, compaction, *flags = index.execute(
            """SELECT calls, compaction, copy, interrupted, truncated
            FROM turns JOIN texts ON turn = row WHERE row = ?""",
            (row,),
        ).fetchone()
        self.compaction: str | None = compaction
        self.copy, self.interrupted, self.truncated = map(bool, flags)
        self.tools = [
            Tool(name, command, None if ok is None else bool(ok), [], [])
            for name, command, ok in json.loads(calls or "[]")
        ]
        for call, ok, kind, path, before, after in index.execute(
            """SELECT call, ok, kind, path, before, after FROM touches JOIN files ON files.row = file
            WHERE turn = ? ORDER BY touches.rowid""",
            (row,),
        ):
            tool = self.tools[call]
            if path not in tool.files:
                tool.files.append(path)
            if ok and kind not in ("read", "fetch"):
                tool.changes.append(Change(kind, path, before, after))
        self.remarks: list[str] = []  # what the user typed while the agent worked
        sql = "SELECT call, kind, text, detail FROM events WHERE turn = ? ORDER BY rowid"
        for call, kind, text, detail in index.execute(sql, (row,)):
            if kind == "remark":
                self.remarks.append(text)
            elif kind == "error":
                self.tools[call] = self.tools[call]._replace(error=text)
            elif kind == "commit":
                tool = self.tools[call]
                self.tools[call] = tool._replace(commits=(*tool.commits, Commit(detail, text)))
            elif kind in ("rejection", "reply"):
                self.tools[call] = self.tools[call]._replace(words=text, rejected=kind == "rejection")


def list_sessions(
    index: sqlite3.Connection,
    *,
    subthreads: bool = False,
    runner: str | None = None,
    project: str | None = None,
) -> list[SessionEntry]:
    """The most recently active first."""
    scope = Scope(index, project, runner)
    scope.require("kind != 'memory'" if subthreads else "kind = 'conversation'")
    return _entries(index, f"{scope.sql} ORDER BY updated DESC, id", scope.values)


def resolve_session(index: sqlite3.Connection, prefix: str, project: str | None = None) -> SessionEntry:
    """Finds a session by its id, by `RUNNER:ID`, or by a start of an id that no other has."""
    scope = Scope(index, project)
    for condition in ("id = ?", "runner || ':' || id = ?", "instr(id, ?) = 1") if prefix else ():
        found = _entries(index, f"{scope.sql} AND {condition} ORDER BY id, runner", [*scope.values, prefix])
        # A sub-thread's id can start with its parent's.
        if len(found) > 1 and all(other.parent == found[0].id for other in found[1:]):
            return found[0]
        if len(found) == 1:
            return found[0]
        if found:
            names = ", ".join(excerpt(f"{each.runner}:{each.id}", 80) for each in found[:3])
            raise Problem(f"'{excerpt(prefix, 80)}' fits {len(found)} sessions. Name one, such as {names}.")
    where = " in this project" if project else ""
    raise NoSession(f"There is no session '{excerpt(prefix, 80)}'{where}. `thoughtdag sessions` lists them.")


def recall(index: sqlite3.Connection, session: str, number: int, project: str | None = None) -> Recalled:
    with Reading(index):
        entry = resolve_session(index, session, project)
        rows = dict(index.execute("SELECT number, row FROM turns WHERE session = ?", (entry.row,)))
        if number not in rows:
            has = count(len(rows), "turn")
            raise Problem(f"Session {excerpt(entry.id, 80)} has no turn {number}. It has {has}, from 1.")
        return Recalled(index, rows[number])


def turns_of(index: sqlite3.Connection, session_row: int) -> list[TurnEntry]:
    """In the order of their numbers."""
    with Reading(index):
        id, runner = index.execute("SELECT id, runner FROM sessions WHERE row = ?", (session_row,)).fetchone()
        turns: dict[int, TurnEntry] = {}
        leaf: tuple[str, int] | None = None
        for segment, base, below, live in index.execute(
            "SELECT name, base, base_ordinal, leaf FROM segments WHERE session = ? ORDER BY name",
            (session_row,),
        ).fetchall():
            # A log that names no base carries on where the one before it ended.
            root = _base_turn(index, runner, session_row, segment, base, below) if base else leaf
            places: dict[int, tuple[str, int]] = {}
            for row, position, number, parent, time, copy, question in index.execute(
                """SELECT row, position, number, parent, time, copy, question
                FROM turns JOIN texts ON turn = row WHERE session = ? AND segment = ? ORDER BY position""",
                (session_row, segment),
            ):
                turns[number] = TurnEntry(
                    number, question, places.get(parent, root), False, row, time, bool(copy)
                )
                places[position] = id, number
            leaf = places.get(max(places, default=-1) if live is None else live, root)
    # On a canvas every branch is alive.
    abandoned = set() if runner == "canvas" else set(turns)
    while leaf and leaf[0] == id and leaf[1] in abandoned:
        abandoned.remove(leaf[1])
        leaf = turns[leaf[1]].parent
    return [turns[number]._replace(abandoned=number in abandoned) for number in sorted(turns)]


def _base_turn(
    index: sqlite3.Connection, runner: str, session_row: int, segment: str, base: str, below: int
) -> tuple[str, int] | None:
    """The last turn below an ordinal in a base, which names a session or one of a session's segments."""
    (began,) = index.execute(
        "SELECT min(time) FROM turns WHERE session = ? AND segment = ?", (session_row, segment)
    ).fetchone()
    found = index.execute(
        """SELECT id, number FROM (
            SELECT session, name FROM segments WHERE name != '' AND substr(name, -length(:base)) = :base
            UNION ALL SELECT row, NULL FROM sessions WHERE id = :base) AS named
        JOIN sessions ON sessions.row = named.session JOIN turns ON turns.session = named.session
        WHERE runner = :runner AND ordinal < :below AND segment <= coalesce(name, segment)
            AND (turns.session != :session OR segment < :segment)
        ORDER BY time <= :began DESC, segment DESC, position DESC LIMIT 1""",
        {
            "base": base,
            "runner": runner,
            "below": below,
            "session": session_row,
            "segment": segment,
            "began": began,
        },
    ).fetchone()
    return (found[0], found[1]) if found else None


def _entries(index: sqlite3.Connection, where: str, values: list[object]) -> list[SessionEntry]:
    rows = index.execute(f"SELECT {', '.join(SessionEntry._fields)} FROM sessions WHERE {where}", values)
    entries = map(SessionEntry._make, rows)
    return [entry._replace(archived=bool(entry.archived), gone=bool(entry.gone)) for entry in entries]


def turn_key(index: sqlite3.Connection, session: SessionEntry, turn: int) -> int:
    keys = dict(index.execute("SELECT number, key FROM turns WHERE session = ?", (session.row,)))
    if turn not in keys:
        has = count(len(keys), "turn")
        raise Problem(f"Session {excerpt(session.id, 80)} has no turn {turn}. It has {has}, from 1.")
    return int(keys[turn])


def source_id(index: sqlite3.Connection, session: SessionEntry, turn: int | None) -> str:
    """What the session's own program calls a turn, or else the last one."""
    sql = "SELECT source_id FROM turns WHERE session = ? AND number = ifnull(?, number) ORDER BY number DESC"
    return str((index.execute(sql, (session.row, turn)).fetchone() or ("",))[0])


def opening_with(
    index: sqlite3.Connection, text: str, row: int | None = None
) -> list[tuple[str, str, str, str]]:
    """The runner, id, title and first question of each agent's session whose first question holds a text."""
    return index.execute(
        """SELECT runner, id, title, question FROM sessions
        CROSS JOIN turns ON session = sessions.row AND position = 0 AND number = 1 AND NOT copy
        CROSS JOIN folded ON folded.turn = turns.row CROSS JOIN texts ON texts.turn = turns.row
        WHERE kind = 'conversation' AND runner != 'canvas' AND sessions.row = ifnull(?, sessions.row)
            AND instr(q, ?) ORDER BY started""",
        (row, fold(text)),
    ).fetchall()


def is_known_folder(index: sqlite3.Connection, folder: str) -> bool:
    return bool(index.execute("SELECT 1 FROM sessions WHERE ? IN (cwd, project)", (folder,)).fetchone())


def runners(index: sqlite3.Connection) -> list[str]:
    return [runner for (runner,) in index.execute("SELECT DISTINCT runner FROM sessions")]


def memory_files(index: sqlite3.Connection) -> list[Hit]:
    sql = """SELECT min(turns.row) FROM sessions JOIN turns ON session = sessions.row WHERE kind = 'memory'
        GROUP BY sessions.row ORDER BY runner, title"""
    return [Hit(index, row) for (row,) in index.execute(sql).fetchall()]


def content_stamp(index: sqlite3.Connection) -> object:
    """Returns a value that changes with the index's contents. The file itself changes at every refresh."""
    sql = "SELECT count(*), total(turns), max(updated), (SELECT max(row) FROM turns) FROM sessions"
    return index.execute(sql).fetchone()
