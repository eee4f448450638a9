"""These wait for work that runs off the event loop, and let the user stop it."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from textual.app import ComposeResult

from ..dialogs.dialog import Dialog
from ..page import Page
from ..widgets.cells import Pieces
from ..widgets.lines import Bar

_T = TypeVar("_T")
Tick = Callable[[], None]
GRACE_SECONDS = 0.4


async def waited_for(
    page: Page, title: str, work: Coroutine[Any, Any, _T], progress: Callable[[], Pieces] = lambda: ()
) -> _T | None:
    """Wait for the work, and return None if the user stopped it.

    Quick work gets no dialog, which would flash and swallow typed keys.
    """
    task = asyncio.create_task(work)

    async def rest() -> _T:
        return await task

    try:
        done, _ = await asyncio.wait([task], timeout=GRACE_SECONDS)
        return task.result() if done else await page.ask(Waiting(title, rest(), progress))
    finally:
        task.cancel()


async def stoppable(work: Callable[[Tick], _T]) -> _T:
    """Once this is cancelled, the next tick raises `CancelledError`, which no reader takes for a fault.

    The thread is a daemon, since it may be waiting for another process's lock when the user quits.
    """
    loop, stop = asyncio.get_running_loop(), threading.Event()
    outcome: asyncio.Future[_T] = loop.create_future()

    def tick() -> None:
        if stop.is_set():
            raise asyncio.CancelledError

    def hand_over(settle: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lambda: outcome.done() or settle())

    def run() -> None:
        try:
            result = work(tick)
        except asyncio.CancelledError:
            hand_over(outcome.cancel)
        except Exception as error:
            failure = error
            hand_over(lambda: outcome.set_exception(failure))
        else:
            hand_over(lambda: outcome.set_result(result))

    threading.Thread(target=run, name="stoppable", daemon=True).start()
    try:
        return await outcome
    finally:
        stop.set()


SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Waiting(Dialog[_T]):
    def __init__(
        self, title: str, work: Coroutine[Any, Any, _T], progress: Callable[[], Pieces] = lambda: ()
    ) -> None:
        super().__init__(title)
        self._progress = progress
        self._ticks = 0
        self._bar = Bar(self._line)
        self._work = asyncio.create_task(work)

    def compose(self) -> ComposeResult:
        yield self._bar

    def on_mount(self) -> None:
        self.set_interval(0.1, self._tick)
        self._work.add_done_callback(self._done)

    def on_unmount(self) -> None:
        self._work.cancel()

    def _tick(self) -> None:
        self._ticks += 1
        self._bar.repaint()

    def _line(self, width: int) -> tuple[Pieces, Pieces]:
        palette = self.workbench.palette
        spinner = (f" {SPINNER[self._ticks % len(SPINNER)]} ", palette.accent)
        return [spinner, *(self._progress() or [(f"{self._ticks // 10} s", palette.muted)])], ()

    def _done(self, work: "asyncio.Task[_T]") -> None:
        if work.cancelled() or self.result.done():
            return
        if error := work.exception():
            self.workbench.keyboard.hold()
            self.result.set_exception(error)
        else:
            self.finish(work.result())
