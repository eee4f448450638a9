"""This is the base of every page. It provides the footer, the dialogs and the scopes whose keys apply."""

import asyncio
from typing import Any, TypeVar, cast

from rich.style import Style
from textual import events, on
from textual.timer import Timer

from ..core.base.errors import Problem
from ..core.base.sqlite_failures import Unwritable
from ..services.home import Services
from ..themes.palette import Palette
from .dialogs.dialog import Dialog
from .keys.keymap import Command, shown
from .terminal.internals import QuickScreen
from .widgets.cells import Piece, Pieces, width_of
from .widgets.footer import Footer, Hints, Tone
from .widgets.lines import LineView, Painted
from .workbench import Workbench

_T = TypeVar("_T")

# Narrower than this, a page shows one pane at a time.
WIDE = 100
FOLLOW_SECONDS = 0.05  # what follows the cursor waits for a held key to be let go
STREAM_SECONDS = 0.125
POLL_SECONDS = 0.5
_ALWAYS_HINTED = ("step_out", "help", "palette", "leave_composer", "leave_review", "atlas_back", "read_close")


class Page(QuickScreen, inherit_bindings=False):
    AUTO_FOCUS = ""
    other_scopes: tuple[str, ...] = ()  # those that can apply on this page, for the help

    def __init__(self) -> None:
        super().__init__()
        self.dialog: Dialog[Any] | None = None
        self.footer = Footer(self._hints)
        self.syncing = asyncio.Lock()
        self.retired = False
        self.fault: Exception | None = None  # an error that was raised while the page was being built
        self._trouble: Problem | None = None  # the problem that the last poll met
        self._following: Timer | None = None
        self._polling = False

    @on(events.Mount)
    def _begin_polling(self) -> None:
        self.set_interval(POLL_SECONDS, self._tick)

    def _tick(self) -> None:
        if not self._polling and not self.retired:
            self.workbench.spawn(self._poll_once())

    @property
    def workbench(self) -> Workbench["Page"]:
        return cast(Workbench["Page"], self.app)

    @property
    def services(self) -> Services:
        return self.workbench.services

    @property
    def palette(self) -> Palette:
        return self.workbench.palette

    @property
    def wide(self) -> bool:
        return self.app.size.width >= WIDE

    @property
    def view(self) -> LineView:
        """What the movement keys move."""
        raise NotImplementedError

    def scopes(self) -> list[str]:
        """List the scopes whose keys apply now, narrowest first."""
        raise NotImplementedError

    def hinted(self, command: Command) -> bool:
        return bool(command.hint and command.when(self))

    async def paste(self, text: str) -> bool:
        """Return whether the paste was used. An unused one goes to the text field that has the focus."""
        return False

    async def save(self, leaving: bool = False) -> None:
        """Store what should be there at the next start."""

    async def sync(self) -> None:
        """Show the present state."""
        self.redraw()

    async def poll(self) -> None:
        """Keep what is being typed, and pick up what other processes saved."""

    async def take_up_model(self) -> bool:
        """Return whether the default model was changed elsewhere. If it was, show it and tell the user."""
        connections = self.workbench.services.connections
        if not await asyncio.to_thread(connections.refresh):
            return False
        await self.sync()
        if model := connections.default:
            self.say(f"The model is now {model.spec}, which was connected elsewhere.", "warning")
        else:
            self.say("The model was disconnected elsewhere.", "warning")
        return True

    async def _poll_once(self) -> None:
        self._polling = True
        try:
            await self.take_up_model()
            await self.poll()
            await self.workbench.save_others()
        except Problem as problem:
            self._trouble = problem
            self.workbench.failures.report(problem)
        else:
            if self._trouble and not self.workbench.services.store.database.failing:
                self._recover(self._trouble)
        finally:
            self._polling = False

    def _recover(self, trouble: Problem) -> None:
        self._trouble = None
        self.workbench.failures.recovered(trouble)
        if isinstance(trouble, Unwritable):
            self.say("Saving works again.")

    async def retire(self) -> None:
        """Stop late work on this page from touching the state that another page is about to take over."""
        async with self.syncing:
            self.retired = True

    def follow(self) -> None:
        """Sync once the cursor has come to rest."""
        if self._following:
            self._following.stop()
        self._following = self.set_timer(FOLLOW_SECONDS, lambda: self.workbench.spawn(self.caught_up()))

    async def caught_up(self) -> None:
        """Run at once any sync that waits for the cursor to rest, and wait for a running one to end."""
        if self._following:
            self._following.stop()
            self._following = None
            await self.sync()
        async with self.syncing:
            pass

    def redraw(self) -> None:
        for widget in self.query(Painted):
            widget.repaint()

    def key(self, command: str) -> str:
        return self.workbench.keymap.key(command)

    def say(self, message: str, tone: Tone = "good", then: str = "") -> None:
        """Show a message in the footer. `then` names a command to offer beside it."""
        self.footer.say(message, tone, [(self.key(then), then)] if then else [])
        self._uncover_message()

    def _uncover_message(self) -> None:
        if self.dialog:
            self.dialog.styles.margin = (1, 0, max(2, self.footer.lines), 0)

    async def ask(self, dialog: Dialog[_T]) -> _T | None:
        focused = self.focused
        self.set_focus(None)
        self.dialog = dialog
        try:
            if self.footer.lines > 2:
                self._uncover_message()
            self.footer.repaint()
            await self.mount(dialog)
            return await self.workbench.keyboard.listen(dialog.result)
        finally:
            self.dialog = None
            if self.is_attached and self.app.is_running:
                await dialog.remove()
                self.set_focus(focused)
                self.footer.repaint()

    def _hints(self) -> tuple[Hints, Hints]:
        if self.dialog:
            return self.dialog.hints(), [("esc", "back")]
        keymap, scopes = self.workbench.keymap, self.scopes()
        offered = [
            command
            for command in keymap.within(scopes)
            if self.hinted(command) and command.keys and keymap.find(scopes, command.keys[0]) is command
        ]
        # A hint that applies only now is the one most worth its room.
        offered.sort(key=lambda command: command.when is bool and command.scope != scopes[0])
        left, right = (
            [(shown(each.keys[0]), each.hint) for each in offered if (each.id in _ALWAYS_HINTED) == last]
            for last in (False, True)
        )
        return left, right


PAGES = {"canvas_page": "Canvas", "atlas_page": "Atlas", "memory_page": "Memory"}


def with_tabs(page: Page, current: str, left: Pieces, right: Pieces, width: int) -> tuple[Pieces, Pieces]:
    """A header's two sides, with as much of the tabs as there is room for."""
    palette, keymap = page.palette, page.workbench.keymap
    tabs: dict[str, list[Piece]] = {
        id: [
            (f"{keymap.key(id)} " if keymap[id].keys and "page" in page.scopes() else "", palette.accent),
            (name, palette.heading + Style(underline=True) if id == current else palette.muted),
            ("  ", palette.dim),
        ]
        for id, name in PAGES.items()
    }
    for listed in (list(tabs), [id for id in tabs if id != current]):
        pieces = [piece for id in listed for piece in tabs[id]]
        if width_of([*left, *pieces, *right]) + 2 < width:
            return left, [*pieces, (" ", palette.dim), *right]
    return left, right
