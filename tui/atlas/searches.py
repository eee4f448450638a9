"""This runs `why` and `find` from the Atlas, and links a project that `why` finds to have moved."""

import asyncio
from typing import Literal

from ...core.base.errors import Problem
from ...core.base.text import excerpt
from ...core.history.hits import Hits, SeveralFiles
from ...services import history
from ..dialogs.picker import Menu, Picker
from ..dialogs.prompt import PathPrompt, Prompt
from ..flows.waits import stoppable, waited_for
from ..widgets.cells import from_home
from ..widgets.rows import Row
from .hits import Search
from .page import AtlasPage


async def ask(page: AtlasPage, kind: Literal["why", "find"], title: str, about: str) -> None:

    prompt = (PathPrompt if kind == "why" else Prompt)(title, page.place.asked[kind], about)
    prompt.field.select_all()  # typing replaces the last one
    if text := await page.ask(prompt):
        page.place.asked[kind] = text
        await look_for(page, Search(kind, text, kind == "find" and page.place.filter.subthreads))


async def look_for(page: AtlasPage, search: Search, at: int = 0) -> None:

    async def run() -> Hits:
        await page.refresher.wait_if_short()
        notes = [] if page.refresher.idle.is_set() else [history.PARTIAL]
        found = await stoppable(lambda tick: search.run(page.services))
        found.notes += notes
        return found

    try:
        found = await waited_for(page, "Searching", run(), lambda: page.refresher.status(page.palette))
    except SeveralFiles as several:
        rows = [Row([(from_home(each), page.palette.text)], each) for each in several.targets]
        if target := await page.ask(Picker(f"Which “{excerpt(search.text, 40)}”?", rows)):
            await look_for(page, search._replace(text=target))
        return
    if found is None:
        return
    found.hits = found.hits or found.nearest
    moves = found.moves
    page.place.moves = (search, moves) if moves else None
    notes = found.notes + [move.evidence for move in moves]
    if moves:
        notes.append(f"If it was this project, {page.key('link_project')} links it.")
    if found.hits:
        page.show_hits(search, found, at)
        if notes:
            page.say(" ".join(notes), "warning")
    elif found.counts and not search.wider:  # the file was read but never changed
        await look_for(page, search._replace(wider=True))
    else:
        verb = "holds" if search.kind == "find" else "changed, discussed or read"
        page.say(" ".join([f"No turn {verb} “{excerpt(found.subject, 200)}”.", *notes]), "warning")


async def link_moved(page: AtlasPage) -> None:
    if page.place.moves is None:
        raise Problem(f"No project is known to have moved. {page.key('why')} on one of its files finds out.")
    search, moves = page.place.moves
    rows = [Row([(from_home(move.old), page.palette.text)], move) for move in moves]
    about = f"Its history joins {from_home(moves[0].new)}. `thoughtdag link --remove` parts them again."
    if move := await page.ask(Menu("Where was this project?", rows, about)):
        await asyncio.to_thread(history.link, page.services, move.old, move.new)
        page.say(f"Linked {from_home(move.old)}.")
        await look_for(page, search)
