"""This offers to write a document's digest, and to send the digest in the document's place."""

import asyncio
from functools import partial

from ...core.answers import digests
from ...core.graph.edits import Edit, quoted
from ...core.jobs.job import Stopped
from ...core.materials.documents import Document
from ...services.materials import digester
from ..dialogs.pager import Pager
from ..dialogs.picker import Menu
from ..flows.approval import approved
from ..flows.connect import ensure_model
from ..flows.waits import waited_for
from ..widgets.blocks import paragraph
from ..widgets.cells import difference, short
from ..widgets.rows import Row
from .answers import show, start_job
from .page import CanvasPage


async def offer(page: CanvasPage, id: str) -> None:
    """Offer the digest choices for a document. `id` names the document or one of its digests."""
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
    if state.jobs.of(digests.Digester):
        page.say(f"A digest is being written already. {page.key('stop')} stops it.", "warning")
        return
    if not await ensure_model(page):
        return
    preparing = digester(page.services, state.workspace, document)
    if (job := await waited_for(page, "Asking for the model's window", preparing)) is None:
        return
    blocks = [
        paragraph((job.plan.summary, page.palette.text)),
        paragraph((digests.instruction_for(document), page.palette.muted)),
    ]
    if not await page.ask(Pager(f"Digest {document.name}?", blocks, [("enter", "write it")], tall=False)):
        return
    if not await approved(page, job):
        return

    async def ended(task: asyncio.Task[str]) -> None:
        here = not task.exception() and state.cursor == document.node and not state.composing
        await show(app, state, task.result() if here else "")
        if isinstance(task.exception(), Stopped):
            app.page.say("Stopped. The parts that were finished are kept.", "warning")
        elif task.result():
            app.page.say(
                f"The digest is written. {app.keymap.key('digest')} sends it in the document's place."
            )

    start_job(page, job, ended)
    await page.sync()
