"""These commands read the thread, bring back earlier questions and leave things out, all while typing."""

import asyncio
from collections.abc import Iterator

from msgspec.structs import replace

from ....core.base.errors import Problem
from ....core.graph.canvas import Canvas
from ....core.materials.drafts import Mention
from ...dialogs.checkboxes import Checkboxes
from ...keys.keymap import Commands
from ...widgets.cells import short
from ...widgets.rows import Row
from ..labels import label
from ..page import CanvasPage

commands = Commands("In the composer", "composer")


@commands.add("thread_up", "pageup", "Scroll the thread up", "scroll", lambda page: page.state.cursor)
async def thread_up(page: CanvasPage) -> None:
    page.inspector.view.page(-1)


@commands.add("thread_down", "pagedown", "Scroll the thread down")
async def thread_down(page: CanvasPage) -> None:
    page.inspector.view.page(1)


def _earlier(canvas: Canvas) -> Iterator[tuple[str, tuple[Mention, ...]]]:
    """Yields what was asked and run, newest first, with the files that each question named."""
    for node in sorted(canvas.nodes.values(), key=lambda node: -node.order):
        if node.in_place and node.title.startswith("$ "):
            yield "!" + canvas.blobs[node.attachments[0].text].partition("\n")[0][2:], ()
        elif node.kind == "turn" and node.question and not node.condensed_from:
            files = [canvas.nodes[id] for id in canvas.parents[node.id] if canvas.nodes[id].kind == "file"]
            # A question must not become a command by being brought back.
            text = f" {node.question}" if node.question.startswith("!") else node.question
            yield text, tuple(Mention(f"@{each.title.partition(' · ')[0]}", each.id) for each in files)


@commands.add("earlier_question", "up", "Bring back an earlier question or command")
async def earlier_question(page: CanvasPage, step: int = 1) -> None:
    state, field = page.state, page.composer.field
    assert field
    if field.on_first_row if step > 0 else field.on_last_row:
        history: dict[str, tuple[Mention, ...]] = {"": ()}
        for text, mentions in _earlier(state.canvas):
            history.setdefault(text, mentions)
        # Text that was typed or changed is never replaced.
        texts = list(history)
        if field.value in history and 0 <= (place := texts.index(field.value) + step) < len(texts):
            text = texts[place]
            page.composer.renew(
                replace(state.draft, question=text, mentions=history[text], pasted=bool(text))
            )
            await page.sync()
            return
    field.action_cursor_up() if step > 0 else field.action_cursor_down()


@commands.add("later_question", "down", "Go to the next of the earlier questions")
async def later_question(page: CanvasPage) -> None:
    await earlier_question(page, -1)


@commands.add("leave_out", "f3", "Choose what is left out, from this question on")
async def leave_out(page: CanvasPage) -> None:
    state, palette = page.state, page.palette
    request = await asyncio.to_thread(replace(state.next_question, without=()).preview, state.canvas)
    nodes = [state.canvas.nodes[id] for id in reversed(request.nodes) if id != request.target]
    if not nodes:
        raise Problem("Nothing is wired into this question, so there is nothing to leave out.")
    prices = {node.id: state.gauge.price(node.tokens) for node in nodes}
    rows = [Row(label(node, palette), node.id, [(short(prices[node.id]), palette.muted)]) for node in nodes]

    def about(sent: set[str]) -> str:
        saved = sum(price for id, price in prices.items() if id not in sent)
        return f"This leaves out ≈{saved:,} tokens. Earlier turns keep their requests."

    checked = prices.keys() - set(state.draft.without)
    dialog = Checkboxes("Sent from this question on", rows, checked, about, [("enter", "done")])
    if await page.ask(dialog):
        state.draft = replace(state.draft, without=tuple(id for id in prices if id not in dialog.checked))
        state.previewed = None
        await page.sync()
