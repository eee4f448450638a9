"""This lets the user choose chats from an export, and imports them."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

from ...core.base.files import MEGABYTE
from ...core.base.text import count
from ...importers.chats.importer import Home, Outcome, summary
from ...importers.chats.reader import Listed, survey
from ...importers.chats.sources import Progress
from ...services import files
from ...themes.palette import Palette
from ..dialogs.picker import Picker
from ..flows import waits
from ..flows.waits import Waiting
from ..page import Page
from ..widgets.cells import Pieces, checkbox, progress_bar
from ..widgets.footer import Hints
from ..widgets.rows import Row, RowList

_T = TypeVar("_T")
_CELLS = 30


class ChatPicker(Picker[list[Listed]]):
    """Each row's value is a list that holds its one chat, which Enter returns if no row is checked."""

    def __init__(self, title: str, rows: Sequence[Row[list[Listed]]], about: str) -> None:
        super().__init__(title, rows, about, narrow=self._matching)
        self._checked: dict[int, Listed] = {}

    def hints(self) -> Hints:
        enter = f"import {len(self._checked):,}" if self._checked else "import"
        return [("enter", enter), ("tab", "check"), ("ctrl+a", "check all"), ("type", "to narrow")]

    async def press(self, key: str) -> bool:
        if key == "tab" or (key == "space" and not self.typed):
            self._toggle(self.list.rows[self.list.index :][:1])
            self.list.move(1)
        elif key == "ctrl+a":
            self._toggle(self.list.rows)
        else:
            return await super().press(key)
        return True

    def choose(self) -> None:
        if chosen := list(self._checked.values()) or self.list.value:
            self.finish(chosen)

    def on_row_list_clicked(self, message: RowList.Clicked) -> None:
        message.prevent_default()  # or the menu's own handler would start the import
        message.stop()
        self._toggle([self.list.rows[self.list.index]])

    def _toggle(self, rows: Sequence[Row[list[Listed]]]) -> None:
        pairs = [(row, row.value[0]) for row in rows if row.value]
        check = any(each.number not in self._checked for _, each in pairs)
        mark = checkbox(check, self.workbench.palette)
        for row, each in pairs:
            if check:
                self._checked[each.number] = each
            else:
                self._checked.pop(each.number, None)
            # The row is changed in place, since the whole list and the narrowed one share their rows.
            cast("list[object]", row.left)[0] = mark
        self.list.repaint()
        self.workbench.page.footer.repaint()

    def _matching(self, typed: str) -> list[Row[list[Listed]]]:
        words = typed.casefold().split()
        return [row for row in self._rows if all(word in row.words for word in words)]


def _row(each: Listed, home: Home | None, palette: Palette) -> Row[list[Listed]]:
    state = "" if home is None else "deleted" if home.deleted else "imported"
    details = " · ".join(filter(None, (count(each.turns, "turn"), each.updated[:10])))
    return Row(
        [checkbox(False, palette), (each.title, palette.muted if home else palette.text)],
        [each],
        [(f"{state} · " if state else "", palette.accent), (details, palette.dim)],
        words=f"{each.title} {each.updated[:10]} {state}".casefold(),
    )


async def _with_progress(page: Page, title: str, work: Callable[[Progress], _T]) -> _T | None:
    """Run the work with a progress bar, and return None if the user stopped it.

    Either way the thread has ended, so what it stored can be counted.
    """
    palette, stop, reached = page.palette, threading.Event(), (0, 1)

    def progress(done: int, total: int) -> None:
        nonlocal reached
        reached = done, max(total, done, 1)
        if stop.is_set():
            raise asyncio.CancelledError

    def bar() -> Pieces:
        done, total = reached
        amount = f" {done // MEGABYTE:,} of {total // MEGABYTE:,} MB" if total > MEGABYTE else ""
        return [*progress_bar(done, total, palette, _CELLS), (amount, palette.muted)]

    def run() -> _T | None:
        with suppress(asyncio.CancelledError):
            return work(progress)
        return None

    thread = asyncio.ensure_future(asyncio.to_thread(run))

    async def watched() -> _T | None:
        return await asyncio.shield(thread)

    try:
        # `waited_for` will not do, since the thread has to hear of a stop before the dialog is gone.
        if (await asyncio.wait([thread], timeout=waits.GRACE_SECONDS))[0]:
            return thread.result()
        waiting = Waiting(title, watched(), bar)
        waiting.result.add_done_callback(lambda _: stop.set())
        result = await page.ask(waiting)
    finally:
        stop.set()
    await thread
    return result


async def import_export(page: Page, path: Path) -> None:
    app, palette = page.workbench, page.palette

    def listed(progress: Progress) -> tuple[list[Row[list[Listed]]], list[str]]:
        found, skipped = survey(path, progress)
        known = files.chat_homes(app.services, found)
        found.sort(key=lambda each: each.updated, reverse=True)
        return [_row(each, known.get(each.key), palette) for each in found], skipped

    if not (read := await _with_progress(page, f"Reading {path.name}", listed)):
        return
    rows, skipped = read
    about = " ".join(skipped[:1]) + (f" {len(skipped) - 1:,} more were skipped." if skipped[1:] else "")
    chosen = await page.ask(ChatPicker(f"Import from {path.name}", rows, about))
    if not chosen:
        return
    outcomes: list[Outcome] = []

    def store(progress: Progress) -> bool:
        # Checking every row does not mean that the user wants deleted chats back.
        restore = len(chosen) == 1 or len(chosen) < len(rows)
        for outcome in files.import_chats(app.services, chosen, progress, restore):
            outcomes.append(outcome)
        return True

    await _with_progress(page, f"Importing {count(len(chosen), 'conversation')}", store)
    if len(outcomes) < len(chosen):
        page.say(f"Stopped after {len(outcomes):,} of {len(chosen):,}. Import again for the rest.", "warning")
        return
    shown = [each for each in outcomes if each.state != "deleted"]
    if first := next((each for each in shown if each.node), next(iter(shown), None)):
        await app.open(first.canvas, first.node or None)
    app.page.say(summary(outcomes), then="canvases" if len(shown) > 1 else "")
