"""This is the only module that uses Textual's private parts, so check it at each upgrade."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TextIO, cast

from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers import linux_driver
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message
from textual.message_pump import MessagePump
from textual.screen import Screen
from textual.widget import Widget


class _Forgiving:
    """One failed write would end Textual's writing thread, and the app would then block on its queue."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()

    def __getattr__(self, name: str) -> object:
        return getattr(self._file, name)


class SturdyDriver(LinuxDriver):
    @property
    def encoding(self) -> str | None:
        return self._file.encoding if self._file else None

    def start_application_mode(self) -> None:
        if self._file and not isinstance(self._file, _Forgiving):
            self._file = cast("TextIO", _Forgiving(self._file))  # type: ignore[assignment]
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def _sigcont_application(self, *signalled: object) -> None:
        # A hang-up brings a SIGCONT too. Textual would start a second reader, and stop only that one.
        if self._must_signal_resume:
            super()._sigcont_application(*signalled)

    def write(self, data: str) -> None:
        # While an editor has the terminal, nothing empties the queue.
        if self._writer_thread and self._writer_thread.is_alive():
            super().write(data)

    def run_input_thread(self) -> None:
        while not self.exit_event.is_set():
            try:
                super().run_input_thread()
            except UnicodeDecodeError:  # a key from a terminal that is not set to UTF-8
                continue
            except OSError:
                return


class TerminalParser(XTermParser):
    @classmethod
    def install(cls) -> None:
        # The driver makes its parser in the middle of its input loop, and offers no other way to choose one.
        vars(linux_driver)["XTermParser"] = cls


class SturdyApp(App[int], inherit_bindings=False):
    def survives(self, error: Exception) -> bool:
        """Whether the error was dealt with. If not, Textual ends the app and prints every variable."""
        return False

    def fail(self, error: Exception) -> None:
        self._handle_exception(error)

    def _handle_exception(self, error: Exception) -> None:
        if not self.survives(error):
            super()._handle_exception(error)


class QuickScreen(Screen[None], inherit_bindings=False):
    def _compositor_refresh(self) -> None:
        # While the app starts, Textual would draw a whole frame and throw it away.
        if self.app._batch_count:
            self.refresh()
        else:
            super()._compositor_refresh()


def has_styles(widget: Widget) -> bool:
    """Textual can ask for one more frame of a widget whose styles it has already dropped."""
    return bool(widget._component_styles)


def shield_handlers(is_kept: Callable[[MessagePump, Message, Exception], bool]) -> None:
    """Catch errors in handlers, since a widget whose handler raises would take no more messages."""
    dispatch = MessagePump._dispatch_message

    async def shielded(pump: MessagePump, message: Message) -> None:
        try:
            await dispatch(pump, message)
        except Exception as error:
            if not is_kept(pump, message, error):
                pump.app._handle_exception(error)

    MessagePump._dispatch_message = shielded  # type: ignore[method-assign,assignment]


def shield(kind: type[Widget], name: str, otherwise: Callable[..., object]) -> None:
    """Catch errors in a widget's method, so that one faulty widget does not stop the screen from drawing."""
    method = getattr(kind, name)

    @wraps(method)
    def shielded(widget: Widget, *given: Any) -> object:
        try:
            return method(widget, *given)
        except Exception as error:
            widget.app._handle_exception(error)
            return otherwise(widget, *given)

    setattr(kind, name, shielded)
