"""Work off the event loop: waiting for it, stopping it, and giving it the index."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from typing import Any, TypeVar

from ..core.base.paths import Paths
from .page import Page
from .widgets.cells import Pieces

_T = TypeVar("_T")
Tick = Callable[[], None]
GRACE_SECONDS = 0.4


class Stopped(BaseException):
    """Not an Exception, which the readers would take for a fault in one log."""


def with_index(paths: Paths, work: Callable[[sqlite3.Connection], _T]) -> _T:
    """A connection belongs to one thread, so each job opens its own."""
    from ..core.history.index import FILE, open_index, unusable

    with closing(open_index(str(paths.data))) as index:
        try:
            return work(index)
        except sqlite3.DatabaseError as error:
            raise unusable(str(paths.data / FILE), error) from None


async def query(paths: Paths, work: Callable[[sqlite3.Connection], _T]) -> _T:
    """For what is over in a moment."""
    return await asyncio.to_thread(with_index, paths, work)


async def waited_for(
    page: Page, title: str, work: Coroutine[Any, Any, _T], progress: Callable[[], Pieces] = lambda: ()
) -> _T | None:
    """None if the user stopped it. Quick work gets no dialog, which would flash and swallow typed keys."""
    from .dialogs.waiting import Waiting

    task = asyncio.create_task(work)

    async def rest() -> _T:
        return await task

    try:
        done, _ = await asyncio.wait([task], timeout=GRACE_SECONDS)
        return task.result() if done else await page.ask(Waiting(title, rest(), progress))
    finally:
        task.cancel()


async def stoppable(work: Callable[[Tick], _T]) -> _T:
    """Once this is cancelled, the next tick raises `Stopped`.

    The thread is a daemon, since it may be waiting for another process's lock when the user quits.
    """
    loop, stop = asyncio.get_running_loop(), threading.Event()
    outcome: asyncio.Future[_T] = loop.create_future()

    def tick() -> None:
        if stop.is_set():
            raise Stopped

    def hand_over(settle: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lambda: outcome.done() or settle())

    def run() -> None:
        try:
            result = work(tick)
        except Stopped:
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
