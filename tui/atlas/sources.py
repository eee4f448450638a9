"""Choosing where logs are looked for, and what stays out of the index."""

import asyncio
import os
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ...core.base.errors import Problem
from ...core.base.paths import Paths
from ...core.base.text import count, excerpt
from ...core.history.sessions import SessionEntry
from ...core.store.settings import load_settings
from ...importers.agents import choices
from ...importers.agents.discovery import expanded, sources, within
from ...importers.agents.freshness import current_index
from ...themes.palette import Palette
from ..background import Tick, stoppable, waited_for, with_index
from ..dialogs.pager import confirmed
from ..dialogs.picker import Menu
from ..dialogs.prompt import PathPrompt, path_of
from ..widgets.cells import checkbox
from ..widgets.footer import Hints
from ..widgets.rows import Row
from .labels import from_home
from .page import AtlasPage

if TYPE_CHECKING:
    from ..memory.page import MemoryPage


class _Entry(NamedTuple):
    folder: str  # empty for a row that adds one
    key: choices.FolderList | None  # the list that it is on; None for an agent's own folder
    on: bool = True


class _SourcesMenu(Menu[_Entry]):
    removing = False

    def hints(self) -> Hints:
        return [("space", "switch"), ("d", "remove"), ("j/k", "move")]

    async def press(self, key: str) -> bool:
        self.removing = key in ("d", "delete")
        return await super().press("enter" if self.removing else key)


def _rows(paths: Paths, palette: Palette) -> list[Row[_Entry]]:
    settings = load_settings(paths).history
    disabled = list(map(expanded, settings.disabled))
    listed: list[tuple[str, _Entry]] = [
        (each.runner or "added", _Entry(each.folder, None if each.runner else "folders", each.enabled))
        for each in sources(settings, os.environ)
    ]
    listed += [
        ("canvases", _Entry(folder, "canvases", not within(folder, disabled)))
        for folder in map(expanded, settings.canvases)
    ]
    known = {entry.folder for _, entry in listed}
    listed += [("disabled", _Entry(folder, "disabled", False)) for folder in disabled if folder not in known]
    listed += [("excluded", _Entry(folder, "exclude", False)) for folder in map(expanded, settings.exclude)]
    rows: list[Row[_Entry]] = [
        Row([("Add a folder of logs…", palette.text)], _Entry("", "folders"), key="a"),
        Row([("Exclude a project…", palette.text)], _Entry("", "exclude"), key="x"),
        Row([]),
    ]
    for name, entry in listed:
        state = choices.state_of(entry.folder)
        left = [
            checkbox(entry.on, palette),
            (f"{name:13}", palette.reference),
            (from_home(entry.folder), palette.text if entry.on and state == "found" else palette.muted),
        ]
        rows.append(Row(left, entry, [] if state == "found" else [(state, palette.dim)]))
    return rows


async def manage(page: "AtlasPage | MemoryPage") -> None:
    paths, index = page.workbench.paths, 0
    while True:
        rows = await asyncio.to_thread(_rows, paths, page.palette)
        menu = _SourcesMenu("Sources", rows, "Logs are read from these folders, and never written.", index)
        if (entry := await page.ask(menu)) is None:
            return
        index = menu.list.index
        try:
            if entry.folder:
                await asyncio.to_thread(_change, paths, entry, menu.removing)
                page.refresher.start()
            elif not menu.removing:
                await _add(page, excluding=entry.key == "exclude")
        except Problem as problem:
            page.say(str(problem), "error")


def _change(paths: Paths, entry: _Entry, removing: bool) -> None:
    if entry.key in ("exclude", "disabled") or (removing and entry.key):
        choices.list_folder(paths, entry.key, entry.folder, False)
    elif removing:
        raise Problem("That is an agent's own folder. Switch it off instead.")
    elif not choices.list_folder(paths, "disabled", entry.folder, entry.on):
        raise Problem("It is inside a folder that is switched off. Switch that one on.")


async def _add(page: "AtlasPage | MemoryPage", excluding: bool) -> None:
    def folder_of(typed: str) -> str:
        return (choices.absolute if excluding else choices.existing)(typed and str(path_of(typed)))

    title = "Exclude the project in" if excluding else "Also look for logs in"
    if (typed := await page.ask(PathPrompt(title, check=folder_of))) is None:
        return
    if excluding:
        await exclude(page, folder_of(typed))
    else:
        await asyncio.to_thread(choices.list_folder, page.workbench.paths, "folders", folder_of(typed), True)
        page.refresher.start()


async def exclude(page: "AtlasPage | MemoryPage", folder: str) -> None:
    paths, name = page.workbench.paths, excerpt(from_home(folder), 60)

    def count_lost(tick: Tick) -> int:
        # Refreshed first, so that a log deleted a moment ago is known to be gone.
        current_index(lambda done, total: tick()).close()
        return with_index(paths, partial(choices.lost_by_excluding, folder=folder))

    if (lost := await waited_for(page, "Checking its logs", stoppable(count_lost))) is None:
        return
    warning = f"This removes {count(lost, 'session')} whose logs are gone, for good."
    if lost and not await confirmed(page, f"Exclude {name}?", warning, deed="exclude"):
        return
    await asyncio.to_thread(choices.list_folder, paths, "exclude", folder, True)
    page.refresher.start()
    page.say(f"Excluded {name}.", then="sources")


async def forget(page: AtlasPage, session: SessionEntry) -> None:
    paths, title = page.workbench.paths, excerpt(session.title, 40)
    warning = (
        "This removes it and its sub-threads from the index for good, and it will not be indexed again. "
        "Its log and any mirror of it are left as they are."
    )
    if lost := await asyncio.to_thread(with_index, paths, partial(choices.only_in_index, row=session.row)):
        warning = (
            f"This erases the only copy of {count(lost, 'turn')}: its log is gone. Any mirror of it stays."
        )
    if not await confirmed(page, f"Forget “{title}”?", warning, deed="forget"):
        return

    def work(tick: Tick) -> list[str]:
        return with_index(
            paths, lambda index: choices.forget_session(paths, index, session.runner, session.id, tick)
        )

    if (forks := await waited_for(page, "Forgetting", stoppable(work))) is None:
        return
    await page.reload()
    if forks:
        page.say(f"Forgot “{title}”. Its turns are still in {count(len(forks), 'fork')} of it.", "warning")
    else:
        page.say(f"Forgot “{title}”.")
