"""This holds the base class of all dialogs, and the keys for moving and filtering that they share."""

import asyncio
from typing import Any, Generic, TypeVar, cast

from rich.text import Text
from textual.widget import Widget

from ...core.base.text import one_line, visible
from ..widgets.footer import Hints
from ..widgets.lines import LineView
from ..workbench import Workbench

_T = TypeVar("_T")

# While a filter is being typed, letters are text, so only the other keys move.
_STEPS = {"down": 1, "up": -1, "ctrl+n": 1, "ctrl+p": -1, "j": 1, "k": -1}
_PAGES = {"pagedown": 1, "pageup": -1, "ctrl+d": 1, "ctrl+u": -1}
_ENDS = {"end": True, "home": False, "G": True, "g": False}


class Dialog(Widget, Generic[_T]):
    """Its result is None when the user steps out."""

    def __init__(self, title: str, tall: bool = False) -> None:
        super().__init__(classes="tall" if tall else "")
        self.border_title = Text(visible(one_line(title, 110)))
        self.result: asyncio.Future[_T | None] = asyncio.get_running_loop().create_future()

    @property
    def workbench(self) -> Workbench[Any]:
        return cast(Workbench[Any], self.app)

    def hints(self) -> Hints:
        return []

    def finish(self, result: _T | None) -> None:
        if not self.result.done():
            self.workbench.keyboard.hold()
            self.result.set_result(result)

    async def press(self, key: str) -> bool:
        """Return whether the key was used. An unused key goes to the text field that has the focus."""
        return False

    def paste(self, text: str) -> bool:
        return False

    def room(self) -> tuple[int, int]:
        """The most that fits inside the border, as the style sheet sizes it."""
        width, height = self.app.size
        return min(100, width) - 2, max(1, height - 5)


def navigate(view: LineView, key: str) -> bool:
    if key in _STEPS:
        view.move(_STEPS[key])
    elif key in _PAGES:
        view.page(_PAGES[key])
    elif key in _ENDS:
        view.jump(_ENDS[key])
    else:
        return False
    return True


def retyped(text: str, key: str) -> str | None:
    """Return a filter's text after a key, or None if that key does not edit it."""
    if len(key) == 1 or key == "space":
        return text + (" " if key == "space" else key)
    without_word = "".join(text.rstrip().rpartition(" ")[:2])
    return {"backspace": text[:-1], "ctrl+u": "", "ctrl+w": without_word}.get(key)
