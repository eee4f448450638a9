"""This moves between the Memory page's panes, into what the cursor is on and back out."""

from ...core.history.hits import Hit
from ...core.memory.profile.profile import Proposal
from ...core.memory.recall.search import Conversation
from ..dialogs.picker import choose
from ..flows.sessions import open_hit, open_ref
from ..flows.sources import manage
from ..keys.keymap import cycled
from ..widgets.rows import Row
from . import edits, settings, topics
from .contents import Spot
from .page import MemoryPage
from .sheets import Setting


async def enter(page: MemoryPage) -> None:
    chosen, project = page.chosen, page.project
    if page.place.pane == "contents":
        await page.go("cards", mode="review" if project and project.review and not project.built else None)
    elif page.place.spot.kind == "no topic":
        await topics.add(page)
    elif isinstance(chosen, Proposal):
        await edits.accept(page, chosen)
    elif isinstance(chosen, Setting):
        await settings.change(page, chosen.key)
    elif isinstance(chosen, Spot):
        await (sources(page) if chosen.kind == "sources" else page.go("cards", chosen))
    elif isinstance(chosen, Conversation):
        page.place.unfolded.add((chosen.runner, chosen.session))
        await page.sync()
    elif isinstance(chosen, Hit):
        await open_hit(page, chosen)
    elif refs := page.cards.card.sources:
        rows = [
            Row([(f"{ref.chip} · turn {ref.turn} of {ref.session}", page.palette.text)], ref) for ref in refs
        ]
        app, back = page.workbench, page.key("memory_page")
        if ref := await choose(page, "Open a source", rows):
            await open_ref(page, ref)
            if app.page is not page and not app.page.footer.message:
                app.page.say(f"This is its source. {back} goes back to Memory.")
    elif chosen:
        page.say(f"No turn stands behind this. {page.key('memory_edit')} edits it.")


async def back(page: MemoryPage) -> None:
    place = page.place
    if place.pane == "source":
        await page.go("cards")
    elif place.mode != "dossier" and page.project and page.project.built:
        await page.go(place.pane, mode="dossier")
    else:
        if place.pane == "contents" and place.spot.kind == "found":
            place.found = None
        await page.go("contents", mode="dossier")


async def pane(page: MemoryPage, step: int) -> None:
    await page.go(cycled(page.panes, page.place.pane, step))


async def turns(page: MemoryPage) -> None:
    await page.go("cards", mode="dossier" if page.place.mode == "turns" else "turns")


async def sources(page: MemoryPage) -> None:
    await manage(page, page.refresher)
