"""Failures in the workspace: it goes on, the user is told once, and a fault of ours leaves a log."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import TYPE_CHECKING, Any

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.message_pump import MessagePump
from textual.strip import Strip
from textual.widget import Widget

from ..core.base.errors import Problem
from ..core.base.files import write_text
from ..core.base.paths import Paths
from ..core.base.sqlite_failures import Unwritable, points_to_damage
from .page import Page
from .widgets.lines import Painted

if TYPE_CHECKING:
    from .app import Workbench

REMINDER_SECONDS = 60.0


class Failures:
    def __init__(self, app: "Workbench") -> None:
        self._app = app
        self.survived = False  # otherwise a fault ends the app, which is how a test learns of it
        self.damage: Exception | None = None  # it is dealt with once the store is closed
        self.last_fault: Exception | None = None
        self._told_at: dict[str, float] = {}

    def survive(self) -> None:
        self.survived = True
        _shield_textual()

    def report(self, error: Exception, asked: bool = False) -> None:
        """What fails by itself may do so at every tick. What the user `asked` for is always answered."""
        if points_to_damage(error):
            self.damage = error
        same = self._explained(error) if isinstance(error, Problem) else _trace(error)
        if not asked and time.monotonic() < self._told_at.get(same, float("-inf")) + REMINDER_SECONDS:
            return
        self._told_at[same] = time.monotonic()
        if isinstance(error, Problem):
            self._say(same)
        else:
            self.last_fault = error
            self._app.run_worker(self._log(error), exit_on_error=False)

    def recovered(self, problem: Problem) -> None:
        """If it comes back, that is news."""
        self._told_at = {told: at for told, at in self._told_at.items() if not told.startswith(str(problem))}

    def _explained(self, problem: Problem) -> str:
        if isinstance(problem, Unwritable) and self._app.screen_stack and self._app.page.focused:
            return f"{problem} Your text stays here; {self._app.keymap.key('copy_typed')} copies it."
        return str(problem)

    async def _log(self, error: Exception) -> None:
        self._say(await asyncio.to_thread(log_crash, self._app.paths, error))

    def _say(self, message: str) -> None:
        with suppress(Exception):  # the footer may be what is broken
            self._app.page.say(message, "error")


def log_crash(paths: Paths, error: Exception) -> str:
    """Write where it happened and return what to tell the user."""
    from .. import __version__

    path = paths.data / "last-error.log"
    told = f"That failed with an unexpected {type(error).__name__}. What was saved is safe"
    try:
        write_text(path, f"thoughtdag {__version__}\n{_trace(error)}")
    except Problem:
        return f"{told}."
    return f"{told}; the details are in {path}."


def _trace(error: BaseException) -> str:
    """Lines of code and kinds of error. No value or message is in it: one may be a key."""
    import traceback

    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return "\n".join(
        f"{''.join(traceback.format_tb(each.__traceback__))}{type(each).__name__}\n" for each in chain[::-1]
    )


@cache
def _shield_textual() -> None:
    """Textual has no hook for either: a widget whose handler raises takes no more messages, and one that
    cannot be drawn stops the whole screen from being drawn."""
    dispatch = MessagePump._dispatch_message

    async def dispatch_shielded(pump: MessagePump, message: Message) -> None:
        try:
            await dispatch(pump, message)
        except Exception as error:
            if isinstance(pump, Page) and isinstance(message, events.Compose | events.Mount):
                pump.fault = error
                if pump.workbench.failures.survived:
                    return  # it is reported on the page that takes this one's place
            pump.app._handle_exception(error)

    MessagePump._dispatch_message = dispatch_shielded  # type: ignore[method-assign,assignment]
    for kind in (Widget, Painted):
        _shield(kind, "render_lines", _blank)
    _shield(Painted, "_fill", lambda widget: _blank(widget, widget.size.region))
    _shield(Page, "_hints", lambda page: ([], []))  # or the footer could not show the message


def _blank(widget: Widget, region: Region) -> list[Strip]:
    return [Strip.blank(region.width, widget.rich_style)] * region.height


def _shield(kind: type[Widget], name: str, otherwise: Callable[..., object]) -> None:
    method = getattr(kind, name)

    @wraps(method)
    def shielded(widget: Widget, *given: Any) -> object:
        try:
            return method(widget, *given)
        except Exception as error:
            widget.app._handle_exception(error)
            return otherwise(widget, *given)

    setattr(kind, name, shielded)
