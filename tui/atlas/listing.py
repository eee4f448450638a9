"""This filters and sorts the sessions, groups them by project, and reads the filter as it is typed."""

import os
from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple

from ...core.history.sessions import SessionEntry
from ...core.mirror.overview import Overview, name_of
from ..dialogs.dialog import Dialog, navigate, retyped
from ..widgets.footer import Hints
from ..widgets.lines import LineView

ALL = "*"  # no folder is called that, since a project's path is absolute
Order = Literal["newest", "oldest", "largest", "title"]

_KEYS: dict[Order, Callable[[SessionEntry], str | int]] = {
    "oldest": lambda session: session.updated,
    "largest": lambda session: -session.turns,
    "title": lambda session: session.title.casefold(),
}


class Filter(NamedTuple):
    words: str = ""
    runner: str = ""
    changed: bool = False
    subthreads: bool = False
    order: Order = "newest"

    @property
    def narrows(self) -> bool:
        return bool(self.words.strip() or self.runner or self.changed)


class Project(NamedTuple):
    folder: str
    name: str
    sessions: list[SessionEntry]  # those that pass the filter
    changed: int


def projects_of(overview: Overview, wanted: Filter, here: str) -> list[Project]:
    """List the user's own project, then all projects together, then the rest by latest activity.

    The filter's words never add or remove a project, so that typing does not move the cursor.
    """
    passed = _passing(overview, wanted)
    members: dict[str, list[SessionEntry]] = {
        folder: []
        for folder in dict.fromkeys(
            each.project for each in overview.sessions if wanted.subthreads or each.kind == "conversation"
        )
    }
    for session in passed:
        members[session.project].append(session)
    changed = Counter(
        each.project for each in passed if overview.changed and name_of(each) in overview.changed
    )
    names = _names(list(members))
    projects = [Project(folder, names[folder], each, changed[folder]) for folder, each in members.items()]
    projects.insert(0, Project(ALL, "All projects", passed, changed.total()))
    return sorted(projects, key=lambda project: not here or project.folder != here)


def _passing(overview: Overview, wanted: Filter) -> list[SessionEntry]:
    sessions = [each for each in overview.sessions if wanted.subthreads or each.kind == "conversation"]
    if wanted.runner:
        sessions = [each for each in sessions if each.runner == wanted.runner]
    if wanted.changed:
        sessions = [each for each in sessions if name_of(each) in overview.changed]
    for word in wanted.words.casefold().split():
        runners = {runner for runner in {each.runner for each in sessions} if word in runner}
        folders = {each.project for each in sessions}
        folders = {folder for folder in folders if word in folder.rpartition("/")[2].casefold()}
        by_id = len(word) > 3  # a letter or two would start the ids of sessions that have nothing in common
        sessions = [
            each
            for each in sessions
            if word in each.title.casefold()
            or each.runner in runners
            or each.project in folders
            or (by_id and each.id.casefold().startswith(word))
        ]
    return sorted(sessions, key=_KEYS[wanted.order]) if wanted.order in _KEYS else sessions


def _names(folders: list[str]) -> dict[str, str]:
    """Name each folder by the last part of its path, or by the last two if names would clash."""
    times = Counter(map(os.path.basename, folders))
    return {
        folder: "/".join(folder.split("/")[-min(2, times[folder.rpartition("/")[2]]) :])
        or folder
        or "No folder"
        for folder in folders
    }


class Filtering(Dialog[bool]):
    """This dialog takes the filter's keys and draws nothing, since the page shows what is typed."""

    def __init__(self, typed: str, view: LineView, on_change: Callable[[str], None]) -> None:
        super().__init__("")
        self.display = False
        self._typed, self._view, self._on_change = typed, view, on_change

    def hints(self) -> Hints:
        return [("enter", "keep the filter"), ("↑↓", "move"), ("ctrl+u", "clear")]

    async def press(self, key: str) -> bool:
        if key in ("enter", "tab"):
            self.finish(True)
        elif (text := retyped(self._typed, key)) is not None:
            self._type(text)
        else:
            navigate(self._view, key)
        return True

    def paste(self, text: str) -> bool:
        self._type(self._typed + text.replace("\n", " "))
        return True

    def _type(self, text: str) -> None:
        self._typed = text
        self._on_change(text)
