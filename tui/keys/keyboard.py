"""This serves keys strictly in the order that they were typed.

Over a slow link keys arrive in bursts, and Textual hands each to whatever has the focus at that moment, so
the text typed after `a` would run as commands. Here a key waits until the one before it has had its whole
effect, or has opened a dialog.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

from .inputs import Burst, Input

_T = TypeVar("_T")


class Keyboard:
    def __init__(self) -> None:
        self.queue: asyncio.Queue[Input] = asyncio.Queue()
        self._next: deque[Input] = deque()
        self._ready = asyncio.Event()
        self._ready.set()

    async def serve(self, deliver: Callable[[Input], Awaitable[None]]) -> None:
        while True:
            self._next.append(await self.queue.get())
            while self._next:
                await self._ready.wait()
                await deliver(self._next.popleft())
            await self._ready.wait()
            self.queue.task_done()

    def put_first(self, *parts: Input) -> None:
        """Serve the parts of the input that is being delivered, ahead of all that is waiting."""
        self._next.extendleft(reversed(parts))

    async def whole(self, burst: Burst) -> str:
        """Wait for the rest of a burst. The parser always ends one before it sends another key."""
        texts = [burst.text]
        while not burst.last:
            following = await self.queue.get()
            self.queue.task_done()
            if not isinstance(following, Burst):
                self.put_first(following)
                break
            burst = following
            texts.append(burst.text)
        return "".join(texts)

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
