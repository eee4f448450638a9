"""This module finds the turns that changed, discussed or read a file, a folder, a page or a paper."""

from __future__ import annotations

import os
import sqlite3

from ..base.errors import Problem
from .hits import Change, Commit, Hit, Hits, Move, Objection, Reading
from .index import holding
from .links import resembles, vanished_holders
from .report import check_line
from .scope import Scope
from .sieve import sifted
from .trail import Trail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .addresses import Address

_READS = "touches.kind IN ('read', 'fetch')"
_REFUSED = """EXISTS (SELECT 1 FROM events
    WHERE events.turn = touches.turn AND events.call = touches.call AND events.kind = 'rejection')"""
_WEIGHTS = {"read": 0, "rejected": 1, "changed": 2}

Found = dict[int, tuple[str, int, str]]  # from a turn's row to its time, its number and its match


def why(
    index: sqlite3.Connection,
    target: str,
    cwd: str,
    *,
    include_read: bool = False,
    limit: int | None = 10,
    project: str | None = None,
    by_name: bool = True,
) -> Hits:
    """`target` is a path, `FILE:LINE`, a URL or `arxiv:ID`.

    With `by_name`, a path that leads to nothing is taken as the end of one. That may raise `SeveralFiles`.
    """
    if not target.strip() or "\0" in target:
        raise Problem("That is not a path. Give a file, a folder, a URL or arxiv:ID.")
    scope = Scope(index, project)
    if target.lower().startswith(("http://", "https://", "arxiv:", "arxiv.org/", "www.arxiv.org/")):
        from .addresses import Address

        return _history(index, target, Address(index, target), scope, include_read, limit)
    path, line = _path_and_line(target, cwd)
    trail = given = Trail(index, path)
    if by_name and not trail.files and not os.path.lexists(path):
        from .endings import file_ending_in

        if named := file_ending_in(index, target, line, cwd, scope):
            path, trail = named, Trail(index, named)
    if line is None:
        found = _history(index, path, trail, scope, include_read, limit)
    else:
        from .authorship import author

        with Reading(index):
            found = author(index, path, line, _edits(index, trail, scope))
            for hit in found.hits:
                _add_outcomes(index, hit, trail)
    found.notes += trail.notes
    # Other projects' paths are not for a caller that is confined to one.
    if not project:
        found.moves = _moves(index, given, cwd)
        if trail is not given:  # the end of a path says little about where its project began
            sql = "SELECT 1 FROM sessions WHERE project = ?"
            found.moves = [move for move in found.moves if index.execute(sql, (move.old,)).fetchone()]
    return found


def check(index: sqlite3.Connection, target: str, cwd: str, project: str | None = None) -> str:
    """One line, for use before an edit. It holds no text from any conversation."""
    return check_line(why(index, target, cwd, limit=1, project=project, by_name=False))


def _path_and_line(target: str, cwd: str) -> tuple[str, int | None]:
    path = os.path.normpath(os.path.join(cwd, os.path.expanduser(target.removeprefix("file://"))))
    file, _, line = path.rpartition(":")
    if file and line.isdecimal() and len(line) < 20 and not os.path.lexists(path):
        return file, int(line)
    return path, None


def _history(
    index: sqlite3.Connection,
    name: str,
    subject: Trail | Address,
    scope: Scope,
    include_read: bool,
    limit: int | None,
) -> Hits:
    with Reading(index):
        touched = _touching(index, subject, scope)
        acted = {row: turn for row, turn in touched.items() if turn[2] != "read"}
        turns = touched | _discussing(index, subject, scope) | acted
        rows = [row for row, turn in turns.items() if include_read or turn[2] != "read"]
        rows.sort(key=lambda row: (turns[row][:2], row), reverse=True)
        found = Hits(name, len(rows), [Hit(index, row) for row in rows[:limit]])
        for row, hit in zip(rows, found.hits, strict=False):
            hit.match = turns[row][2]
            hit.changes = [
                Change(*change)
                for file, *change in index.execute(
                    f"""SELECT file, kind, path, before, after FROM touches JOIN files ON files.row = file
                    WHERE turn = ? AND ok AND NOT {_READS} ORDER BY touches.rowid""",
                    (row,),
                )
                if file in subject.files and hit.time <= subject.files[file]
            ]
            if hit.match in ("changed", "rejected"):
                _add_outcomes(index, hit, subject)
    for _, _, match in turns.values():
        found.counts[match] = found.counts.get(match, 0) + 1
    return found


