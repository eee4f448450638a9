"""Typing a filter, while the list that it narrows stays in view."""

from collections.abc import Callable

from ..dialogs.dialog import Dialog, navigate, retyped
from ..widgets.footer import Hints
from ..widgets.lines import LineView


class Filtering(Dialog[bool]):
    """It takes the keys and draws nothing: the page shows what is typed."""

    def __init__(self, typed: str, view: LineView, on_change: Callable[[str], None]) -> None:
        super().__init__("")
        self.display = False
        self._typed, self._view, self._on_change = typed, view, on_change

    def hints(self) -> Hints:
        return [("enter", "keep the filter"), ("↑↓", "move"), ("ctrl+u", "clear")]

    async def press(self, key: str) -> bool:
        if key in ("enter", "tab"):
            self.finish(True)
        elif (text := retyped(self._typed, key)) is not None:
            self._type(text)
        else:
            navigate(self._view, key)
        return True

    def paste(self, text: str) -> bool:
        self._type(self._typed + text.replace("\n", " "))
        return True

    def _type(self, text: str) -> None:
        self._typed = text
        self._on_change(text)
