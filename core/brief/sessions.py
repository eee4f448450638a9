"""This makes the brief of a session or of a project, from the index alone."""

import sqlite3
from collections.abc import Container
from typing import NamedTuple

from ..base.errors import Problem
from ..base.text import excerpt
from ..history.events import stored_turn
from ..history.hits import Reading
from ..history.sessions import SessionEntry, list_sessions
from ..text.masking import mask
from .brief import Brief, Part
from .lines import Place, Sourced, lines_of
from .marks import Marks

PROJECT_SESSIONS, PROJECT_TOKENS = 8, 6000  # the newest session is there whatever its size


class Verdicts(NamedTuple):
    """This is what the user made of an agent's turns on their canvases, by runner, session and turn."""

    withdrawn: Container[tuple[str, str, str]]
    marks: Marks


def sourced_turns(
    index: sqlite3.Connection, session: SessionEntry, verdicts: Verdicts, copies: bool = True
) -> list[Sourced]:
    """`copies` are the turns that a fork took over."""
    sql = (
        "SELECT row, number, time, source_id FROM turns WHERE session = ? AND (? OR NOT copy) ORDER BY number"
    )
    found = []
    with Reading(index):
        for row, number, time, id in index.execute(sql, (session.row, copies)).fetchall():
            node = id if session.runner == "canvas" else ""
            if (identity := (session.runner, session.id, node or str(number))) not in verdicts.withdrawn:
                turn, place = (
                    stored_turn(index, row),
                    Place(session.runner, session.id, number, node, session.cwd, time),
                )
                turn.marks += verdicts.marks.get(identity, [])
                if session.kind == "subthread":  # an agent wrote its question, and not the user
                    turn.question = ""
                found.append(Sourced(turn, place))
    return found


def of_session(index: sqlite3.Connection, session: SessionEntry, verdicts: Verdicts) -> Brief:
    lines = lines_of(sourced_turns(index, session, verdicts))
    return Brief(mask(session.title), (Part("", tuple(lines)),), session.project)


def of_project(index: sqlite3.Connection, project: str, verdicts: Verdicts) -> Brief:
    with Reading(index):
        sessions = list_sessions(index, project=project)
        if not (project and sessions):
            raise Problem(
                f"No session belongs to {excerpt(project, 200)}. `thoughtdag sessions` lists them all."
            )
        folder = sessions[0].project
        brief = Brief(folder.rpartition("/")[2] or folder, (), folder)
        for place, session in enumerate(sessions):
            lines = lines_of(sourced_turns(index, session, verdicts, copies=False))
            title = f"{mask(session.title)} ({session.runner} {session.id[:8]}, {session.updated[:10]})"
            longer = Brief(brief.title, (Part(title, tuple(lines)), *brief.parts), folder)
            if brief.parts and (len(brief.parts) == PROJECT_SESSIONS or longer.tokens > PROJECT_TOKENS):
                return Brief(brief.title, brief.parts, folder, older=len(sessions) - place)
            brief = longer if lines else brief
    return brief
