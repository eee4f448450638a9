"""These dialogs let the user choose one row, from a short menu or from a list that typing narrows."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from textual.app import ComposeResult

from ..page import Page
from ..widgets.blocks import BLANK, paragraph
from ..widgets.cells import Pieces
from ..widgets.document import Document
from ..widgets.footer import Hints
from ..widgets.lines import Bar
from ..widgets.rows import Row, RowList
from .dialog import Dialog, navigate, retyped

_T = TypeVar("_T")


class Menu(Dialog[_T]):
    """A short list. A row with a key is chosen by that key."""

    def __init__(
        self, title: str, rows: Sequence[Row[_T]], about: str = "", index: int = 0, slow: bool = False
    ) -> None:
        super().__init__(title)
        self._rows, self._about, self._index, self._slow = rows, about, index, slow
        self._intro = Document()
        self.list: RowList[_T] = RowList()
        self.space = ""  # what the space bar does, where that is not the same as Enter
        self.spaced = False
        self._height = len(rows)
        self.enter = "choose"

    def compose(self) -> ComposeResult:
        yield self._intro
        yield self.list

    def on_mount(self) -> None:
        palette = self.workbench.palette
        if any(row.key for row in self._rows):
            self._rows = [
                row
                if row.value is None
                else row._replace(left=[(f"{row.key:1}  ", palette.accent), *row.left])
                for row in self._rows
            ]
        self._intro.show([paragraph((self._about, palette.muted)), BLANK] if self._about else [])
        self.list.show(self._rows, self._index, self._slow)
        self.on_resize()

    def on_resize(self) -> None:
        width, height = self.room()
        intro = self._intro.styles.height = self._intro.height_at(width, height // 2)
        self.list.styles.height = max(1, min(self._height, height - intro - (len(self.children) - 2)))

    def hints(self) -> Hints:
        space = [("space", self.space)] if self.space else []
        return [*space, ("enter", self.enter), ("j/k", "move")]

    async def press(self, key: str) -> bool:
        if chosen := [row for row in self._rows if row.key == key]:
            self.finish(chosen[0].value)
        elif key in ("enter", "space"):
            self.spaced = key == "space"
            self.choose()
        else:
            navigate(self.list, key)
        return True

    def choose(self) -> None:
        if self.list.value is not None:
            self.finish(self.list.value)

    def on_row_list_clicked(self, message: RowList.Clicked) -> None:
        message.stop()
        self.choose()


class Picker(Menu[_T]):
    """A list of any length, narrowed by typing."""

    def __init__(
        self,
        title: str,
        rows: Sequence[Row[_T]],
        about: str = "",
        index: int = 0,
        slow: bool = False,
        narrow: Callable[[str], Sequence[Row[_T]]] | None = None,
        height: int = 0,  # in rows, where narrowing may find more than it starts with
    ) -> None:
        super().__init__(title, rows, about, index, slow)
        self._height = height or self._height
        self.typed = ""
        self._narrow = narrow or self._holding_every_word
        self._entry = Bar(self._entry_line)
        self._texts: list[str] = []

    def compose(self) -> ComposeResult:
        yield self._intro
        yield self._entry
        yield self.list

    def hints(self) -> Hints:
        return [("enter", "choose"), ("↑↓", "move"), ("type", "to narrow")]

    async def press(self, key: str) -> bool:
        if (text := retyped(self.typed, key)) is not None:
            self._type(text)
        else:
            await super().press(key)
        return True

    def paste(self, text: str) -> bool:
        self._type(self.typed + text.replace("\r", " ").replace("\n", " "))
        return True

    def _type(self, text: str) -> None:
        self.typed = text
        self.list.empty = "Nothing matches." if text else ""
        self.list.show(self._narrow(text) if text.strip() else self._rows, slow=self._slow)
        self._entry.repaint()

    def _holding_every_word(self, typed: str) -> list[Row[_T]]:
        self._texts = self._texts or [
            f"{''.join(text for text, _ in row.left)} {row.words}".casefold() for row in self._rows
        ]
        words = typed.casefold().split()
        found = [
            (not text.lstrip().startswith(words[0]), row)
            for row, text in zip(self._rows, self._texts, strict=True)
            if row.value is not None and all(word in text for word in words)
        ]
        return [row for _, row in sorted(found, key=lambda each: each[0])]

    def _entry_line(self, width: int) -> tuple[Pieces, Pieces]:
        palette = self.workbench.palette
        shown = sum(row.value is not None for row in self.list.rows)
        left = [(" › ", palette.accent), (self.typed[-(width - 14) :], palette.strong), ("▏", palette.accent)]
        return left, [(f"{shown:,} ", palette.dim)]


async def choose(page: Page, title: str, rows: Sequence[Row[_T]], always: bool = False) -> _T | None:
    """Let the user choose a row. A single row is chosen without asking, unless `always` is set."""
    menu = Menu(title, rows)
    return await page.ask(menu) if rows[1:] or always else rows[0].value
