"""This module decides each session's project.

The user's word comes first, then what git said while the folder existed, then the layout of a folder that is
gone. Joining two strangers would send one's history to the other, so names that are only alike count for
nothing.
"""

import os
import re
import sqlite3
from collections.abc import Iterator

from ..base.errors import Problem
from ..base.projects import Locator, holds, is_shared, nest_holder
from .links import holder_of, links, moved, parted

# Tools that keep the worktrees of all repositories in one folder say only the repository's name.
_NAME_LAST = r"(?P<store>.*/(?:\.codex|\.?vibe-kanban(?:-dev)?)/worktrees)/[^/]+/(?P<name>[^/]+)"
_NAME_FIRST = (
    r"(?P<store>.*/(?:\.(?:cursor|windsurf|superset)/worktrees|conductor/workspaces|\.claude-worktrees))"
    r"/(?P<name>[^/]+)/[^/]+"
)
_NAME_PERHAPS = r"(?P<store>.*/(?:\.?|[^/]+-)worktrees)/(?P<name>[^/]+)/[^/]+"
_LONGEST = 4096  # characters of a path
_HOME = r".*?/(?:home|Users)/[^/]+"

Place = tuple[str, str]  # a project, and the top of the checkout


def regroup(index: sqlite3.Connection) -> None:
    """The caller holds the transaction."""
    locator = Locator()
    for (cwd,) in index.execute(
        "SELECT DISTINCT cwd FROM sessions WHERE ifnull(repository, '') = ''"
    ).fetchall():
        if repository := locator.repository(cwd):
            sql = "UPDATE sessions SET repository = ? WHERE cwd = ? AND ifnull(repository, '') = ''"
            index.execute(sql, (repository, cwd))
    sessions = index.execute(
        "SELECT row, runner, id, parent, cwd, repository, project FROM sessions"
    ).fetchall()
    folders = list(dict.fromkeys((cwd, repository) for *_, cwd, repository, _ in sessions))
    excluded = [os.fsdecode(folder) for (folder,) in index.execute("SELECT folder FROM excluded")]
    layouts, moves, apart = _Layouts(folders, excluded), links(index), parted(index)
    projects: dict[tuple[str, str | None], str] = {}
    checkouts: dict[str, str] = {}
    for cwd, repository in folders:
        if repository is None:
            project, top = layouts.place(cwd)
        else:
            project, top = repository or cwd, locator.locate(cwd)[1]
        if repository or project != cwd:
            checkouts |= {each: project for each in (top, project) if each.startswith("/")}
        projects[cwd, repository] = _as_the_user_says(cwd, project, moves, apart, locator)
    own = {
        (runner, id): (parent, projects[cwd, repository])
        for _, runner, id, parent, cwd, repository, _ in sessions
    }
    for row, runner, id, *_, before in sessions:
        if (project := _of_first_session(own, runner, id)) != before:
            index.execute("UPDATE sessions SET project = ? WHERE row = ?", (project, row))
    index.execute("DELETE FROM former_checkouts")
    gone = [each for each in checkouts.items() if not os.path.exists(each[0])]
    index.executemany("INSERT INTO former_checkouts VALUES (?, ?)", gone)


def part(index: sqlite3.Connection, folder: str) -> None:
    """It makes the sessions in a folder a project of their own. The caller holds the transaction."""
    was_linked = index.execute("DELETE FROM links WHERE old = ?", (folder,)).rowcount
    regroup(index)
    places = index.execute("SELECT cwd, project FROM sessions WHERE parent = ''")
    projects = {project for cwd, project in places if holds(folder, cwd)}
    if not all(holds(folder, project) for project in projects):
        index.execute("INSERT OR IGNORE INTO parted VALUES (?)", (folder,))
        regroup(index)
    elif not was_linked:
        cause = "is a project of its own already" if projects else "holds no session's working folder"
        raise Problem(f"{folder} {cause}. Give the folder that should leave its project.")


