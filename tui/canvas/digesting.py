"""Writing a document's digest, and sending it in the document's place."""

import asyncio
from functools import partial

from ...core.answers import digests
from ...core.base.text import count
from ...core.graph.edits import Edit, quoted
from ...core.jobs.consultant import Consultant
from ...core.materials.documents import Document
from ..background import waited_for
from ..connect import ensure_model
from ..dialogs.pager import Pager
from ..dialogs.picker import Menu
from ..usage import within_budget
from ..widgets.blocks import paragraph
from ..widgets.cells import difference, short
from ..widgets.rows import Row
from .page import CanvasPage
from .streaming import show


async def offer(page: CanvasPage, id: str) -> None:
    """For a document, or for one of its digests."""
    state, palette = page.state, page.palette
    canvas, node = state.canvas, state.canvas.node(id)
    whole = digests.source_of(canvas, node) if node.anchor and node.anchor.digested else node
    document = await asyncio.to_thread(digests.digestible, canvas, whole.id)
    price = [(f"≈{short(state.gauge.price(whole.tokens))} tokens", palette.muted)]
    rows: list[Row[Edit | str]] = [
        Row([("Have the model write a digest", palette.text)], "model", price, "m"),
        Row(
            [("Extract opening sentences, by rule", palette.text)],
            "extract",
            [("no model", palette.dim)],
            "e",
        ),
    ]
    for each in await asyncio.to_thread(digests.digests_of, canvas, whole.id):
        if node in (whole, each):
            saving = difference(state.gauge.price(each.tokens - whole.tokens), palette)
            text = f"Send in its place: {each.title}"
            rows.insert(0, Row([(text, palette.text)], partial(digests.stand_in, id=each.id), saving))
    about = "A digest is a note. Wired in, it is sent without the document."
    chosen = await page.ask(Menu(f"A digest of {quoted(whole)}", rows, about))
    if chosen == "extract":
        version = await asyncio.to_thread(digests.extract, document)
        state.close_reader()
        await page.commit(partial(digests.add_digest, document=document, version=version), follow=True)
    elif isinstance(chosen, str):
        await _write(page, document)
    elif chosen:
        await page.commit(chosen)


async def _write(page: CanvasPage, document: Document) -> None:
    app, state = page.workbench, page.state
    if state.jobs.digest:
        page.say(f"A digest is being written already. {page.key('stop')} stops it.", "warning")
        return
    if not await ensure_model(page):
        return
    model = app.connections.resolve("")
    consultant = Consultant(app.store, app.connections, model, "digest", state.workspace.id)
    if (gauge := await waited_for(page, "Asking for the model's window", consultant.gauge())) is None:
        return
    requests = await asyncio.to_thread(digests.requests_for, document, gauge)
    tokens = gauge.price(await asyncio.to_thread(digests.size_of, requests))
    text = f"This sends all of it to {model.name}: ≈{tokens:,} tokens, in {count(len(requests), 'call')}."
    blocks = [
        paragraph((text, page.palette.text)),
        paragraph((digests.instruction_for(document), page.palette.muted)),
    ]
    if not await page.ask(Pager(f"Digest {document.name}?", blocks, [("enter", "write it")], tall=False)):
        return
    if not await within_budget(page, tokens, model, len(requests)):
        return
    task = asyncio.create_task(digests.write(state.workspace, consultant, document, requests))
    state.jobs.digest = task, lambda: f"digesting {max(1, consultant.calls)} of {len(requests)}"

    async def watch() -> None:
        with state.jobs.counted():
            await asyncio.wait([task])
            state.jobs.digest = None
            here = not task.cancelled() and not task.exception() and state.cursor == document.node
            await show(app, state, task.result() if here and not state.composing else "")
        if task.cancelled():
            app.page.say("Stopped. The parts that were finished are kept.", "warning")
        elif task.result():
            app.page.say(
                f"The digest is written. {app.keymap.key('digest')} sends it in the document's place."
            )

    app.spawn(watch())
    await page.sync()
