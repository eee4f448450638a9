"""This serves keys strictly in the order that they were typed.

Over a slow link keys arrive in bursts, and Textual hands each to whatever has the focus at that moment, so
the text typed after `a` would run as commands. Here a key waits until the one before it has had its whole
effect, or has opened a dialog.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from textual import events

Input = events.Key | events.Paste
_T = TypeVar("_T")


def name_of(event: events.Key) -> str:
    """Name a key as config.toml does, by the character itself or by Textual's name for it."""
    typed = event.character if event.is_printable or is_unprintable_text(event) else None
    return typed if typed and event.key != "space" and not event.key.startswith("alt+") else event.key


def is_unprintable_text(event: events.Key) -> bool:
    """Detect a joiner or a wide space.

    Persian, Chinese and emoji need them, but Textual's fields drop them.
    """
    return not event.is_printable and len(event.character or "") == 1 and str(event.character) >= "\xa0"


class Keyboard:
    def __init__(self) -> None:
        self.queue: asyncio.Queue[Input] = asyncio.Queue()
        self._ready = asyncio.Event()
        self._ready.set()

    async def serve(self, deliver: Callable[[Input], Awaitable[None]]) -> None:
        while True:
            event = await self.queue.get()
            await self._ready.wait()
            await deliver(event)
            await self._ready.wait()
            self.queue.task_done()

    def hold(self) -> None:
        self._ready.clear()

    def release(self) -> None:
        self._ready.set()

    async def listen(self, answer: Awaitable[_T]) -> _T:
        """Let keys through while a command waits for the user."""
        self.release()
        try:
            return await answer
        finally:
            self.hold()

    async def settled(self) -> None:
        await self.queue.join()
        await self._ready.wait()
