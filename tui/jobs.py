"""This is the workspace's one way to run jobs behind a page, to list them and to stop them."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from ..core.answers.answer import Answer, Answering
from ..core.answers.calls import Choice, Permission
from ..core.answers.generation import Generation
from ..core.graph.canvas import Canvas
from ..core.jobs.job import Job

_T = TypeVar("_T")
_J = TypeVar("_J", bound=Job[Any])


class Jobs:
    """The jobs of one canvas, or of memory."""

    def __init__(
        self, spawn: Callable[[Coroutine[Any, Any, object]], object] = asyncio.ensure_future
    ) -> None:
        self.running: list[Job[Any]] = []
        self.waiting: dict[asyncio.Future[Choice], Permission] = {}  # for the user to decide, oldest first
        self._spawn = spawn
        self._unfinished = 0
        self._idle = asyncio.Event()
        self._idle.set()

    @property
    def busy(self) -> bool:
        return bool(self.running)

    def of(self, kind: type[_J]) -> _J | None:
        return next((job for job in self.running if isinstance(job, kind)), None)

    @property
    def generations(self) -> dict[str, Generation]:
        """The answers that are streaming, by their nodes."""
        return {each.node: each for job in self.running if isinstance(job, Answering) for each in job.streams}

    @property
    def statuses(self) -> list[str]:
        answers = [job for job in self.running if isinstance(job, Answer)]
        others = [job.status for job in self.running if job not in answers]
        if self.waiting:
            return [*others, "waiting for you"]
        return [*others, f"{len(answers)} answering"] if answers else others

    async def consent(self, permission: Permission, on_change: Callable[[], object]) -> Choice:
        """No dialog opens by itself, since a key that was meant for the composer would answer it."""
        choice: asyncio.Future[Choice] = asyncio.get_running_loop().create_future()
        self.waiting[choice] = permission
        try:
            on_change()
            return await choice
        finally:
            del self.waiting[choice]
            on_change()

    def start(self, job: Job[_T], ended: Callable[["asyncio.Task[_T]"], Awaitable[object]]) -> None:
        """`ended` is given the finished task, whose `result` raises if the job failed."""

        async def run() -> None:
            task = asyncio.create_task(job.run())
            try:
                try:
                    await asyncio.wait([task])
                finally:
                    task.cancel()
                    self.running.remove(job)
                await ended(task)
            finally:
                self._unfinished -= 1
                if not self._unfinished:
                    self._idle.set()

        self.running.append(job)
        self._unfinished += 1
        self._idle.clear()
        self._spawn(run())

    def stop(self) -> None:
        for job in self.running:
            job.stop()

    def stop_orphans(self, canvas: Canvas) -> None:
        """Stop the answers whose turn was undone or deleted, so that they spend no more tokens."""
        for id, generation in self.generations.items():
            versions = canvas.nodes[id].versions if id in canvas.nodes else ()
            if all(version.id != generation.start.version for version in versions):
                generation.stop()

    async def idle(self) -> None:
        await self._idle.wait()

    async def finish(self) -> None:
        self.stop()
        await self.idle()
