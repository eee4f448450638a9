"""This brings the index up to date in the background while a page is open."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ...services import history
from ...themes.palette import Palette
from ..page import Page
from ..widgets.cells import Pieces, progress_bar
from .waits import Tick, stoppable

LEAST_REST_SECONDS, MOST_REST_SECONDS = 5, 60
REST_PER_WORK = 300  # the more logs there are to look at, the less often it is done
FIRST_SHOW_SECONDS, SHOW_SECONDS = 0.1, 2  # how soon and how often a long refresh shows what it has so far


class Refresher:
    """This refreshes the index until the page is left. `show` is told whether a refresh is complete."""

    def __init__(self, page: Page, show: Callable[[bool], Awaitable[None]]) -> None:
        self._page, self._show = page, show
        self.idle = asyncio.Event()
        self.idle.set()
        self.completed = False
        self._progress: tuple[int, int] | None = None
        self._again = False
        self._began, self._due = 0.0, math.inf

    def start(self) -> None:
        self._again = True  # a refresh that is under way may have read the old settings
        if self.idle.is_set():
            self.idle.clear()
            self._began = time.monotonic()
            self._page.workbench.spawn(self._run())

    async def poll(self) -> None:
        if self.idle.is_set() and time.monotonic() >= self._due:
            self.start()

    async def wait_if_short(self) -> None:
        while not self.idle.is_set() and not history.is_long(self._progress, time.monotonic() - self._began):
            with suppress(TimeoutError):
                await asyncio.wait_for(self.idle.wait(), FIRST_SHOW_SECONDS)

    def status(self, palette: Palette) -> Pieces:
        if self._progress is None:
            return [] if self.completed or self.idle.is_set() else [("looking for logs…", palette.muted)]
        done, total = self._progress
        if not total:
            return [("another process is indexing…", palette.muted)]
        return [
            ("indexing ", palette.muted),
            *progress_bar(done, total, palette),
            (f" {100 * done // total}%", palette.muted),
        ]

    async def _run(self) -> None:
        rest = math.inf  # a failure is said once, not over and over
        try:
            while self._again and not self._page.retired:
                self._again = False
                began = time.process_time()
                await self._refresh_showing()
                self._progress, self.completed = None, True
                await self._show(True)
                rest = REST_PER_WORK * (time.process_time() - began)
                rest = max(LEAST_REST_SECONDS, min(MOST_REST_SECONDS, rest))
        finally:
            self._progress, self._due = None, time.monotonic() + rest
            self.idle.set()

    async def _refresh_showing(self) -> None:
        work, pause = asyncio.create_task(stoppable(self._refresh)), FIRST_SHOW_SECONDS
        try:
            while not (await asyncio.wait([work], timeout=pause))[0]:
                if self._progress and not self._page.retired:
                    await self._show(False)
                    pause = min(2 * pause, SHOW_SECONDS)
            work.result()
        finally:
            work.cancel()

    def _refresh(self, tick: Tick) -> None:
        def progress(done: int, total: int) -> None:
            tick()
            if self._page.retired:
                raise asyncio.CancelledError
            self._progress = done, total

        history.refresh(self._page.services, progress)
