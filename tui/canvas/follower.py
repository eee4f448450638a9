"""This keeps the mirrors of the canvas on screen up to date as their sessions grow."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ...core.base.text import count
from ...core.mirror import DEPARTURE, LEDGER
from ...core.store.workspace import Workspace
from ..page import Page

if TYPE_CHECKING:
    from ...importers.agents.mirrors import News
    from ...importers.agents.watcher import Watcher


class Follower:
    """Nothing is imported or watched for a canvas that has no mirror and has made no hand-off."""

    def __init__(self, page: Page, workspace: Workspace) -> None:
        self._page, self._workspace = page, workspace
        self.watcher: Watcher | None = None
        self._changing = asyncio.Lock()
        self._ended = False

    async def ensure(self) -> None:
        """Start or update the watcher. Call this whenever the subscriptions may have changed."""
        async with self._changing:
            if self.watcher:
                self.watcher.look_again()
            elif not self._ended:
                self.watcher = await asyncio.to_thread(self._start, asyncio.get_running_loop())

    async def end(self) -> None:
        async with self._changing:
            self._ended = True
            if watcher := self.watcher:
                self.watcher = None
                await asyncio.to_thread(watcher.stop)

    def _start(self, loop: asyncio.AbstractEventLoop) -> Watcher | None:
        page, workspace = self._page, self._workspace
        if not workspace.store.remembers(workspace.id, LEDGER, DEPARTURE):
            return None
        from ...importers.agents.watcher import Watcher

        def tell(hear: Callable[..., None], *what: object) -> None:
            with suppress(RuntimeError):  # the loop has closed, without the page being retired
                loop.call_soon_threadsafe(hear, *what)

        watcher = Watcher(
            workspace, partial(tell, self._hear), lambda problem: tell(page.say, problem, "warning")
        )
        watcher.start()
        return watcher

    def _hear(self, news: News) -> None:
        if not self._ended:
            self._page.workbench.spawn(self._show(news))

    async def _show(self, news: News) -> None:
        page = self._page
        await page.sync()
        if news.returned:
            page.say(f"The {news.returned[-1]} session came back, and is mounted where it left.")
        elif news.added and not page.footer.message:
            page.say(f"{count(news.added, 'new turn')} mirrored.")
