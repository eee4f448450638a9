"""This shows a brief as a page of lines, each of which can be read, switched, edited and followed back."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from textual.app import ComposeResult

from ...core.base.errors import Problem
from ...core.base.text import count, one_line
from ...core.brief import choices
from ...core.brief.brief import Brief, line_tokens, sections
from ...core.brief.choices import EDITED, Choice
from ...core.brief.lines import Line, Place
from ...core.history.observations import Kind
from ...themes.palette import Palette
from ..dialogs.checkboxes import Checkboxes
from ..dialogs.dialog import Dialog, navigate
from ..dialogs.pager import Pager
from ..page import Page
from ..terminal.programs import copy
from ..widgets.blocks import diff, plain, ruled
from ..widgets.cells import checkbox, short
from ..widgets.document import Document
from ..widgets.footer import Hints
from ..widgets.rows import LeadingList, Row

if TYPE_CHECKING:
    from ...importers.agent_setup.rules_file import Addition

NAMES: dict[Kind, str] = {
    "said": "You said",
    "rejected": "You refused or interrupted",
    "marked": "You marked",
    "commit": "Committed",
    "changed": "Changed",
    "failed": "Failed, and not seen to pass since",
    "claimed": "≈ The agent's own account",
}
_OFFERS = [
    ("space", "switch"),
    ("enter", "source"),
    ("e", "edit"),
    ("&", "hand off"),
    ("y", "copy"),
    ("o", "note"),
    ("R", "to rules"),
    ("u", "undo"),
]
_DETAIL_LINES = 5


class Sheet(Dialog[str]):
    """Its result is the key that was pressed. A row's value is its line as it was observed."""

    def __init__(self, brief: Brief, chosen: dict[Line, Line], index: int, palette: Palette) -> None:
        size = short(brief.changed(chosen).tokens)
        super().__init__(f"Brief · {one_line(brief.title, 44)} · ≈{size} tokens", tall=True)
        self._chosen, self._index, self._palette = chosen, index, palette
        self._rows = self._rows_of(brief)
        self.list = LeadingList[Line](self._show_whole)
        self._whole = Document()

    def compose(self) -> ComposeResult:
        yield self.list
        yield self._whole

    def on_mount(self) -> None:
        self._whole.styles.height = max(_DETAIL_LINES, self.room()[1] // 4)
        self.list.show(self._rows, self._index)
        if self.list.value:
            self._show_whole(self.list.value)

    def hints(self) -> Hints:
        return _OFFERS

    async def press(self, key: str) -> bool:
        if key in dict(_OFFERS):
            self.finish(key)
        elif key in ("J", "K"):
            self._whole.page(1 if key == "J" else -1)
        else:
            navigate(self.list, key)
        return True

    def _rows_of(self, brief: Brief) -> list[Row[Line]]:
        palette, rows = self._palette, list[Row[Line]]()
        for part in reversed(brief.parts):
            rows += [Row([(part.title, palette.strong)])] if part.title else []
            for kind, lines in sections(part.lines):
                now = [self._chosen.get(line, line) for line in lines]
                total = short(sum(line_tokens(line) for line in now if line.on))
                rows.append(Row([(NAMES[kind], palette.heading)], right=[(total, palette.muted)]))
                for observed, line in zip(lines, now, strict=True):
                    text = (one_line(line.text, 200), palette.text if line.on else palette.dim)
                    turn = f"turn {line.place.turn}" if line.place.turn else ""
                    right = [(f"{turn}{line_tokens(line):>5}", palette.dim)]
                    rows.append(Row([checkbox(line.on, palette), text], observed, right))
        return rows

    def _show_whole(self, observed: Line) -> None:
        palette, line = self._palette, self._chosen.get(observed, observed)
        rule = ruled(("─" * self.room()[0], palette.border), ("J K scroll", palette.dim))
        self._whole.show([rule, *plain(line.text, palette.muted)])


async def show_brief(
    page: Page,
    brief: Brief,
    open_source: Callable[[Place], Awaitable[object]],
    take: Callable[[Brief, bool], Awaitable[object]],
) -> None:
    """`take` puts the brief on a canvas as a note, or with True hands it off."""
    if not brief.lines:
        raise Problem("Nothing was said, changed or committed there, so there is no brief.")
    store, index = page.services.store, 0
    undoing: list[Callable[[], object]] = []
    while True:
        chosen = await asyncio.to_thread(choices.as_chosen, store, brief)
        sheet = Sheet(brief, chosen, index, page.palette)
        key = await page.ask(sheet)
        if key is None or (observed := sheet.list.value) is None:
            return
        index, now, line = sheet.list.index, brief.changed(chosen), chosen.get(observed, observed)
        if key == "enter":
            await open_source(observed.place)
            return
        if key in ("&", "o"):
            await take(now, key == "&")
            return
        if key == "y":
            await copy(page.workbench, now.text)
            page.say(f"Copied the brief: {count(len(now.text), 'character')}.")
        elif key == "R":
            if added := await _append_rules(page, now, line):
                undoing.append(added.undo)
        elif key == "u":
            # With nothing to undo here, it gives back the line as it was observed.
            await asyncio.to_thread(
                undoing.pop() if undoing else partial(choices.choose, store, observed, None)
            )
        else:
            old = Choice(line.on, line.text.removesuffix(EDITED) if line.text != observed.text else "")
            new = await _edited(page, observed, old) if key == "e" else Choice(not old.on, old.text)
            await asyncio.to_thread(choices.choose, store, observed, new)
            undoing.append(partial(choices.choose, store, observed, old))


async def _edited(page: Page, observed: Line, old: Choice) -> Choice:
    from ..dialogs.prompt import Editor

    editor = Editor("Edit this line", old.text or observed.text, None, lambda typed: None)
    await page.ask(editor)
    # Stepping out keeps the edit too, since undo takes it back and nothing else would hold the text.
    text = editor.field.value.strip()
    return Choice(old.on or text not in (observed.text, old.text), "" if text == observed.text else text)


async def _append_rules(page: Page, brief: Brief, line: Line) -> "Addition | None":
    from ...importers.agent_setup.rules_file import addition

    palette = page.palette
    texts = [each.text.removesuffix(EDITED) for each in brief.lines if each.is_the_users or each == line]
    rows = [Row([(one_line(text, 200), palette.text)], text) for text in texts]
    dialog = Checkboxes(
        "Append to the project's rules",
        rows,
        [line.text.removesuffix(EDITED)],
        lambda checked: f"Checked: {count(len(checked), 'line')}. You see the change before it is made.",
        [("enter", "show the change")],
    )
    if not (await page.ask(dialog) and dialog.checked):
        return None
    rules = [text for text in texts if text in dialog.checked]
    found = await asyncio.to_thread(addition, brief.project, line.place.runner, rules)
    if not await page.ask(
        Pager("Append these lines?", diff(found.diff, palette), [("y", "append")], tall=False)
    ):
        return None
    await asyncio.to_thread(found.write)
    page.say(f"Appended to {found.file.path}. u takes that back.")
    return found
