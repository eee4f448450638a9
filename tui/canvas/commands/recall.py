"""These commands review what memory brings to a question, and accept or undo what it learns from one."""

import asyncio
from functools import partial

from ....core.base.errors import Problem
from ....core.graph import edits
from ....core.graph.recall import Item, Recall
from ....core.store.settings import AMOUNTS
from ...dialogs.pager import Pager, confirmed
from ...dialogs.picker import Menu
from ...flows.waits import waited_for
from ...keys.keymap import Commands
from ...widgets.blocks import BLANK, paragraph, plain
from ...widgets.rows import Row
from ..page import CanvasPage
from ..recall_cards import Action, Card, cards, place_of

commands = Commands("Recall", "recall")


def _recall(page: CanvasPage) -> Recall:
    state = page.state
    return (state.recall or Recall()) if state.composing else edits.recall_of(state.canvas, state.node.id)


async def _send(page: CanvasPage, choices: dict[str, bool]) -> None:
    if page.state.composing:
        await page.draft_recall.choose(choices)
    else:
        await page.commit(partial(edits.choose_recalled, id=page.state.node.id, send=choices))


async def _read(page: CanvasPage, item: Item) -> None:
    from ...flows.sessions import open_ref

    offers = [("space", "strike" if item.state == "sent" else "bring")]
    if item.session:
        offers.append(("o", "open its turn"))
    key = await page.ask(Pager(item.title, plain(item.text, page.palette.text), offers))
    if key == "space":
        await _send(page, {item.id: item.state != "sent"})
    elif key:
        from ....core.memory.recall.shelf import ref_of

        await open_ref(page, ref_of(item))


async def _offer_embeddings(page: CanvasPage) -> None:
    from ....core.memory.recall import embedder
    from ....services.recall import download_embedder

    embedder.require_runtime()
    if not await confirmed(page, "Match by meaning too?", embedder.OFFER, deed="download"):
        return
    if await waited_for(page, "Downloading the embedding model", download_embedder(page.services)):
        page.draft_recall.start_embedding()
        page.say("Your history is being embedded in the background, newest first.")


async def _act(page: CanvasPage, card: Card, reading: bool) -> None:
    app, recalling, recall = page.workbench, page.draft_recall, _recall(page)
    if isinstance(card, Item):
        await (_read(page, card) if reading else _send(page, {card.id: card.state != "sent"}))
    elif card == "more":
        await _send(page, dict.fromkeys(recall.next_few, True))
    elif card == "how":
        lines = [paragraph((line, page.palette.text)) for line in recall.how]
        warning = [BLANK, paragraph((recall.warning, page.palette.warning))] if recall.warning else []
        await page.ask(Pager("How it was chosen", lines + warning, tall=False))
    elif card == "related":
        from ..related import show_related

        await show_related(page)
    elif card == "meaning":
        await _offer_embeddings(page)
    elif card == "switch":
        recalling.switched = not recalling.switched
    elif card == "widen":
        recalling.everywhere = not recalling.everywhere
    else:
        rows = [
            Row([(name, page.palette.text)], name, [(f"{size:,} tokens", page.palette.dim)])
            for name, size in AMOUNTS.items()
        ]
        here = list(AMOUNTS).index(app.settings.memory.amount)
        if amount := await page.ask(Menu("The most that recall may bring", rows, index=here)):
            await asyncio.to_thread(app.services.save_setting, "memory.amount", amount)
    await recalling.update()


async def _card(page: CanvasPage) -> Card:
    await page.caught_up()
    if (card := page.inspector.cards.value) is None:
        raise Problem(f"Nothing is recalled here. {page.key('ask')} asks a question.")
    return card


@commands.add("strike", "space", "Strike this item from the request, or bring it", "strike")
async def strike(page: CanvasPage) -> None:
    await _act(page, await _card(page), reading=False)


@commands.add("read_recalled", "enter", "Read this item word for word", "read")
async def read(page: CanvasPage) -> None:
    await _act(page, await _card(page), reading=True)


@commands.add(
    "review_recall",
    "ctrl+l",
    "Review what recall brings for this question",
    "recall",
    lambda page: page.state.recall and page.state.recall.items,
    scope="composer",
)
async def review(page: CanvasPage) -> None:
    from ....services.recall import has_embeddings

    app, recalling = page.workbench, page.draft_recall
    page.composer.read()
    await recalling.update()
    card: Card | None = None
    while app.page is page:
        actions: dict[Action, tuple[str, str]] = {
            "switch": ("Recall for this question", "on" if recalling.on else "off"),
            "widen": ("Look in", "this project" if not recalling.everywhere else "every project"),
            "amount": ("Amount…", app.settings.memory.amount),
            "related": ("Related conversations…", ""),
        }
        if not has_embeddings(page.services):
            actions["meaning"] = "Match by meaning too…", "off"
        rows = cards(_recall(page), page.state.gauge, page.palette, actions)
        recalling.note_seen()
        menu = Menu("Recall", rows, index=place_of(rows, card))
        menu.space, menu.enter = "strike or bring", "read"
        if (card := await page.ask(menu)) is None:
            return
        await _act(page, card, reading=not menu.spaced)


@commands.add("switch_recall", "ctrl+n", "Switch recall off or on, for this question", scope="composer")
async def switch(page: CanvasPage) -> None:
    await _act(page, "switch", reading=False)
    page.composer.repaint()


@commands.add(
    "learn",
    "ctrl+y",
    "Add to your profile what was proposed after the last answer",
    "add it",
    lambda page: page.state.proposed,
    scope="canvas",
)
async def learn(page: CanvasPage) -> None:
    from ....core.memory.profile import profile

    state, paths = page.state, page.workbench.paths
    if not state.proposed:
        raise Problem(f"Nothing was proposed just now. {page.key('memory_page')} shows what waits.")
    entries = [await asyncio.to_thread(profile.accept, paths, each) for each in state.proposed]
    state.proposed = []
    state.learned += [(each.message, partial(profile.undo, paths, each.id)) for each in entries if each]
    page.say(
        " ".join(each.message for each in entries if each) or "The profile says that already.", then="unlearn"
    )


@commands.add("unlearn", "Z", "Take back what memory last learned from an answer", scope="canvas")
async def unlearn(page: CanvasPage) -> None:
    if not page.state.learned:
        raise Problem("Memory has learned nothing on this canvas since it was opened.")
    message, undo = page.state.learned[-1]
    await asyncio.to_thread(undo)
    page.state.learned.pop()
    page.say(f"Taken back: {message}")
