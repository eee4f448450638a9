"""This keeps recall up to date for the question being typed.

Typing runs only the rule, so it spends no tokens.
"""

from __future__ import annotations

import asyncio
import time
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual.timer import Timer

from ...core.base.errors import Problem
from ...core.graph.recall import Recall
from ..flows.waits import Tick, stoppable, waited_for
from ..page import Page
from .state import CanvasState

if TYPE_CHECKING:
    from ...core.memory.recall.shelf import Shelf

TYPING_SECONDS = 0.15
REFRESH_SECONDS = 60
SHOW_SECONDS = 0.5
PATIENCE_SECONDS = 1  # from its start, how long a short refresh is waited for
PARTIAL = "Your history is still being indexed, so recall has seen only a part of it."


class DraftRecall:
    def __init__(self, page: Page, state: CanvasState) -> None:
        self._page, self._state = page, state
        self.switched = False  # True if this question overrides the recall setting
        self.everywhere = False
        self._choices: dict[str, bool] = {}
        self._seen: set[str] = set()  # the texts whose cards have been on screen
        self._found = Recall()
        self._shelf: Shelf | None = None
        self._for: object = None
        self._decided = False
        self._partial = False  # what was found was looked for during a refresh
        self._overdue = False  # the refresh was too long for a question to wait for
        self._timer: Timer | None = None
        self._working = asyncio.Lock()
        self._refreshing: asyncio.Task[None] | None = None
        self._embedding: asyncio.Task[None] | None = None
        self._began = self._refreshed = float("-inf")
        self._progress: tuple[int, int] | None = None  # of a long refresh

    @property
    def on(self) -> bool:
        return self._page.workbench.settings.memory.recall != self.switched

    @property
    def indexing(self) -> bool:
        return self._refreshing is not None and not self._refreshing.done()

    @property
    def progress(self) -> str:
        """It is empty unless a long refresh is under way."""
        if self._progress is None:
            return ""
        done, total = self._progress
        return f"indexing {100 * done // total}%" if total else "indexing"

    @property
    def _is_outdated(self) -> bool:
        return self._partial and not self.indexing and not self._decided

    def begin(self) -> None:
        """Start recall in the background when the composer opens, so that typing does not wait."""
        self._for = None
        self._page.workbench.spawn(self.update())

    def reset(self) -> None:
        """Forget the choices, since they applied only to the question that has gone."""
        self.switched = self.everywhere = False
        self._choices, self._seen, self._found, self._for = {}, set(), Recall(), None
        self._state.recall = None

    def end(self) -> None:
        for task in (self._refreshing, self._embedding):
            if task:
                task.cancel()

    def typed(self) -> None:
        if self._timer:
            self._timer.stop()
        self._timer = self._page.set_timer(TYPING_SECONDS, lambda: self._page.workbench.spawn(self.update()))

    def note_seen(self) -> None:
        self._seen |= {item.text for item in (self._state.recall or Recall()).items}

    async def choose(self, send: dict[str, bool]) -> None:
        self._choices |= send
        await self._show()

    async def update(self) -> None:
        state = self._state
        async with self._working:
            wanted = (
                "" if state.commanding else state.draft.question,
                self.on,
                self.everywhere,
                self._page.workbench.settings.memory.amount,
            )
            if state.composing and (wanted != self._for or self._is_outdated):
                if self.on:
                    self.refresh_index()
                early = self.on and self.indexing
                self._shelf, self._found = await asyncio.to_thread(self._by_rule, wanted[0])
                self._for, self._decided, self._partial = wanted, False, early
                await self._show()

    async def settle(self) -> bool:
        """Make the final choice, with the decision model if there is one.

        Return False if that brings anything that the user has not seen.
        """
        from ...services import recall

        page = self._page
        seen = set(self._seen)
        while self._refreshing and self.indexing and self._progress is None:
            if time.monotonic() > self._began + PATIENCE_SECONDS:
                break
            await asyncio.wait([self._refreshing], timeout=TYPING_SECONDS / 3)
        self._overdue = self._overdue or self.indexing
        await self.update()
        await self._show()
        shelf = self._shelf
        if shelf and recall.needs_deciding(page.services, shelf) and not self._decided:
            self._decided = True
            deciding = recall.decided(page.services, self._state.workspace, shelf)
            decided = await waited_for(page, "Asking the decision model", deciding)
            self._found = decided or replace(self._found, warning="Stopped, so the rule chose.")
            await self._show()
            if self._found.warning:
                return False
        return all(item.text in seen for item in (self._state.recall or Recall()).recalled)

    def _by_rule(self, question: str) -> tuple[Shelf | None, Recall]:
        from ...services import recall

        services, workspace, shelf = self._page.services, self._state.workspace, None
        try:
            if self.on and question.strip():
                shelf = recall.shelf(services, workspace, question, self.everywhere)
        except Problem as problem:  # the question can be sent without recall
            return None, replace(recall.by_rule(services, workspace, None), warning=str(problem))
        return shelf, recall.by_rule(services, workspace, shelf)

    async def _show(self) -> None:
        state = self._state
        recall = self._found.with_choices(self._choices)
        if self._partial and (self._progress or self._overdue):
            recall = replace(recall, partial=True, warning=f"{recall.warning} {PARTIAL}".strip())
        if state.composing and recall != state.recall:
            state.recall = recall
            await self._page.sync()

    def refresh_index(self) -> asyncio.Task[None]:
        if self._refreshing is None or (
            not self.indexing and time.monotonic() > self._refreshed + REFRESH_SECONDS
        ):
            self._began, self._overdue = time.monotonic(), False
            self._refreshing = asyncio.create_task(self._refresh())
        return self._refreshing

    async def _refresh(self) -> None:
        def first(tick: Tick) -> bool:
            from ...services.recall import refresh_first_words

            return refresh_first_words(self._page.services, partial(self._note_progress, tick))

        def rest(tick: Tick) -> None:
            from ...services.recall import refresh_words

            refresh_words(self._page.services, partial(self._note_progress, tick))

        showing = self._page.set_interval(SHOW_SECONDS, self._show_progress)
        try:
            if not await stoppable(first):
                self._look_again()
                await stoppable(rest)
        except Problem as problem:
            self._page.say(f"Recall may be behind. {problem}", "warning")
        finally:
            showing.stop()
        self._overdue = self._overdue or self._progress is not None
        self._refreshed, self._progress = time.monotonic(), None
        self.start_embedding()
        self._look_again()
        self._page.redraw()

    def _note_progress(self, tick: Tick, done: int, total: int) -> None:
        from ...services.history import is_long

        tick()
        if self._progress or is_long((done, total), time.monotonic() - self._began):
            self._progress = done, total

    def _show_progress(self) -> None:
        if self._progress:
            self._page.redraw()

    def _look_again(self) -> None:
        if not self._decided:
            self._for = None
            self.typed()

    def start_embedding(self) -> None:
        """No question waits for this: a turn is matched by its words until it has vectors."""
        if self._embedding is None or self._embedding.done():
            self._embedding = asyncio.create_task(self._embed())

    async def _embed(self) -> None:
        def embed(tick: Tick) -> None:
            from ...services import recall

            recall.embed(self._page.services, lambda *_: tick())

        try:
            await stoppable(embed)
        except Problem as problem:
            self._page.say(f"Recall goes by words alone. {problem}", "warning")
