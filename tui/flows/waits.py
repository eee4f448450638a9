"""These wait for work that runs off the event loop, and let the user stop it."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from ..page import Page
from ..widgets.cells import Pieces

_T = TypeVar("_T")
Tick = Callable[[], None]
GRACE_SECONDS = 0.4


async def waited_for(
    page: Page, title: str, work: Coroutine[Any, Any, _T], progress: Callable[[], Pieces] = lambda: ()
) -> _T | None:
    """None if the user stopped it. Quick work gets no dialog, which would flash and swallow typed keys."""
    from ..dialogs.waiting import Waiting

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
