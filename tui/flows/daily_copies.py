"""Changed canvases are copied to the backup folder from time to time, and once more on leaving."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...core.base.errors import Problem
from ...services.files import copy_changed_canvases
from ...services.home import Services
from ..page import Page
from ..workbench import Workbench
from .waits import stoppable

EVERY_SECONDS = 30.0
REMINDER_SECONDS = 600.0
LEAVING_SECONDS = 5.0  # a folder on a server that has gone away must not keep the user from quitting


class AutomaticBackups:
    def __init__(self) -> None:
        self.running = asyncio.Lock()
        self._warning, self._warned_at = "", 0.0

    def start(self, app: Workbench[Page]) -> None:
        app.set_interval(EVERY_SECONDS, lambda: app.spawn(self._round(app)))

    async def run(self, services: Services) -> list[Path]:
        async with self.running:
            return await stoppable(partial(copy_changed_canvases, services))

    async def _round(self, app: Workbench[Page]) -> None:
        if self.running.locked():
            return
        try:
            await self.run(app.services)
        except Problem as problem:
            if str(problem) != self._warning or time.monotonic() - self._warned_at > REMINDER_SECONDS:
                self._warning, self._warned_at = str(problem), time.monotonic()
                app.page.say(self._warning, "warning")
        else:
            self._warning = ""

    async def finish(self, services: Services) -> None:
        """Make a last copy on leaving.

        A warning would vanish with the screen, so none is shown. The command line tries again and prints it.
        """
        with suppress(Problem, TimeoutError):
            await asyncio.wait_for(self.run(services), LEAVING_SECONDS)
