"""This reads a turn for a model: the user's words, what was observed, and the agent's account, all masked."""

import sqlite3
from pathlib import PurePath
from typing import NamedTuple

from ..brief.lines import Place, Sourced, lines_of
from ..brief.marks import Marks
from ..history.events import stored_turn
from ..history.observations import observe
from ..text.masking import mask
from .refs import TurnRef

_LEADS = {"commit": "Committed", "failed": "Still failed when this turn ended:", "changed": "Changed"}


class Read(NamedTuple):
    ref: TurnRef
    time: str
    project: str
    words: str  # all that the user typed or marked
    work: str
    account: str

    @property
    def text(self) -> str:
        return f"{self.words} {self.work} {self.account} {self.project}"


def read_turn(index: sqlite3.Connection, ref: TurnRef, row: int, marks: Marks) -> Read:
    turn = stored_turn(index, row)
    turn.marks += marks.get(ref.identity, [])
    sql = "SELECT cwd, project FROM turns JOIN sessions ON sessions.row = session WHERE turns.row = ?"
    cwd, project = index.execute(sql, (row,)).fetchone()
    words, accounts = [], []
    for seen in observe(turn):
        if seen.kind in ("said", "marked"):
            words.append(seen.text)
        elif seen.kind == "rejected" and seen.detail:
            words.append(f"(refusing a call) {seen.detail}")
        elif seen.kind == "claimed":
            accounts.append(seen.text)
    lines = lines_of([Sourced(turn, Place("", "", 0, cwd=cwd))]) if turn.calls else []
    work = [
        f"{lead} {line.text}"
        for kind, lead in _LEADS.items()
        for line in lines
        if line.kind == kind and line.on
    ]
    account = "\n".join(accounts or turn.said[-1:])
    return Read(
        ref, turn.time, PurePath(project).name, mask(" / ".join(words)), "; ".join(work), mask(account)
    )