def _add_outcomes(index: sqlite3.Connection, hit: Hit, subject: Trail | Address) -> None:
    """It adds the calls on the file that the user refused, and the commit that followed each change."""
    changing = []
    for call, file, ok in index.execute(
        f"""SELECT DISTINCT call, file, ok FROM touches
        WHERE turn = ? AND CASE WHEN ok THEN NOT {_READS} ELSE {_REFUSED} END ORDER BY call""",
        (hit.row,),
    ).fetchall():
        if file not in subject.files or hit.time > subject.files[file]:
            continue
        if ok:
            changing.append(call)
            continue
        sql = """SELECT json_extract(calls, '$[' || call || '][0]'),
                (SELECT path FROM files WHERE row = ?), text
            FROM events JOIN texts USING (turn) WHERE turn = ? AND call = ? AND kind = 'rejection'"""
        hit.objections.append(Objection(*index.execute(sql, (file, hit.row, call)).fetchone()))
    commits = _commits_after(index, hit.row, changing)
    if changing and not commits and hit.kind == "subthread":
        # A subagent's work is committed by the session that started it.
        sql = """SELECT turn, call FROM sessions AS own
            CROSS JOIN sessions AS caller ON caller.id = own.parent AND caller.runner = own.runner
            CROSS JOIN turns ON session = caller.row CROSS JOIN events ON turn = turns.row
            WHERE own.id = ? AND own.runner = ? AND events.kind = 'subthread' AND text = own.id"""
        if start := index.execute(sql, (hit.session, hit.runner)).fetchone():
            commits = _commits_after(index, start[0], [start[1]])
    hit.commits = [Commit(*each) for each in commits]


def _commits_after(index: sqlite3.Connection, turn: int, calls: list[int]) -> list[tuple[str, str]]:
    """The hash and the subject of the session's first commit after each of a turn's calls."""
    sql = """SELECT later.row != own.row, call, detail, text FROM turns AS own
        CROSS JOIN turns AS later ON later.session = own.session AND later.number >= own.number
        CROSS JOIN events ON turn = later.row WHERE own.row = ? AND kind = 'commit'
        ORDER BY later.number, call, events.rowid"""
    commits = index.execute(sql, (turn,)).fetchall() if calls else []
    following = (next((each[2:] for each in commits if each[0] or each[1] >= call), None) for call in calls)
    return list(dict.fromkeys(filter(None, following)))


def _touches(subject: Trail | Address, scope: Scope) -> str:
    return f"""touches CROSS JOIN turns ON turns.row = turn CROSS JOIN sessions ON sessions.row = session
        WHERE file IN ({",".join(map(str, subject.files))}) AND NOT copy AND {scope.sql}"""


def _touching(index: sqlite3.Connection, subject: Trail | Address, scope: Scope) -> Found:
    found: Found = {}
    for row, time, number, file, ok, only_read in index.execute(
        f"""SELECT turn, time, number, file, ok, {_READS} FROM {_touches(subject, scope)}
        AND (ok OR {_REFUSED}) AND NOT ({_READS} AND sessions.kind = 'subthread')""",
        scope.values,
    ):
        match = "rejected" if not ok else "read" if only_read else "changed"
        if time <= subject.files[file] and (row not in found or _WEIGHTS[match] > _WEIGHTS[found[row][2]]):
            found[row] = time, number, match
    return found


def _discussing(index: sqlite3.Connection, subject: Trail | Address, scope: Scope) -> Found:
    if not subject.needles:
        return {}
    holds, values = holding("qa", subject.needles)
    return {
        row: (time, number, "discussed")
        for row, time, number, cwd, project, question, answer in index.execute(
            f"""SELECT turn, time, number, cwd, project, q, a FROM {sifted(index, "folded", subject.needles)}
            CROSS JOIN turns ON turns.row = turn CROSS JOIN sessions ON sessions.row = session
            WHERE {holds} AND NOT copy AND kind = 'conversation' AND {scope.sql}""",
            (*values, *scope.values),
        )
        if subject.named_in(question + b"\n" + answer, time, cwd, project)
    }


def _edits(index: sqlite3.Connection, trail: Trail, scope: Scope) -> Iterator[tuple[int, Change, bytes]]:
    for row, time, file, written, *change in index.execute(
        f"""SELECT turn, time, file, written,
            touches.kind, (SELECT path FROM files WHERE row = file), before, after
        FROM {_touches(trail, scope)} AND ok AND NOT {_READS}
        ORDER BY time DESC, number DESC, touches.rowid DESC""",
        scope.values,
    ):
        if time <= trail.files[file]:
            yield row, Change(*change), written


def _moves(index: sqlite3.Connection, trail: Trail, cwd: str) -> list[Move]:
    top = trail.project or cwd
    known = bool(trail.files)
    if known and not trail.project:
        return []
    names = trail.names_in_git() if trail.project else [os.path.relpath(trail.path, cwd)]
    holders = {old: name for name in reversed(names) for old in vanished_holders(index, name, trail.files)}
    return [
        Move(old, top, name)
        for old, name in holders.items()
        # Every project has a README, so a file with a history of its own needs more than a namesake.
        if not known or resembles(index, old, trail.top)
    ][:3]
