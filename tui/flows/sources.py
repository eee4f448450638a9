"""These dialogs choose where logs are looked for, and what stays out of the index."""

import asyncio
import os
from functools import partial
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.files import path_of
from ...core.base.paths import Paths
from ...core.base.text import count, excerpt
from ...core.history.sessions import SessionEntry
from ...core.store.settings import load_settings
from ...importers.agents.agent import expanded, sources, within
from ...services import sources as use_cases
from ...services.home import Services
from ...themes.palette import Palette
from ..dialogs.pager import confirmed
from ..dialogs.picker import Menu
from ..dialogs.prompt import PathPrompt
from ..page import Page
from ..widgets.cells import checkbox, from_home
from ..widgets.footer import Hints
from ..widgets.rows import Row
from .refresher import Refresher
from .waits import stoppable, waited_for


class _Entry(NamedTuple):
    folder: str  # empty for a row that adds one
    key: use_cases.FolderList | None  # the list that it is on; None for an agent's own folder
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
        state = use_cases.state_of(entry.folder)
        left = [
            checkbox(entry.on, palette),
            (f"{name:13}", palette.reference),
            (from_home(entry.folder), palette.text if entry.on and state == "found" else palette.muted),
        ]
        rows.append(Row(left, entry, [] if state == "found" else [(state, palette.dim)]))
    return rows


async def manage(page: Page, refresher: Refresher) -> None:
    paths, index = page.workbench.paths, 0
    while True:
        rows = await asyncio.to_thread(_rows, paths, page.palette)
        menu = _SourcesMenu("Sources", rows, "Logs are read from these folders, and never written.", index)
        if (entry := await page.ask(menu)) is None:
            return
        index = menu.list.index
        try:
            if entry.folder:
                await asyncio.to_thread(_change, page.services, entry, menu.removing)
                refresher.start()
            elif not menu.removing:
                await _add(page, refresher, excluding=entry.key == "exclude")
        except Problem as problem:
            page.say(str(problem), "error")


def _change(services: Services, entry: _Entry, removing: bool) -> None:
    if entry.key in ("exclude", "disabled") or (removing and entry.key):
        use_cases.list_folder(services, entry.key, entry.folder, False)
    elif removing:
        raise Problem("That is an agent's own folder. Switch it off instead.")
    elif not use_cases.list_folder(services, "disabled", entry.folder, entry.on):
        raise Problem("It is inside a folder that is switched off. Switch that one on.")


async def _add(page: Page, refresher: Refresher, excluding: bool) -> None:
    def folder_of(typed: str) -> str:
        return (use_cases.absolute if excluding else use_cases.existing)(typed and str(path_of(typed)))

    title = "Exclude the project in" if excluding else "Also look for logs in"
    if (typed := await page.ask(PathPrompt(title, check=folder_of))) is None:
        return
    if excluding:
        await exclude(page, refresher, folder_of(typed))
    else:
        await asyncio.to_thread(use_cases.list_folder, page.services, "folders", folder_of(typed), True)
        refresher.start()


async def exclude(page: Page, refresher: Refresher, folder: str) -> None:
    name = excerpt(from_home(folder), 60)

    checking = stoppable(
        lambda tick: use_cases.warning_of_excluding(page.services, folder, lambda *_: tick())
    )
    if (warning := await waited_for(page, "Checking its logs", checking)) is None:
        return
    if warning and not await confirmed(page, f"Exclude {name}?", warning, deed="exclude"):
        return
    await asyncio.to_thread(use_cases.list_folder, page.services, "exclude", folder, True)
    refresher.start()
    page.say(f"Excluded {name}.", then="sources")


async def forget(page: Page, session: SessionEntry) -> bool:
    title = excerpt(session.title, 40)
    warning = (
        "This removes it and its sub-threads from the index for good, and it will not be indexed again. "
        "Its log and any mirror of it are left as they are."
    )
    if lost := await asyncio.to_thread(use_cases.lost_by_forgetting, page.services, session):
        warning = (
            f"This erases the only copy of {count(lost, 'turn')}: its log is gone. Any mirror of it stays."
        )
    if not await confirmed(page, f"Forget “{title}”?", warning, deed="forget"):
        return False
    forgetting = stoppable(partial(use_cases.forget, page.services, session))
    if (forks := await waited_for(page, "Forgetting", forgetting)) is None:
        return False
    if forks:
        page.say(f"Forgot “{title}”. Its turns are still in {count(len(forks), 'fork')} of it.", "warning")
    else:
        page.say(f"Forgot “{title}”.")
    return True
