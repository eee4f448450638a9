"""These commands switch between canvases, and create, import, rename or delete one."""

import asyncio

from ...core.base.text import count
from ...core.store.records import CanvasEntry
from ...services import files
from ..canvas.page import CanvasPage
from ..dialogs.picker import Picker
from ..flows.waits import waited_for
from ..keys.keymap import Commands
from ..page import Page
from ..widgets.rows import Row

commands = Commands("Canvases", "page")


@commands.add("canvases", "C", "Switch to another canvas, or manage canvases")
async def switch(page: Page) -> None:
    app, palette = page.workbench, page.palette
    store = app.services.store
    current = page.state.workspace.id if isinstance(page, CanvasPage) else ""

    def listed(deleted: bool) -> list[Row[CanvasEntry | str]]:
        return [
            Row(
                [
                    ("● " if entry.id == current else "  ", palette.accent),
                    (entry.name, palette.dim if deleted else palette.text),
                ],
                entry,
                [(f"{count(store.size(entry.id)[0], 'node')} · {entry.updated[:10]}", palette.dim)],
            )
            for entry in sorted(store.canvases(deleted), key=lambda entry: entry.updated, reverse=True)
        ]

    rows, deleted = await asyncio.to_thread(lambda: (listed(False), listed(True)))
    actions = [
        "new_canvas",
        "import",
        "example",
        *(["rename_canvas", "export", "delete_canvas"] if current else []),
    ]
    rows.append(Row([("Manage", palette.heading)]))
    rows += [Row([(f"  {app.keymap[id].title}", palette.text)], id) for id in actions]
    rows += [Row([("Deleted; choosing one restores it", palette.heading)]), *deleted] if deleted else []
    chosen = await page.ask(Picker("Canvases", rows))
    if isinstance(chosen, str):
        await app.keymap[chosen].run(page)
    elif chosen and any(row.value == chosen for row in deleted):
        await app.open(await asyncio.to_thread(store.restore, chosen))
    elif chosen and chosen.id != current:
        await app.open(chosen)


@commands.add("new_canvas", "ctrl+n", "Start a new canvas")
async def new(page: Page) -> None:
    await page.workbench.open(await asyncio.to_thread(page.services.store.blank))


@commands.add("import", "", "Import a canvas file, a share link or a chat export")
async def import_file(page: Page) -> None:
    from ...core.base.files import path_of
    from ..dialogs.import_prompt import ImportPrompt

    app, prompt = page.workbench, ImportPrompt()
    if not (typed := await page.ask(prompt)):
        return
    if files.is_link(typed):
        reading = asyncio.to_thread(files.read_link, prompt.whole(typed))
    elif await asyncio.to_thread(files.is_chat_export, path := path_of(typed)):
        from .chat_import import import_export

        await import_export(page, path)
        return
    else:
        reading = asyncio.to_thread(files.read_canvas, path)
    if canvas := await waited_for(page, "Reading", reading):
        await app.open((await asyncio.to_thread(app.services.store.add, [canvas]))[0])


@commands.add("example", "", "Open the example canvas")
async def example(page: Page) -> None:
    from ...services.example import open_example

    await page.workbench.open(await asyncio.to_thread(open_example, page.services.store))


@commands.add("rename_canvas", "", "Rename this canvas", scope="canvas")
async def rename(page: CanvasPage) -> None:
    from ..dialogs.prompt import Prompt

    workspace = page.state.workspace
    if name := await page.ask(Prompt("Rename this canvas", workspace.name)):
        await asyncio.to_thread(workspace.store.rename, workspace.id, name)
        await asyncio.to_thread(workspace.refresh)
        page.redraw()


@commands.add("delete_canvas", "", "Delete this canvas", scope="canvas")
async def delete(page: CanvasPage) -> None:
    app, workspace = page.workbench, page.state.workspace
    await page.state.jobs.finish()
    await asyncio.to_thread(app.services.store.delete, workspace.id)
    await app.open_latest()
    app.page.say(f"Deleted “{workspace.name}”. {page.key('canvases')} can restore it.", "warning")
