"""A scope narrows a query to some sessions, such as those of one project."""

import os
import sqlite3

from ..base.projects import Locator, checkouts, holds, project_of, working_project
from .links import spellings


class Exactly(str):
    """A project's folder. Outside a repository it stands for itself alone, and not for what is under it."""


NO_PROJECT = Exactly("no project")


def sent_scope(project: str | None) -> Exactly:
    """What may go to a model or an agent: one project, by default the working folder's."""
    folder = working_project() if project is None else project
    return Exactly(folder) if folder else NO_PROJECT


def projects_in(index: sqlite3.Connection, folder: str) -> list[str]:
    """The values of `sessions.project` that belong to the project of `folder`.

    A session that was indexed when its repository could not be seen has its working folder there.
    Outside a repository, a folder stands for all that is under it, unless it is given as `Exactly`.
    """
    if folder is NO_PROJECT:
        return []
    project = project_of(folder)
    below = bool(project) or not isinstance(folder, Exactly)
    roots = spellings(
        index, checkouts(project) if project else [os.path.abspath(folder), os.path.realpath(folder)]
    )
    locator = Locator()
    return [
        name
        for (name,) in index.execute("SELECT DISTINCT project FROM sessions")
        if name in roots
        or (not below and name.startswith("/") and "\0" not in name and os.path.realpath(name) in roots)
        or (
            below
            and any(holds(root, name) for root in roots)
            and (not project or locator.locate(name)[0] in ("", project))
        )
    ]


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
