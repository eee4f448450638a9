"""The workbench is what every page can reach: the services, the keys, the palette and the running jobs.

It knows no screen. `app.py` adds the screens, and with them the ways from one to another.
"""

import os
from collections.abc import Awaitable, Coroutine
from functools import partial
from typing import Any, Generic, Protocol, TypeVar, cast

from rich.style import Style
from textual.worker import WorkerFailed

from ..core.base.errors import Problem
from ..core.base.paths import Paths
from ..core.base.sqlite_failures import Damaged, Unwritable
from ..core.store.records import CanvasEntry
from ..core.store.settings import Settings
from ..core.store.workspace import Workspace
from ..services.home import Services
from ..themes.palette import Palette
from . import styling
from .failures import Failures
from .jobs import Jobs
from .keys.keyboard import Keyboard
from .keys.keymap import Command, Keymap
from .terminal.programs import Host
from .widgets.footer import Footer, Tone


class Footed(Protocol):
    footer: Footer

    def say(self, message: str, tone: Tone) -> None: ...


_T = TypeVar("_T")
_P = TypeVar("_P")


class Workbench(Host, Generic[_P], inherit_bindings=False):
    CSS = styling.CSS
    TITLE = "ThoughtDAG"
    ENABLE_COMMAND_PALETTE = False  # ours is a Picker, fed by the keymap
    ALLOW_SELECT = False

    keymap: Keymap
    palette: Palette

    def __init__(self, services: Services) -> None:
        # Otherwise Textual answers NO_COLOR with shades of grey, and the terminal's own come out black.
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)
        self.services = services
        services.refreshes_index, services.on_indexing = False, None
        self.keyboard = Keyboard()
        self.failures = Failures(
            services.paths, self._say_failure, self._explained, partial(self.run_worker, exit_on_error=False)
        )
        self.jobs: dict[str, Jobs] = {}  # by their canvas; memory's have none
        self._places: dict[type, Any] = {}

    @property
    def paths(self) -> Paths:
        return self.services.paths

    @property
    def settings(self) -> Settings:
        return self.services.settings

    @property
    def page(self) -> _P:
        return cast(_P, self.screen)

    @property
    def footer(self) -> Footer:
        return cast(Footed, self.screen).footer

    @property
    def busy(self) -> bool:
        return any(jobs.busy for jobs in self.jobs.values())

    def jobs_of(self, canvas: str) -> Jobs:
        return self.jobs.setdefault(canvas, Jobs(self.spawn))

    def place(self, kind: type[_T]) -> _T:
        """Where the user is on a page. It outlasts the page, so that coming back finds the same place."""
        return cast(_T, self._places.setdefault(kind, kind()))

    async def open(self, entry: CanvasEntry | None, node: str | None = None) -> None:
        raise NotImplementedError

    async def open_latest(self) -> None:
        raise NotImplementedError

    def latest_place(self) -> tuple[Workspace, str] | None:
        """The canvas that was open last, and the node under its cursor."""
        raise NotImplementedError

    async def show(self, page: _P) -> None:
        raise NotImplementedError

    async def save_others(self) -> None:
        """Save the canvases that are not on screen, once the store takes writes again."""

    async def start_afresh(self) -> None:
        """Start again after a restore, which replaces the store and the settings."""

    async def leave(self) -> None:
        """Stop what is running, keep all that was written, and exit."""

    def use_palette(self, palette: Palette) -> None:
        if self.console.color_system == "standard":  # where a shaded row would not show
            palette = palette._replace(cursor=Style(reverse=True))
        self.palette = palette
        self.register_theme(theme := styling.textual_theme(palette))
        self.theme = theme.name

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Work in the background. A failure becomes a message."""
        self.run_worker(self.guarded(work, asked=False))

    def perform(self, command: Command, *given: str) -> None:
        """Run a command. Later keys wait until it ends or opens a dialog."""

        async def run() -> None:
            try:
                await self.guarded(command.run(self.page, *given))
                self.footer.repaint()
            finally:
                self.keyboard.release()

        self.keyboard.hold()
        self.footer.expire()
        self.run_worker(run())

    async def guarded(self, work: Awaitable[object], asked: bool = True) -> None:
        try:
            await work
        except Problem as problem:
            self.failures.report(problem, asked or not isinstance(problem, Unwritable | Damaged))
        except Exception as error:
            if not self.failures.survived:
                raise
            self.failures.report(error, asked)

    def survives(self, error: Exception) -> bool:
        if self.failures.survived:
            failure = error.error if isinstance(error, WorkerFailed) else error
            self.failures.report(failure if isinstance(failure, Exception) else error)
        return self.failures.survived

    def _say_failure(self, message: str) -> None:
        cast(Footed, self.screen).say(message, "error")

    def _explained(self, problem: Problem) -> str:
        if isinstance(problem, Unwritable) and self.screen_stack and self.screen.focused:
            return f"{problem} Your text stays here; {self.keymap.key('copy_typed')} copies it."
        return str(problem)
