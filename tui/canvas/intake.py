"""This reads a file or a web page in the background, and keeps what the user types while they wait."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from ...core.jobs.job import Job, Stopped
from ...core.materials.extract import Extract, PasswordNeeded
from ...core.materials.pages import Page as DocumentPage
from ...themes.palette import Palette
from ..dialogs.dialog import retyped
from ..flows.waits import GRACE_SECONDS, Tick, Waiting, stoppable, waited_for
from ..page import Page
from ..widgets.cells import Pieces

_T = TypeVar("_T")
ARRIVAL_SECONDS = 0.2


class TypeAhead:
    """This keeps a question that is typed during a wait. Enter does nothing, since no price is shown."""

    text = ""

    async def waited_for(
        self,
        page: Page,
        title: str,
        work: Coroutine[Any, Any, _T],
        progress: Callable[[], Pieces] = lambda: (),
    ) -> _T | None:
        def line() -> Pieces:
            return [*progress(), (f"  {self.text[-40:]}", page.palette.text)] if self.text else progress()

        task = asyncio.create_task(work)
        try:
            done, _ = await asyncio.wait([task], timeout=GRACE_SECONDS)
            return (
                task.result()
                if done
                else await page.ask(_Listening(title, asyncio.wait_for(task, None), line, self))
            )
        finally:
            task.cancel()


class _Listening(Waiting[_T]):
    def __init__(
        self, title: str, work: Coroutine[Any, Any, _T], progress: Callable[[], Pieces], ahead: TypeAhead
    ) -> None:
        super().__init__(title, work, progress)
        self._ahead = ahead

    async def press(self, key: str) -> bool:
        if (text := retyped(self._ahead.text, key)) is not None:
            self._ahead.text = text
        return text is not None

    def paste(self, text: str) -> bool:
        self._ahead.text += text
        return True


class Intake(Job[Extract]):
    def __init__(self, location: str, selection: str, password: str) -> None:
        super().__init__()
        self.name = location.rstrip("/").rpartition("/")[2] or location
        self.head: Extract | None = None  # set for a PDF, whose pages then arrive one by one
        self.pages: list[DocumentPage] = []
        self.ended = asyncio.Event()  # set once it is on the canvas, or never will be
        loop, self._begun = asyncio.get_running_loop(), asyncio.Event()

        def read(tick: Tick) -> Extract:
            from ...importers.materials.reader import read_material

            def progress(head: Extract | None, page: DocumentPage | None) -> None:
                tick()
                self.head = head or self.head
                if page:
                    self.pages.append(page)
                    if len(self.pages) == 1:
                        with suppress(RuntimeError):  # the loop has closed
                            loop.call_soon_threadsafe(self._begun.set)

            return read_material(location, selection, password, progress)

        self.task = asyncio.create_task(stoppable(read))
        self.task.add_done_callback(lambda _: self._begun.set())

    def stop(self) -> None:
        super().stop()
        self.task.cancel()

    async def run(self) -> Extract:
        """Progress is reported while pages arrive, and once more when the last has."""
        while not (await asyncio.wait([self.task], timeout=ARRIVAL_SECONDS))[0]:
            self.on_progress()
        self.on_progress()
        if self.task.cancelled():
            raise Stopped
        return self.task.result()

    async def begun(self) -> bool:
        """Wait for a PDF's first page, or for the whole of anything else."""
        await self._begun.wait()
        return not self.task.done() or bool(self.task.result())

    async def whole(self) -> Extract:
        return await self.task

    @property
    def status(self) -> str:
        if self.head and self.pages:
            return f"reading page {self.pages[-1].number:,} of {self.head.total:,}"
        return "reading"

    def progress(self, palette: Palette) -> Pieces:
        return [(self.status, palette.muted)] if self.pages else ()


async def begin(
    page: Page, location: str, selection: str = "", ahead: TypeAhead | None = None
) -> Intake | None:
    """Start reading, or return None if the user steps out. A password is used once and not kept."""
    from ..dialogs.prompt import Prompt

    wait = ahead.waited_for if ahead else waited_for
    password: str | None = ""
    while password is not None:
        intake, begun = Intake(location, selection, password), None
        try:
            begun = await wait(page, f"Reading {intake.name}", intake.begun())
            return intake if begun else None
        except PasswordNeeded as locked:
            prompt = Prompt(f"The password of {intake.name}", about=str(locked), masked=True)
            password = (await page.ask(prompt) and prompt.field.value) or None
        finally:
            if not begun:
                intake.stop()
    return None


async def read_whole(
    page: Page, location: str, selection: str = "", ahead: TypeAhead | None = None
) -> Extract | None:
    if (intake := await begin(page, location, selection, ahead)) is None:
        return None
    wait = ahead.waited_for if ahead else waited_for
    try:
        return await wait(
            page, f"Reading {intake.name}", intake.whole(), lambda: intake.progress(page.palette)
        )
    finally:
        intake.stop()
