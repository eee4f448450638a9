"""This module lays a turn's steps out for the index, and puts a turn together again.

Observations are not stored as such. The index holds each fact once, and `observe` reads the turn that comes
back, so a later rule also reaches turns whose logs are gone.

An event's `call` is a place in the turn's calls. By kind, its `text` and `detail` are:

- error: the key lines of what a call printed;
- rejection, reply: the user's words on refusing a call, or in answer to one;
- commit: its subject, and its hash;
- subthread: the session that a call started;
- remark: what the user typed before that call, and how many texts came before it;
- mark: a decision, a highlight or a lesson on a canvas.
"""

import sqlite3
from collections.abc import Callable

import msgspec

from .records import Commit, Remark, ToolCall, Touch, Turn

Event = tuple[int, str, str, str]  # its call, kind, text and detail

USERS_WORDS = ("rejection", "reply", "remark")
_JOINT = len("\n\n")  # between two texts of an answer


def events_of(turn: Turn) -> list[Event]:
    found: list[Event] = []
    for number, call in enumerate(turn.calls):
        if call.error:
            found.append((number, "error", call.error, ""))
        if call.rejected or call.words:
            found.append((number, "rejection" if call.rejected else "reply", call.words, ""))
        if call.commits:
            found += [(number, "commit", commit.subject, commit.hash) for commit in call.commits]
        if call.subthread:
            found.append((number, "subthread", call.subthread, ""))
    if turn.remarks:
        found += [(remark.calls, "remark", remark.text, str(remark.texts)) for remark in turn.remarks]
    if turn.marks:
        found += [(0, "mark", text, "") for text in turn.marks]
    return found


def shape_of(turn: Turn) -> tuple[list[int], list[int], list[int]]:
    return list(map(len, turn.said)), [call.after for call in turn.calls], turn.accounts


def stored_turn(index: sqlite3.Connection, row: int) -> Turn:
    """It has no key, and its calls have no arguments, diffs or output."""
    question, answer, account, calls, shape, time, id, parent, material, compaction, *flags = index.execute(
        """SELECT question, answer, account, calls, shape, time, source_id, parent, material, compaction,
            inherited, interrupted, mid_turn, truncated
        FROM turns JOIN texts ON turn = row WHERE row = ?""",
        (row,),
    ).fetchone()
    turn = Turn("", question, time, id, parent, material=material, compaction=compaction)
    turn.inherited, turn.interrupted, turn.mid_turn, turn.truncated = map(bool, flags)
    turn.calls = [ToolCall(*call) for call in msgspec.json.decode(calls or "[]")]
    if shape:
        _give_shape(turn, answer, *msgspec.json.decode(shape))
    elif answer:  # format 1 knew only where the closing account starts
        turn.said = [answer[: account - _JOINT], answer[account:]] if account else [answer]
    for call, *touch in index.execute(
        """SELECT call, kind, path, before, after, written, added, removed
        FROM touches JOIN files ON files.row = file WHERE turn = ? ORDER BY touches.rowid""",
        (row,),
    ):
        turn.calls[call].touches.append(Touch(*touch))
    sql = "SELECT call, kind, text, detail FROM events WHERE turn = ? ORDER BY rowid"
    for event in index.execute(sql, (row,)):
        _give_event(turn, *event)
    return turn


def add_earlier_commits(index: sqlite3.Connection, commits_of: Callable[[str], list[Commit]]) -> None:
    """Format 1 kept no commits. Where no log is left to read, a command that succeeded still names them."""
    sql = """SELECT turn, key, json_extract(value, '$[1]') FROM texts, json_each(calls)
        WHERE shape IS NULL AND instr(calls, 'commit') AND json_extract(value, '$[2]')
            AND NOT EXISTS (SELECT 1 FROM events WHERE events.turn = texts.turn)"""
    for turn, call, command in index.execute(sql).fetchall():
        rows = [(turn, call, commit.subject, commit.hash) for commit in commits_of(command)]
        index.executemany("INSERT INTO events VALUES (?, ?, 'commit', ?, ?)", rows)


def _give_shape(turn: Turn, answer: str, lengths: list[int], afters: list[int], accounts: list[int]) -> None:
    start = 0
    for length in lengths:
        turn.said.append(answer[start : start + length])
        start += length + _JOINT
    for call, after in zip(turn.calls, afters, strict=True):
        call.after = after
    turn.accounts = accounts


def _give_event(turn: Turn, call: int, kind: str, text: str, detail: str) -> None:
    if kind == "remark":
        turn.remarks.append(Remark(text, int(detail), call))
    elif kind == "mark":
        turn.marks.append(text)
    elif kind == "error":
        turn.calls[call].error = text
    elif kind == "commit":
        turn.calls[call].commits.append(Commit(detail, text))
    elif kind == "subthread":
        turn.calls[call].subthread = text
    else:
        turn.calls[call].words, turn.calls[call].rejected = text, kind == "rejection"
