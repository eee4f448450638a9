"""These commands back up and restore. The code that does the work is imported on first use."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.base.errors import Problem
from ...core.base.sqlite_failures import Unwritable
from ...core.base.text import count
from ...core.store.settings import load_settings
from ...services.files import put_in_place
from ..dialogs.pager import confirmed
from ..flows.daily_copies import AutomaticBackups
from ..keys.keymap import Commands
from ..page import Page
from ..welcome import WelcomePage

if TYPE_CHECKING:
    from ...core.backup.backups import Written
    from ...core.backup.restore import Unpacked
    from ..flows.waits import Tick

commands = Commands("Backups", "page")


async def _tell(page: Page, title: str, *texts: str) -> None:
    await confirmed(page, title, *texts, deed="close", key="enter")


@commands.add("backup", "", "Back up everything to one file")
async def back_up(page: Page) -> None:
    from ...core.backup.backups import backup_name, contents, default_folder, write_backup
    from ...core.backup.manifest import HOLDS, LEFT_OUT
    from ...core.base.files import path_of
    from ..dialogs.prompt import PathPrompt
    from ..flows.waits import stoppable, waited_for

    def file_of(typed: str) -> Path:
        file = path_of(typed) / backup_name() if path_of(typed).is_dir() else path_of(typed)
        if file.exists():
            raise Problem(f"{typed} is there already. Choose a new name.")
        if typed.endswith("/") and not path_of(typed).is_dir():
            raise Problem(f"There is no folder {typed}. Tab completes a path.")
        return file

    about = f"Canvases with their undo history, memory, the history index and settings. {HOLDS} {LEFT_OUT}"
    offered = Path("~", backup_name())
    with suppress(Problem):  # with the data folder full or read-only, the user names another disk
        offered = await asyncio.to_thread(default_folder, page.workbench.paths) / backup_name()
    if not (typed := await page.ask(PathPrompt("Back up to", str(offered), about, check=file_of))):
        return
    paths, file = page.workbench.paths, file_of(typed)

    def work(tick: "Tick") -> "Written":
        return write_backup(paths, file, tick)

    with suppress(Unwritable):
        await page.save()
    if written := await waited_for(page, "Backing up", stoppable(work)):
        page.say(f"Backed up to {file} ({written.size})")
        if written.notes:
            await _tell(
                page, "Backed up, in part", f"{file} holds {contents(written.canvases)}.", *written.notes
            )


@commands.add("backup_folder", "", "Choose a folder for automatic backups, or switch them off")
async def choose_backup_folder(page: Page) -> None:
    from ...core.base.files import path_of
    from ...importers.daily_copies import GENERATIONS, choose_folder
    from ..dialogs.prompt import PathPrompt
    from ..flows.waits import waited_for

    app = page.workbench
    present = (await asyncio.to_thread(load_settings, app.paths)).backups.folder
    about = (
        f"Each canvas that changes is copied there, as a file that imports again. Its last {GENERATIONS} "
        "days of changes are kept. Leave it empty for no automatic backups."
    )
    if (typed := await page.ask(PathPrompt("Folder for automatic backups", present, about))) is None:
        return
    await asyncio.to_thread(choose_folder, app.paths, path_of(typed) if typed else None)
    if not typed:
        page.say("Automatic backups are off. Their files stay where they are.")
        return
    files = await waited_for(page, "Backing up", app.place(AutomaticBackups).run(app.services))
    page.say("Automatic backups are on." + (f" Wrote {count(len(files), 'file')}." if files else ""))


@commands.add("restore", "", "Restore a backup of everything")
async def restore(page: Page) -> None:
    app = page.workbench
    # A restore replaces the store, and only the welcome page has nothing open that uses it.
    if not isinstance(page, WelcomePage) or app.busy:
        await _tell(
            page,
            "Restore a backup",
            "A restore replaces the canvases that are open here. Quit, then run:",
            "thoughtdag restore FILE",
            "It sets the present data aside first. A canvas's automatic backup needs only Import.",
        )
        return
    from ...core.backup.manifest import LEFT_OUT
    from ...core.backup.restore import has_data, unpack
    from ...core.base.files import path_of
    from ..dialogs.prompt import PathPrompt, require_file
    from ..flows.waits import stoppable, waited_for

    about = "The zip that a backup of everything made. It is checked before anything changes."
    if not (typed := await page.ask(PathPrompt("Restore from", about=about, check=require_file))):
        return
    file = path_of(typed)

    def work(tick: "Tick") -> "Unpacked":
        return unpack(app.paths, file, tick)

    if not (unpacked := await waited_for(page, "Checking the backup", stoppable(work))):
        return
    try:
        warning = "The backup replaces the memory and settings that are here. They are first set aside."
        if await asyncio.to_thread(has_data, app.paths) and not await confirmed(
            page, "Restore?", warning, deed="restore", key="enter"
        ):
            return
        async with app.place(AutomaticBackups).running:
            aside = await asyncio.to_thread(put_in_place, app.services, unpacked)
    finally:
        await asyncio.to_thread(unpacked.discard)
    await app.start_afresh()
    where = f" What was here is in {aside}." if aside else ""
    app.page.say(" ".join(["Restored.", *unpacked.notes, LEFT_OUT]) + where, "warning" if aside else "good")
