"""This asks for a file or an address, puts its content on the canvas as a material or an attachment, and
refreshes it later.
"""

import asyncio
from functools import partial

from ...core.base.errors import Problem
from ...core.base.files import path_of
from ...core.graph.model import Anchor
from ...core.jobs.job import Stopped
from ...core.materials import snapshots
from ...core.materials.documents import Document
from ...core.materials.extract import Extract
from ...core.materials.pages import is_past_the_end, join_pages, parse_range, split_pages
from ...importers.materials.locations import is_url, with_range
from ..dialogs.prompt import PathPrompt
from ..widgets.cells import short
from .answers import show
from .intake import Intake, begin, read_whole
from .page import CanvasPage
from .reader import documents
from .reader.reading import Reading
from .state import CanvasState

_ABOUT = "A PDF, text, Word or HTML file, an image, or an http(s) address. Add :2-5 for some pages or lines."


def _check(typed: str) -> None:
    try:
        location = with_range(typed)[0]
        found = is_url(location) or path_of(location).is_file()
    except (OSError, ValueError):
        found = False
    if not found:
        raise Problem(f"There is no file {typed}. Tab completes a path.")


async def ask_for_source(page: CanvasPage, title: str, typed: str = "") -> tuple[str, str] | None:
    chosen = await page.ask(PathPrompt(title, typed, _ABOUT, check=_check))
    return with_range(chosen) if chosen else None


def tell(page: CanvasPage, extract: Extract, done: str) -> None:
    page.say(" ".join([done, *extract.warnings]), "warning" if extract.warnings else "good", "undo")


async def bring_in(page: CanvasPage, location: str, selection: str) -> None:
    """Add a material. A PDF opens in the reader at its first page while the rest is still read."""
    state = page.state
    if state.intake:
        raise Problem(f"{state.intake.name} is still being read. {page.key('stop')} stops that.")
    if (intake := await begin(page, location, selection)) is None:
        return
    if intake.head is None or not intake.pages:
        extract = await intake.whole()
        saved = await page.commit(partial(snapshots.add_material, extract=extract), follow=True)
        if extract.kind != "image":
            await documents.open_document(page, Anchor(saved.subject))
        tell(page, extract, _done(state, saved.subject, bool(saved.label)))
        return
    first = split_pages(join_pages(intake.pages[:1]))
    reading = Reading(Document("", "", intake.head.name, first, intake.head.outline))
    reading.last_page = parse_range(intake.head.selection, intake.head.total)[-1]
    state.intake = intake
    intake.on_progress = partial(_add_pages, page, intake, reading)
    state.jobs.start(intake, partial(_finish, page, intake, reading))
    await documents.show(page, reading)


def _done(state: CanvasState, id: str, new: bool) -> str:
    node = state.workspace.canvas.node(id)
    price = short(state.gauge.price(node.tokens))
    return f"{node.title} is {'on the canvas' if new else 'there already'}: ≈{price} tokens if sent whole."


def _add_pages(page: CanvasPage, intake: Intake, reading: Reading) -> None:
    for each in split_pages(join_pages(intake.pages[len(reading.texts) :])):
        reading.add(each)
    if page.state.reading is reading and page.reader:
        page.reader.repaint()


async def _finish(page: CanvasPage, intake: Intake, reading: Reading, task: asyncio.Task[Extract]) -> None:
    app, state, cursor = page.workbench, page.state, ""
    try:
        if isinstance(task.exception(), Stopped):
            app.page.say(f"Stopped reading {intake.name}. The canvas is unchanged.", "warning")
            return
        extract = task.result()
        saved = await asyncio.to_thread(
            state.workspace.commit, partial(snapshots.add_material, extract=extract)
        )
        file = state.workspace.canvas.node(saved.subject).attachments[0]
        reading.document = reading.document._replace(
            node=saved.subject, attachment=file.id, version=file.text
        )
        cursor = saved.subject if state.reading is reading else ""
        if isinstance(app.page, CanvasPage):
            tell(app.page, extract, _done(state, saved.subject, bool(saved.label)))
    finally:
        state.intake = None
        if state.reading is reading and not reading.document.node:
            state.reading = None
        try:
            await show(app, state, cursor)
        finally:
            intake.ended.set()


async def attach(page: CanvasPage, id: str, location: str, selection: str) -> None:
    if extract := await read_whole(page, location, selection):
        saved = await page.commit(partial(snapshots.attach_to_turn, extract=extract, id=id))
        tell(page, extract, f"Done: {saved.label}." if saved.label else "It is attached already.")


async def refresh(page: CanvasPage, id: str, attachment: str, location: str, selection: str) -> None:
    before = page.state.canvas.stale
    try:
        extract = await read_whole(page, location, selection)
    except Problem as problem:
        if is_past_the_end(problem) and page.state.canvas.node(id).kind == "file":
            raise Problem(
                f"{problem} The snapshot is kept; {page.key('material_range')} chooses a range."
            ) from None
        raise
    if extract:
        edit = partial(snapshots.refresh, id=id, attachment=attachment, extract=extract)
        if not (await page.commit(edit)).label:
            page.say(f"{extract.name} has not changed.")
            return
        await page.check_files(now=True)
        stale = len(page.state.canvas.stale - before)
        replay = f" {stale:,} more stale; {page.key('replay')} replays." if stale else ""
        tell(page, extract, f"Refreshed {extract.name}.{replay}")
