"""This searches from the Memory page, and cites the turn that the user chooses."""

import asyncio
from functools import partial

from ...core.base.errors import Problem
from ...core.history.hits import Hit
from ...core.memory.recall.related import cite
from ...core.memory.recall.search import Found
from ...services import recall
from ..dialogs.prompt import Prompt
from ..flows.sessions import hit_of
from ..flows.waits import stoppable, waited_for
from .contents import Spot
from .page import MemoryPage


async def search(page: MemoryPage) -> None:
    app, place = page.workbench, page.place
    about = "Dossiers, conversations and your agents' memory files, in every project."
    prompt = Prompt("Search memory", place.found.phrase if place.found else "", about)
    prompt.field.select_all()  # typing replaces the last one
    if not (phrase := await page.ask(prompt)):
        return

    async def run() -> Found:
        # A search of half an index would miss turns without saying so.
        await page.refresher.idle.wait()
        return await stoppable(lambda tick: recall.search(app.services, phrase))

    found = await waited_for(page, "Searching", run(), lambda: page.refresher.status(page.palette))
    if found and (found.dossiers or found.conversations):
        place.found, place.unfolded = found, set()
        await page.go("cards", Spot("found"))
        page.cards.jump(to_end=False)
        await page.sync()
    elif found:
        page.say(" ".join([found.summary, *found.notes]), "warning")


async def cite_chosen(page: MemoryPage) -> None:
    app, chosen, sources = page.workbench, page.chosen, page.cards.card.sources
    if not chosen or not sources:
        raise Problem(f"Go to a turn to cite it. {page.key('search_memory')} finds one.")
    hit = chosen if isinstance(chosen, Hit) else await hit_of(page, sources[-1])
    if (latest := await asyncio.to_thread(app.latest_place)) is None:
        raise Problem(f"There is no canvas to cite onto. Press {page.key('canvas_page')} and start one.")
    workspace, cursor = latest
    node = workspace.canvas.nodes.get(cursor)
    to = node if node and node.kind != "frame" else None
    saved = await asyncio.to_thread(workspace.commit, partial(cite, hit=hit, to=to.id if to else None))

    def undo() -> None:
        if not workspace.retract(saved.operation):
            raise Problem(f"{workspace.name} has changed since. Undo or delete the note there.")

    await page.wrote(f"Cited onto {workspace.name}" + (f", into “{to.title}”" if to else ""), undo)
