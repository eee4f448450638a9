"""These query the index of past conversations. Agents do so before each edit, so this imports little."""

# ruff: noqa: PTH100, PTH110, PTH111, PTH112, PTH117, PTH118

from __future__ import annotations

import os
import sqlite3

from ..core.base.errors import Problem
from ..core.history.index import FILE, open_index, stream, unusable
from ..importers.agents.freshness import current_index
from ..importers.agents.survey import LONG_BYTES, saved_survey
from .home import Services

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..core.history.hits import Hit, Hits
    from ..core.history.sessions import Recalled, SessionEntry, TurnEntry
    from ..core.memory.refs import TurnRef

_SHORT_SECONDS = 0.25
PARTIAL = "Not all of your history is indexed yet, so turns may be missing here."


class Index:
    """`with Index(services) as index:` gives this thread its own connection to the index.

    Only work that needs the `whole` index outwaits another process that is indexing.
    """

    def __init__(self, services: Services, whole: bool = False, as_it_is: bool = False) -> None:
        self._services, self._whole, self._as_it_is = services, whole, as_it_is

    def __enter__(self) -> sqlite3.Connection:
        services = self._services
        if services.refreshes_index and not self._as_it_is:
            self._index = current_index(services.on_indexing, behind=None if self._whole else services.tell)
        else:
            self._index = open_index(services.folder)
        return self._index

    def __exit__(self, _: object, error: object, __: object) -> None:
        self._index.close()
        if isinstance(error, sqlite3.DatabaseError):
            raise unusable(os.path.join(self._services.folder, FILE), error) from None


def refresh(
    services: Services, progress: Callable[[int, int], object] | None = None, full: bool = False
) -> None:
    """`progress` may raise, to stop it."""
    current_index(progress or services.on_indexing, full).close()


def is_partial(services: Services) -> bool:
    """A refresh saves its survey last. A short one is a single transaction, so it never shows here."""
    with Index(services, as_it_is=True) as index:
        return saved_survey(index) is None


def is_long(progress: tuple[int, int] | None, seconds: float) -> bool:
    """The time matters too, since a large log that has only grown counts whole but is quickly read."""
    return progress is not None and seconds > _SHORT_SECONDS and not 0 < progress[1] < LONG_BYTES


def catch_up(services: Services) -> None:
    """It refreshes the index as a query does, for work that opens the index itself."""
    with Index(services):
        pass


def absolute(folder: str) -> str:
    """The folder need not exist, since a project's history outlives it."""
    if not folder:
        raise Problem("The folder's name is empty. Give a path, or . for this one.")
    try:
        return os.path.abspath(os.path.expanduser(folder))
    except OSError:
        raise Problem("The working folder no longer exists. Change to another.") from None


def why(
    services: Services,
    target: str,
    include_read: bool,
    limit: int | None,
    project: str | None = None,
    by_name: bool = True,
) -> Hits:
    """It raises `SeveralFiles` if the target is a name that fits more than one."""
    from ..core.history.why import why

    cwd = "/" if target.startswith("/") else absolute(".")
    with Index(services) as index:
        stream(index)
        return why(
            index, target, cwd, include_read=include_read, limit=limit, project=project, by_name=by_name
        )


