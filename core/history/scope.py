"""A scope narrows a query to some sessions, such as those of one project."""

import os
import sqlite3

from ..base.projects import Locator, checkouts, holds, project_of, working_project
from .links import holder_of, links, moved, parted, spellings


class Exactly(str):
    """A project's folder. Outside a repository it stands for itself alone, and not for what is under it."""

    inner = ""  # the folder in it that was started from, which the user may have parted from the rest


NO_PROJECT = Exactly("no project")


def sent_scope(project: str | None) -> Exactly:
    """What may go to a model or an agent: one project, by default the working folder's."""
    folder = working_project() if project is None else project
    if not folder:
        return NO_PROJECT
    scope = Exactly(folder)
    if project is None:
        scope.inner = os.path.realpath(os.curdir)
    return scope


def projects_in(index: sqlite3.Connection, folder: str) -> list[str]:
    """The values of `sessions.project` that belong to the project of `folder`.

    A session that was indexed when its repository could not be seen has its working folder there.
    Outside a repository, a folder stands for all that is under it, unless it is given as `Exactly`.
    """
    if folder is NO_PROJECT:
        return []
    exactly, apart = isinstance(folder, Exactly), parted(index)
    start = (folder.inner if isinstance(folder, Exactly) else "") or os.path.realpath(folder)
    if own := holder_of(start, apart):
        return [own]
    project = project_of(folder)
    if joined := _joined_to(index, start, project):
        folder, project = joined, project_of(joined)
    below = bool(project) or not exactly
    roots = spellings(
        index, checkouts(project) if project else [os.path.abspath(folder), os.path.realpath(folder)]
    )
    locator = Locator()
    return [
        name
        for (name,) in index.execute("SELECT DISTINCT project FROM sessions")
        if not (project and name in apart)
        and (
            name in roots
            or (not below and name.startswith("/") and "\0" not in name and os.path.realpath(name) in roots)
            or (
                below
                and any(holds(root, name) for root in roots)
                and (not project or locator.locate(name)[0] in ("", project))
            )
        )
    ]


def _joined_to(index: sqlite3.Connection, folder: str, project: str) -> str:
    """The project that a link or a layout puts the folder in, where the disk does not say so."""
    moves = links(index)
    for path in (folder, project) if project else (folder,):
        if (new := moved(moves, path)) != path:
            return new
    if project or os.path.exists(folder):
        return ""
    found = index.execute("SELECT project FROM sessions WHERE cwd = ? AND parent = ''", (folder,)).fetchone()
    return found[0] if found and found[0] != folder else ""


class Scope:
    """Conditions on the table `sessions`, and on what is joined to it."""

    def __init__(self, index: sqlite3.Connection, project: str | None, runner: str | None = None) -> None:
        self.sql = "1"
        self.values: list[object] = []
        if project:
            projects = projects_in(index, project)
            self.require(f"sessions.project IN ({slots(len(projects))})", *projects)
        if runner:
            self.require("sessions.runner = ?", runner)

    def require(self, condition: str, *values: object) -> None:
        self.sql += f" AND {condition}"
        self.values += values


def slots(count: int) -> str:
    return ",".join("?" * count)
