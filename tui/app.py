"""The application: it holds what pages share, and opens and leaves them."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar, cast

from rich.style import Style
from textual import events
from textual.app import App
from textual.worker import WorkerFailed

from ..core.base.errors import Problem
from ..core.base.paths import Paths
from ..core.base.sqlite_failures import Damaged, Unwritable
from ..core.models.connections import Connections
from ..core.store.records import CanvasEntry
from ..core.store.settings import load_settings
from ..core.store.store import Store
from ..themes.palette import Palette, load_palette, without_colour
from . import hangups, styling
from .backups import AutomaticBackups
from .canvas.page import CanvasPage
from .canvas.state import CanvasState
from .catalogue import GROUPS
from .crashes import Failures
from .delivery import deliver, typed_through
from .keyboard import Keyboard
from .keymap import Command, Keymap
from .page import Page
from .welcome import WelcomePage

_T = TypeVar("_T")
LAST_KEYS_SECONDS = 1.0


class Workbench(App[int], inherit_bindings=False):
    CSS = styling.CSS
    TITLE = "ThoughtDAG"
    ENABLE_COMMAND_PALETTE = False  # ours is a Picker, fed by the keymap
    ALLOW_SELECT = False

    def __init__(
        self, paths: Paths, store: Store, canvas: CanvasEntry | None = None, node: str | None = None
    ) -> None:
        self.paths = paths
        self.store = store
        # Otherwise Textual answers NO_COLOR with shades of grey, and the terminal's own come out black.
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)
        self._read_settings()
        self.backups = AutomaticBackups(self)
        self.keyboard = Keyboard()
        self.failures = Failures(self)
        # Canvases stay here while their answers stream or their text is unsaved, whichever is on screen.
        self.states: dict[str, CanvasState] = {}
        self._places: dict[type, Any] = {}
        self.before_leaving: list[Callable[[], Awaitable[None]]] = []
        self.leaving = False
        self.hung_up = False
        self._first: CanvasState | Exception | None
        try:
            canvas = canvas or self.latest_canvas()
            self._first = self.load(canvas, node) if canvas else None
        except Problem:
            raise
        except Exception as fault:  # or one canvas would keep the user from all the others
            self._first = fault
        self.use_palette(self.palette)

    def _read_settings(self) -> None:
        self.settings = load_settings(self.paths)
        self.connections = Connections(self.paths)
        self.keymap = Keymap(GROUPS, self.settings.keys)
        self.palette = self._suited_palette()

    async def start_afresh(self) -> None:
        """After a restore, which replaces the store and the settings."""
        self.states = {}
        try:
            await asyncio.to_thread(self._read_settings)
            self.use_palette(self.palette)
        finally:
            await self.open_latest()

    @property
    def page(self) -> Page:
        return cast(Page, self.screen)

    def place(self, kind: type[_T]) -> _T:
        """Where the user is on a page. It outlasts the page, so that coming back finds the same place."""
        return cast(_T, self._places.setdefault(kind, kind()))

    def latest_canvas(self) -> CanvasEntry | None:
        last = self.store.recall("", "last canvas", str, "")
        return max(self.store.canvases(), key=lambda entry: (entry.id == last, entry.updated), default=None)

    def load(self, entry: CanvasEntry, node: str | None = None) -> CanvasState:
        if state := self.states.get(entry.id):
            state.workspace.refresh()
            state.adopt(state.draw(node or ""), node or "")
        else:
            state = CanvasState(self.store, entry, self.settings, self.connections, node)
        failing = self.store.database.failing
        self.states = {
            id: other
            for id, other in self.states.items()
            if other.jobs.busy or other.workspace.held or failing
        } | {entry.id: state}
        return state

    async def open(self, entry: CanvasEntry | None, node: str | None = None) -> None:
        with suppress(Unwritable):  # its state stays in `states`, and is saved from there
            await self.page.save(leaving=True)
        await self.show(
            CanvasPage(await asyncio.to_thread(self.load, entry, node)) if entry else WelcomePage()
        )

    async def open_latest(self) -> None:
        await self.open(await asyncio.to_thread(self.latest_canvas))

    async def show(self, page: Page) -> None:
        await self.page.retire()
        await self.switch_screen(page)
        await self._check_opened(page)

    async def _check_opened(self, page: Page) -> None:
        """A page that is half built could show no message, and take no key."""
        if page.footer.is_attached and not page.fault:
            return
        fault, state = page.fault or self.failures.last_fault, next(reversed(self.states.values()), None)
        if not isinstance(page, WelcomePage):
            with suppress(Exception):
                await page.retire()
            other = CanvasPage(state) if state and not isinstance(page, CanvasPage) else WelcomePage()
            await self.switch_screen(other)
            await self._check_opened(other)
        if fault:
            self.failures.report(fault, asked=True)

    async def save_others(self) -> None:
        """The canvases that are not on screen, once the store takes writes again."""
        for state in list(self.states.values()):
            if state.workspace.held:
                await asyncio.to_thread(state.workspace.save_held)
            if len(self.states) > 1 or isinstance(self.page, WelcomePage):
                await asyncio.to_thread(state.save)

    def _suited_palette(self) -> Palette:
        # Shades of grey would all fall on one of 16 colours, and the cursor's row with them.
        few_colours = self.console.color_system == "standard"
        palette = load_palette(self.paths, self.settings.theme or ("terminal" if few_colours else "dark"))
        return without_colour(load_palette(self.paths, "terminal")) if self.no_color else palette

    def use_palette(self, palette: Palette) -> None:
        if self.console.color_system == "standard":  # where a shaded row would not show
            palette = palette._replace(cursor=Style(reverse=True))
        self.palette = palette
        self.register_theme(theme := styling.textual_theme(palette))
        self.theme = theme.name

    async def on_mount(self) -> None:
        first, self._first = self._first, None
        if not self.is_headless:
            self.failures.survive()
        await self.push_screen(page := CanvasPage(first) if isinstance(first, CanvasState) else WelcomePage())
        await self._check_opened(page)
        if isinstance(first, Exception):
            self._handle_exception(first)
        self.run_worker(self.keyboard.serve(lambda event: self._guarded(deliver(self, event))))
        self.backups.start()
        if not self.is_headless:
            for number in (signal.SIGHUP, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, lambda: self.spawn(self._cut_off()))
            self.set_interval(hangups.WATCH_SECONDS, self._watch_terminal)
            # While an editor has the terminal, ctrl+c is meant for it.
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, lambda: None)

    def _watch_terminal(self) -> None:
        if not self.hung_up and hangups.is_gone():
            self.hung_up = True
            hangups.let_go()
            self.spawn(self._cut_off())

    async def _cut_off(self) -> None:
        """The last keys may still be waiting for their turn."""
        self._watch_terminal()
        if not self.before_leaving:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.keyboard.settled(), LAST_KEYS_SECONDS)
        await self.leave()

    async def leave(self) -> None:
        """Stop what is streaming, keep all that was written, and exit."""
        if self.leaving:
            return
        self.leaving = True
        try:
            for step in list(self.before_leaving):
                await self._guarded(step())
                await typed_through(self.page)
            # One failure must not cut the others short.
            work = [*(state.jobs.finish() for state in self.states.values()), self.page.save(leaving=True)]
            await asyncio.gather(*map(self._guarded, work))
            await self.page.retire()
            await self.backups.finish()
        finally:
            self.exit(0)

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Work in the background. A failure becomes a message."""
        self.run_worker(self._guarded(work, asked=False))

    def perform(self, command: Command, *given: str) -> None:
        """Run a command. Later keys wait until it ends or opens a dialog."""

        async def run() -> None:
            try:
                await self._guarded(command.run(self.page, *given))
                self.page.footer.repaint()
            finally:
                self.keyboard.release()

        self.keyboard.hold()
        self.page.footer.expire()
        self.run_worker(run())

    async def _guarded(self, work: Awaitable[object], asked: bool = True) -> None:
        try:
            await work
        except Problem as problem:
            self.failures.report(problem, asked or not isinstance(problem, Unwritable | Damaged))
        except Exception as error:
            if not self.failures.survived:
                raise
            self.failures.report(error, asked)

    def _handle_exception(self, error: Exception) -> None:
        """Textual's own ends the app, and prints every variable."""
        if self.failures.survived:
            failure = error.error if isinstance(error, WorkerFailed) else error
            self.failures.report(failure if isinstance(failure, Exception) else error)
        else:
            super()._handle_exception(error)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.keyboard.queue.put_nowait(event)
        else:
            await super().on_event(event)
