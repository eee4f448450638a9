"""The application adds the screens to the workbench, and opens and leaves them."""

import asyncio
import signal
from contextlib import suppress
from functools import cache

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.message_pump import MessagePump
from textual.strip import Strip
from textual.widget import Widget

from ..core.base.errors import Problem
from ..core.base.sqlite_failures import Unwritable
from ..core.store.records import CanvasEntry
from ..core.store.workspace import Workspace
from ..services.home import Services
from ..themes.palette import Palette, load_palette, without_colour
from .canvas.page import CanvasPage
from .canvas.state import CanvasState
from .commands.catalogue import GROUPS
from .delivery import deliver, typed_through
from .flows.daily_copies import AutomaticBackups
from .keys.keymap import Keymap
from .page import Page
from .terminal import driver
from .terminal.internals import shield, shield_handlers
from .welcome import WelcomePage
from .widgets.lines import Painted
from .workbench import Workbench

LAST_KEYS_SECONDS = 1.0


class Application(Workbench[Page], inherit_bindings=False):
    def __init__(
        self, services: Services, canvas: CanvasEntry | None = None, node: str | None = None
    ) -> None:
        super().__init__(services)
        self._read_settings()
        self.backups = self.place(AutomaticBackups)
        # Canvases stay here while their answers stream or their text is unsaved, whichever is on screen.
        self.states: dict[str, CanvasState] = {}
        self.hung_up = False
        self._first: CanvasState | Exception | None
        try:
            canvas = canvas or self._latest_canvas()
            if canvas is None and services.connections.configured:
                canvas = services.store.blank()
            self._first = self._load(canvas, node) if canvas else None
        except Problem:
            raise
        except Exception as fault:  # one faulty canvas must not lock the user out of the others
            self._first = fault
        self.use_palette(self.palette)

    def _read_settings(self) -> None:
        _ = self.services.connections  # a fault in models.toml is met before the first frame
        self.keymap = Keymap(GROUPS, self.settings.keys)
        self.palette = self._suited_palette()

    async def start_afresh(self) -> None:
        self.states = {}
        try:
            await asyncio.to_thread(self._read_settings)
            self.use_palette(self.palette)
        finally:
            await self.open_latest()

    def _latest_canvas(self) -> CanvasEntry | None:
        store = self.services.store
        last = store.recall("", "last canvas", str, "")
        return max(store.canvases(), key=lambda entry: (entry.id == last, entry.updated), default=None)

    def latest_place(self) -> tuple[Workspace, str] | None:
        if (entry := self._latest_canvas()) is None:
            return None
        state = self._load(entry)
        return state.workspace, state.cursor

    def _load(self, entry: CanvasEntry, node: str | None = None) -> CanvasState:
        if state := self.states.get(entry.id):
            state.workspace.refresh()
            state.adopt(state.draw(node or ""), node or "")
        else:
            state = CanvasState(self.services, entry, self.jobs_of(entry.id), node)
        for id, other in list(self.states.items()):
            if not (
                other is state
                or other.jobs.busy
                or other.workspace.held
                or self.services.store.database.failing
            ):
                self.services.release(self.states.pop(id).workspace)
        self.states = self.states | {entry.id: state}
        return state

    async def open(self, entry: CanvasEntry | None, node: str | None = None) -> None:
        with suppress(Unwritable):  # its state stays in `states`, and is saved from there
            await self.page.save(leaving=True)
        await self.show(
            CanvasPage(await asyncio.to_thread(self._load, entry, node)) if entry else WelcomePage()
        )

    async def open_latest(self) -> None:
        await self.open(await asyncio.to_thread(self._latest_canvas))

    async def show(self, page: Page) -> None:
        await self.page.retire()
        await self.switch_screen(page)
        await self._check_opened(page)

    async def _check_opened(self, page: Page) -> None:
        """Leave a page that failed to build, since it can neither show a message nor take a key."""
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

    async def on_mount(self) -> None:
        first, self._first = self._first, None
        if not self.is_headless:
            self.survive_faults()
        await self.push_screen(page := CanvasPage(first) if isinstance(first, CanvasState) else WelcomePage())
        await self._check_opened(page)
        if isinstance(first, Exception):
            self.fail(first)
        self.run_worker(self.keyboard.serve(lambda event: self.guarded(deliver(self, event))))
        self.backups.start(self)
        if not self.is_headless:
            for number in (signal.SIGHUP, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, lambda: self.spawn(self._cut_off()))
            self.set_interval(driver.WATCH_SECONDS, self._watch_terminal)
            # While an editor has the terminal, ctrl+c is meant for it.
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, lambda: None)

    def survive_faults(self) -> None:
        self.failures.survived = True
        shield_widgets()

    def _watch_terminal(self) -> None:
        if not self.hung_up and driver.is_gone():
            self.hung_up = True
            driver.let_go()
            self.spawn(self._cut_off())

    async def _cut_off(self) -> None:
        """Leave after being cut off, once the last keys in the queue have had their turn."""
        self._watch_terminal()
        if not self.before_leaving:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.keyboard.settled(), LAST_KEYS_SECONDS)
        await self.leave()

    async def leave(self) -> None:
        if self.leaving:
            return
        self.leaving = True
        try:
            for step in list(self.before_leaving):
                await self.guarded(step())
                await typed_through(self.page)
            # One failure must not cut the others short.
            work = [*(jobs.finish() for jobs in self.jobs.values()), self.page.save(leaving=True)]
            await asyncio.gather(*map(self.guarded, work))
            await self.page.retire()
            await self.backups.finish(self.services)
        finally:
            self.exit(0)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.keyboard.queue.put_nowait(event)
        else:
            await super().on_event(event)


@cache
def shield_widgets() -> None:
    """From here on, a widget's fault is reported and the rest of the screen goes on working."""

    def is_kept(pump: MessagePump, message: Message, error: Exception) -> bool:
        if isinstance(pump, Page) and isinstance(message, events.Compose | events.Mount):
            pump.fault = error  # it is reported on the page that takes this one's place
            return pump.workbench.failures.survived
        return False

    def blank(widget: Widget, region: Region) -> list[Strip]:
        return [Strip.blank(region.width, widget.rich_style)] * region.height

    shield_handlers(is_kept)
    for kind in (Widget, Painted):
        shield(kind, "render_lines", blank)
    shield(Painted, "_fill", lambda widget: blank(widget, widget.size.region))
    shield(Page, "_hints", lambda page: ([], []))  # the footer must still show the message
