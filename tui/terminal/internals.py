"""This is the only module that uses Textual's private parts, so check it at each upgrade."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import wraps
from typing import Any, TextIO, cast

from textual import events
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._keyboard_protocol import FUNCTIONAL_KEYS
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.keys import _character_to_key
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


FUNCTION_KEYS: Mapping[str, str] = FUNCTIONAL_KEYS


def known_key(sent: str) -> events.Key | None:
    """Return the key for one character, or for a sequence that Textual has in its table."""
    if "\x80" <= sent < "\xa0":
        return None
    known = ANSI_SEQUENCES_KEYS.get(sent, sent)
    if isinstance(known, tuple):
        return events.Key(known[0].value, sent if len(sent) == 1 else None)
    return events.Key(_character_to_key(known), known) if isinstance(known, str) and len(known) == 1 else None


class Reports:
    """This reads what the terminal says of the mouse, its size and its modes.

    Reports of the window's focus are left out, since Textual would take the focus from the text field.
    """

    # Textual's parser gives up on a sequence of over 32 characters, and none of these is longer.
    _KNOWN = re.compile(
        r"\x1b\[(?:<\d{1,3}(?:;\d{1,5}){2}[Mm]|\?\d{1,5};\d\$y|48(?:;[1-9]\d{0,3}){2}(?:;\d{1,5}){2}t)"
    )

    def __init__(self) -> None:
        self._parser = XTermParser()

    def read(self, sequence: str) -> Message | None:
        if not self._KNOWN.fullmatch(sequence):
            return None
        if not all(self._parser.terminal_pixel_size or ()):  # Textual would divide by it
            self._parser.mouse_pixels = False
        messages = list(self._parser.feed(sequence))
        return messages[0] if messages else None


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