def _as_the_user_says(
    cwd: str, project: str, moves: list[tuple[str, str]], apart: list[str], locator: Locator
) -> str:
    folder = holder_of(cwd, sorted([*apart, *(old for old, _ in moves)], reverse=True))
    if folder and not holds(folder, project):
        project = folder
    if project in apart or (new := moved(moves, project)) == project:
        return project
    return holder_of(new, apart) or locator.locate(new)[0] or new


def _of_first_session(own: dict[tuple[str, str], tuple[str, str]], runner: str, id: str) -> str:
    """A sub-thread belongs where its session does, wherever it was sent to work."""
    passed = {id, ""}
    while (parent := own[runner, id][0]) not in passed and (runner, parent) in own:
        passed.add(id := parent)
    return own[runner, id][1]


class _Layouts:
    """It places the folders that were never seen on this machine, by their paths and by each other."""

    def __init__(self, folders: list[tuple[str, str | None]], excluded: list[str]) -> None:
        self._repositories = {cwd: repository for cwd, repository in folders if repository}
        self._repositories |= {repository: repository for repository in self._repositories.values()}
        self._unseen = {_with_slashes(cwd) for cwd, repository in folders if repository is None and cwd}
        self._above_repositories = {above for each in self._repositories.values() for above in _above(each)}
        self._named: dict[str, set[str]] = {}
        roots = {self._by_nesting(folder)[0] for folder in self._unseen if not _in_store(folder)}
        for project in {*roots, *self._repositories.values(), *excluded}:
            self._named.setdefault(project.rpartition("/")[2].removesuffix(".git"), set()).add(project)

    def place(self, cwd: str) -> Place:
        if not (folder := _with_slashes(cwd)):
            return cwd, cwd
        project, top = self._by_name(folder) or self._by_nesting(folder)
        if project == folder:
            return cwd, cwd
        return project.replace("/", "\\") if "/" not in cwd else project, top

    def _by_name(self, folder: str) -> Place | None:
        found = _in_store(folder) or re.match(_NAME_PERHAPS, folder)
        if not found or self._is_in_repository(found["store"]):
            return None
        home = _home_of(folder)
        namesakes = [
            project
            for project in self._named.get(found["name"], ())
            if not holds(found["store"], project) and _home_of(project) in (home, "")
        ]
        if len(namesakes) == 1:
            return namesakes[0], found[0]
        if found.re.pattern == _NAME_PERHAPS:
            return None
        # With two repositories of that name, nothing says whose it was.
        return found[0] if namesakes else f"{found['store']}/{found['name']}", found[0]

    def _by_nesting(self, folder: str) -> Place:
        place, inner = (folder, folder), folder
        for above in _above(folder):
            if not folder.startswith("/"):  # the locator has tried the other paths
                if (holder := nest_holder(above)) and not is_shared(holder):
                    return holder, inner
            elif os.path.exists(above):
                break
            if above in self._repositories:
                return self._repositories[above], above
            if above in self._unseen and above not in self._above_repositories and not is_shared(above):
                place = above, above
            inner = above
        return place

    def _is_in_repository(self, folder: str) -> bool:
        return any(above in self._repositories for above in _above(folder))


def _in_store(folder: str) -> re.Match[str] | None:
    if "worktrees/" not in folder and "workspaces/" not in folder:
        return None
    return re.match(_NAME_LAST, folder) or re.match(_NAME_FIRST, folder)


def _home_of(folder: str) -> str:
    found = re.match(_HOME, folder)
    return found[0] if found else ""


def _above(folder: str) -> Iterator[str]:
    """It yields the folders that hold this one, with the nearest first."""
    while folder := folder.rpartition("/")[0]:
        yield folder


def _with_slashes(cwd: str) -> str:
    """A log may come from Windows."""
    return (cwd if cwd.startswith("/") else cwd.replace("\\", "/"))[:_LONGEST].rstrip("/")