def find(
    services: Services,
    phrase: str,
    *,
    limit: int | None,
    subthreads: bool,
    within: str = "qamt",
    runner: str | None = None,
    project: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Hits:
    from ..core.history.find import find

    with Index(services) as index:
        stream(index)
        _check_runner(index, runner)
        return find(
            index,
            phrase,
            within=within,
            runner=runner,
            project=project,
            since=since,
            until=until,
            subthreads=subthreads,
            limit=limit,
            near=True,
        )


def turn(services: Services, session: str, number: int, project: str | None = None) -> Recalled:
    from ..core.history.sessions import recall

    with Index(services) as index:
        return recall(index, session, number, project)


def turn_at(services: Services, ref: TurnRef) -> Hit | None:
    from ..core.history.hits import Hit

    with Index(services, as_it_is=True) as index:
        return None if (row := ref.row(index)) is None else Hit(index, row)


def said_during(services: Services, ref: TurnRef) -> list[str]:
    """Returns the user's words after a turn's question: replies to the agent, remarks and refusals."""
    from ..core.history.events import stored_turn
    from ..core.history.observations import observe

    with Index(services, as_it_is=True) as index:
        seen = [] if (row := ref.row(index)) is None else observe(stored_turn(index, row))
    return [
        each.detail if each.kind == "rejected" else each.text
        for each in seen
        if each.step and each.kind in ("said", "rejected")
    ]


def session(services: Services, name: str) -> SessionEntry:
    from ..core.history.sessions import resolve_session

    with Index(services, whole=True) as index:
        return resolve_session(index, name)


def sessions(
    services: Services, subthreads: bool, runner: str | None, project: str | None
) -> list[SessionEntry]:
    from ..core.history.sessions import list_sessions

    with Index(services) as index:
        _check_runner(index, runner)
        return list_sessions(index, subthreads=subthreads, runner=runner, project=project)


def outline(
    services: Services, entry: SessionEntry, detailed: int = 0
) -> tuple[list[TurnEntry], list[Recalled]]:
    """It gives a session's turns, and the `detailed` newest in full, with the newest first."""
    from ..core.history.hits import Reading
    from ..core.history.sessions import Recalled, resolve_session, turns_of

    with Index(services) as index, Reading(index):
        # A refresh may have given the session another row.
        turns = turns_of(index, resolve_session(index, f"{entry.runner}:{entry.id}").row)
        return turns, [Recalled(index, each.row) for each in turns[::-1][:detailed]]


def link(services: Services, old: str, new: str | None) -> None:
    """It joins `old` to the project at `new`, which by default is that of the working folder."""
    from ..core.base.projects import project_of
    from ..core.history.links import link
    from ..core.history.sessions import is_known_folder

    def join(index: sqlite3.Connection) -> None:
        target = _folder(index, project_of(absolute(".")) or "." if new is None else new)
        source = _folder(index, old)
        # Two projects that are both gone can be joined. Otherwise the one that is here comes second.
        if not os.path.isdir(target) and (os.path.isdir(source) or not is_known_folder(index, target)):
            raise Problem(f"There is no folder {target}. Give the old path first, then the new one.")
        link(index, source, os.path.realpath(target) if os.path.isabs(target) else target)

    _change_projects(services, join)


def part(services: Services, folder: str) -> None:
    """It makes the sessions that were started in a folder, or under it, a project of their own."""
    from ..core.history.grouping import part

    _change_projects(services, lambda index: part(index, _folder(index, folder)))


def unlink(services: Services, old: str) -> None:
    """It undoes `link` or `part`."""
    from ..core.history.links import unlink

    _change_projects(services, lambda index: unlink(index, _folder(index, old)))


def _folder(index: sqlite3.Connection, name: str) -> str:
    """A folder that a log from another system names is taken as it is spelled there."""
    from ..core.history.sessions import is_known_folder

    is_foreign = name and not os.path.exists(name) and is_known_folder(index, name)
    return name if is_foreign else absolute(name)


def _change_projects(services: Services, change: Callable[[sqlite3.Connection], object]) -> None:
    from ..core.base.schemas import Writing
    from ..core.history.grouping import regroup
    from ..core.history.titles import tell_apart

    with Index(services, whole=True) as index, Writing(index):
        change(index)
        regroup(index)
        tell_apart(index)


def parted(services: Services) -> list[str]:
    from ..core.history.links import parted

    with Index(services) as index:
        return sorted(parted(index))


def links(services: Services) -> list[tuple[str, str]]:
    from ..core.history.links import links

    with Index(services) as index:
        return links(index)


class UnknownRunner(Problem):
    pass


def _check_runner(index: sqlite3.Connection, name: str | None) -> None:
    """The readers are slow to import, so they are asked only about a name that the index lacks."""
    if name is None:
        return
    from ..core.history.sessions import runners

    if name not in runners(index):
        from ..importers.agents.agent import agents
        from ..importers.agents.documents import RUNNER

        if name not in (names := [*agents(), RUNNER]):
            raise UnknownRunner(f"--runner takes one of {', '.join(names)}")
