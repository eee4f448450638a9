"""This module gives the observations of a session or a project, from the index alone."""

import sqlite3
from typing import NamedTuple

from .events import stored_turn
from .hits import Reading
from .observations import Observation, observe
from .sessions import SessionEntry, list_sessions


class Observed(NamedTuple):
    turn: int  # its number in the session
    time: str
    observation: Observation


def of_session(index: sqlite3.Connection, row: int, copies: bool = True) -> list[Observed]:
    """They come in the order that they happened. `copies` are the turns that a fork took over."""
    sql = "SELECT row, number, time FROM turns WHERE session = ? AND (? OR NOT copy) ORDER BY number"
    with Reading(index):
        (kind,) = index.execute("SELECT kind FROM sessions WHERE row = ?", (row,)).fetchone()
        return [
            Observed(number, time, observation)
            for turn, number, time in index.execute(sql, (row, copies)).fetchall()
            for observation in observe(stored_turn(index, turn))
            # A sub-thread's question was written by an agent, and not typed by the user.
            if kind != "subthread" or observation.kind != "said" or observation.step
        ]


def of_project(
    index: sqlite3.Connection, project: str, limit: int | None = 20, subthreads: bool = False
) -> list[tuple[SessionEntry, list[Observed]]]:
    """It gives the `limit` newest sessions that have observations of their own, with the newest first."""
    found: list[tuple[SessionEntry, list[Observed]]] = []
    with Reading(index):
        for session in list_sessions(index, subthreads=subthreads, project=project):
            if len(found) == limit:
                break
            if observed := of_session(index, session.row, copies=False):
                found.append((session, observed))
    return found
