"""These dialogs let the user type a line, a path or a longer text."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from textual.app import ComposeResult

from ...core.base.errors import Problem
from ...core.base.files import path_of
from ...core.base.text import common_start
from ...core.store.unsaved import UnsavedEdits
from ..page import Page
from ..terminal.programs import edit_outside
from ..widgets.blocks import paragraph
from ..widgets.document import Document
from ..widgets.field import Field
from ..widgets.footer import Hints
from .dialog import Dialog


class Prompt(Dialog[str]):
    """One line. If `check` raises, the dialog stays open with what was typed."""

    def __init__(
        self,
        title: str,
        text: str = "",
        about: str = "",
        masked: bool = False,
        check: Callable[[str], object] = str,
    ) -> None:
        super().__init__(title)
        self.field = Field(text, masked)
        self._about, self._check = about, check
        self._note = Document()

    def compose(self) -> ComposeResult:
        yield self.field
        yield self._note

    def on_mount(self) -> None:
        self.note(self._about)
        self.screen.set_focus(self.field)

    def note(self, text: str) -> None:
        self._note.show([paragraph((text, self.workbench.palette.dim))] if text else [])
        self._note.styles.height = self._note.height_at(self.room()[0], 6)

    def hints(self) -> Hints:
        return [("enter", "done"), ("ctrl+u", "clear")]

    async def press(self, key: str) -> bool:
        if key == "enter":
            text = self.field.value.strip()
            self._check(text)
            self.finish(text)
        elif key == "ctrl+u":
            self.field.kill_all()
        return key in ("enter", "tab", "shift+tab", "ctrl+u")

    def paste(self, text: str) -> bool:
        lines = text.strip("\n").splitlines()
        self.field.paste(" ".join(lines))
        if len(lines) > 1:
            self.note(f"This takes one line, so the {len(lines):,} that you pasted were joined.")
        return True


class LinesPrompt(Prompt):
    """A line is typed, but several may be pasted."""

    def paste(self, text: str) -> bool:
        self.field.paste(text.strip("\n"))
        return True


class PathPrompt(Prompt):
    def hints(self) -> Hints:
        return [("tab", "complete"), *super().hints()]

    async def press(self, key: str) -> bool:
        if key == "tab":
            folder, slash, start = self.field.value.rpartition("/")
            names = await asyncio.to_thread(_names_in, path_of(folder + slash), start)
            shared = common_start(*names)
            self.field.insert(shared[len(start) :], self.field.document.end)
            self.note(
                "  ".join(names[:60]) if len(names) > 1 else "" if names else "Nothing starts like that."
            )
        return await super().press(key)


def _names_in(folder: Path, start: str) -> list[str]:
    try:
        entries = sorted(each for each in folder.iterdir() if each.name.startswith(start))
        shown = [each for each in entries if start or not each.name.startswith(".")]
        return [f"{each.name}/" if each.is_dir() else each.name for each in shown]
    except OSError:
        return []


def require_file(typed: str) -> None:
    if not path_of(typed).is_file():
        raise Problem(f"There is no file {typed}. Tab completes a path.")


class Editor(Dialog[str]):
    """A text of any length. `on_change` hears of every edit, so that stepping out loses none."""

    def __init__(self, title: str, text: str, unsaved: str | None, on_change: Callable[[str], None]) -> None:
        super().__init__(title, tall=True)
        self.field = Field(text)
        self._unsaved, self._on_change = unsaved, on_change

    def compose(self) -> ComposeResult:
        yield self.field

    def on_mount(self) -> None:
        self.screen.set_focus(self.field)
        if self._unsaved is not None:
            self.field.change_to(self._unsaved)
            self.border_subtitle = "your unsaved edit; ctrl+z goes back to the saved text"

    def on_text_area_changed(self, message: Field.Changed) -> None:
        message.stop()
        self._on_change(self.field.value)

    def hints(self) -> Hints:
        key = self.workbench.keymap.key
        return [(key("send"), "save"), (key("new_line"), "new line"), (key("compose_outside"), "$EDITOR")]

    async def press(self, key: str) -> bool:
        command = self.workbench.keymap.find(["composer"], key)
        if command and command.id == "send":
            self.finish(self.field.value)
        elif command and command.id == "new_line":
            self.field.insert("\n")
        elif command and command.id == "compose_outside":
            self.finish(await edit_outside(self.workbench, self.field.value, self.field.change_to))
        else:
            return key in ("tab", "shift+tab")
        return True


async def edit_kept(
    page: Page, unsaved: UnsavedEdits, title: str, name: str, text: str, outside: bool = False
) -> str | None:
    """Edit a text. What was typed stays in `unsaved` under `name`, until the caller has saved it."""

    def keep(typed: str) -> None:
        if typed == text:
            unsaved.pop(name, None)
        else:
            unsaved[name] = typed

    kept = unsaved.gathered(name)
    if outside:
        return await edit_outside(page.workbench, text if kept is None else kept, keep)
    editor = Editor(title, text, kept, keep)
    saved = await page.ask(editor)
    keep(editor.field.value if saved is None else saved)
    if saved is None and name in unsaved:
        page.say("Not saved. Your edit is kept for when you open this again.")
    return saved
