"""This keeps an open canvas's mirrors up to date, in a thread of its own."""

import logging
import os
import sqlite3
import threading
import time
from asyncio import CancelledError
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ...core.base.errors import Problem
from ...core.base.paths import Paths
from ...core.history.index import open_index
from ...core.mirror.departures import departures
from ...core.mirror.ledger import subscriptions
from ...core.store.settings import load_settings
from ...core.store.workspace import Workspace
from .agent import sources
from .freshness import current_index
from .mirrors import News, append_new, catch_up
from .tail import stamp_of

POLL_SECONDS = 0.5
# Looking through all logs costs far more than looking at our own, so it is done no more often than this.
SEARCH_SECONDS, BLIND_SEARCH_SECONDS = 0.5, 5.0
# A later return is mounted when the canvas is next opened.
AWAITED = timedelta(days=1)
_QUIET_MILLISECONDS, _STEP_MILLISECONDS = 2000, 100


class Watcher:
    """`on_news` and `on_problem` are called in its thread."""

    def __init__(
        self, workspace: Workspace, on_news: Callable[[News], object], on_problem: Callable[[str], object]
    ) -> None:
        self._workspace, self._on_news, self._on_problem = workspace, on_news, on_problem
        self.polling = False  # the system would not report changes
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)
        self._logs: dict[str, list[int]] = {}
        self._sessions: list[str] = []
        self._complaint = ""

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()

    def _tick(self, *_: object) -> None:
        if self._stop.is_set():
            raise CancelledError

    def _run(self) -> None:
        due, searched = True, float("-inf")
        try:
            for changed in self._changes():
                # A rewind can go on in a new file, and a log can be moved: both are named after the session.
                others = [path for path in changed or () if path not in self._logs]
                due = due or any(id in path for id in self._sessions for path in others)
                rest = time.monotonic() - searched
                if others or (changed is None and rest > BLIND_SEARCH_SECONDS):
                    due = due or self._awaits_return() or (changed is None and bool(self._sessions))
                if due:
                    self._stop.wait(max(0, SEARCH_SECONDS - rest))
                    self._look(search=True)
                    due, searched = False, time.monotonic()
                elif any(stamp_of(log) != facts for log, facts in self._logs.items()):
                    self._look(search=False)
        except CancelledError:
            pass

    def look_again(self) -> None:
        """The subscriptions may have changed. An empty path never has this stamp."""
        self._logs = {**self._logs, "": [0]}

    def _awaits_return(self) -> bool:
        since = (datetime.now(UTC) - AWAITED).isoformat()
        return any(each.time > since for each in departures(self._workspace.store, self._workspace.id))

    def _look(self, search: bool) -> None:
        workspace = self._workspace
        before = workspace.canvas
        try:
            with closing(
                current_index(self._tick) if search else open_index(str(Paths.find().data))
            ) as index:
                if search:
                    news = catch_up(workspace, index, self._tick)
                else:
                    news = News(append_new(workspace, index, self._tick))
            ledgers = subscriptions(workspace)
        except (Problem, sqlite3.DatabaseError) as problem:
            if self._complaint != str(problem):
                self._complaint = str(problem)
                self._on_problem(f"The mirrors on this canvas are behind. {problem}")
            return
        self._complaint = ""
        self._sessions = [ledger.session for ledger in ledgers]
        self._logs = {each.path: each.stamp for ledger in ledgers for each in ledger.stretches.values()}
        if workspace.canvas is not before:
            self._on_news(news)

    def _changes(self) -> Iterator[set[str] | None]:
        """Paths that changed, and an empty set now and then. None where that cannot be told."""
        yield set()
        try:
            import watchfiles

            logging.getLogger("watchfiles").setLevel(logging.ERROR)
            while not self._stop.is_set():
                folders = _folders()
                if not folders:
                    self._stop.wait(POLL_SECONDS)
                    yield set(_folders())
                    continue
                # Whatever was written before the watch began is seen by the first look after it.
                missed = set(self._sessions) | {"?"}
                for changes in watchfiles.watch(
                    *folders,
                    watch_filter=None,
                    debounce=3 * _STEP_MILLISECONDS,
                    step=_STEP_MILLISECONDS,
                    stop_event=self._stop,
                    rust_timeout=_QUIET_MILLISECONDS // 4,
                    yield_on_timeout=True,
                    force_polling=False,
                    ignore_permission_denied=True,
                ):
                    yield {path for _, path in changes} | missed
                    missed = set()
                    if not changes and self._awaits_return() and folders != _folders():
                        break  # an agent's first session makes its folder
        except (
            ImportError,
            OSError,
            RuntimeError,
            UnicodeError,
        ):  # no inotify, no watches left, or an odd name
            self.polling = True
        while not self._stop.wait(POLL_SECONDS):
            yield None


def _folders() -> list[str]:
    try:
        found = sources(load_settings(Paths.find()).history, os.environ)
    except Problem:
        return []
    places = [Path(each.folder) for each in found if each.enabled]
    return sorted({str(place if place.is_dir() else place.parent) for place in places if place.exists()})
