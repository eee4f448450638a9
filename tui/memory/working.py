"""What a model may do here: each job is priced first, runs behind the page, and can be stopped."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from ...core.base.errors import Problem
from ...core.base.text import count
from ...core.history.scope import sent_scope
from ...core.jobs.consultant import decision_model
from ...core.memory import jobs
from ...core.memory.dossiers.writer import Mode, Writer, writing_model
from ...core.memory.topics import topics
from ...core.memory.topics.labeller import Labeller
from ...core.memory.topics.labels import Progress
from ...core.memory.topics.proposer import Proposer
from ..background import stoppable, waited_for
from ..dialogs.pager import Pager
from ..dialogs.picker import Menu
from ..usage import within_budget
from ..widgets.blocks import BLANK, paragraph
from ..widgets.cells import Piece, checkbox, progress_bar
from ..widgets.rows import Row
from .page import MemoryPage
from .place import Job, Spot

_J = TypeVar("_J", bound=jobs.Job)
_TITLES = {"build": "Building", "update": "Updating", "rebuild": "Rebuilding"}


async def _prepared(page: MemoryPage, make: Callable[[], _J]) -> _J | None:
    if job := page.place.job:
        raise Problem(f"{job.title} is under way. Wait, or press {page.key('stop_memory_work')} to stop it.")

    async def prepare() -> _J:
        await page.refresher.idle.wait()
        return await stoppable(lambda tick: make())

    return await waited_for(page, "Reading the turns", prepare(), lambda: page.refresher.status(page.palette))


async def _approved(
    page: MemoryPage, title: str, make: Callable[..., _J], model: object, about: str
) -> _J | None:
    """The job with the model if the user agrees to its price, or by rule if they would rather."""
    project: str = sent_scope(None)
    while True:
        job = await _prepared(page, partial(make, model, project=project))
        if job is None or not (job.price.calls or job.price.elsewhere):
            return job
        blocks = [
            paragraph((job.price.line, page.palette.text)),
            BLANK,
            paragraph((about, page.palette.muted)),
        ]
        offers = [("enter", "go ahead")] if job.price.calls else []
        offers += [("e", "by rule, with no model")]
        offers += [("w", "every project")] if job.price.elsewhere else []
        if (key := await page.ask(Pager(f"{title}?", blocks, offers, tall=False))) != "w":
            break
        project = ""
    if key == "e":
        return await _prepared(page, partial(make, None))
    return job if key and await within_budget(page, job.price.tokens, job.model, job.price.calls) else None


def _start(page: MemoryPage, title: str, job: jobs.Job, work: Callable[[Progress], Awaitable[None]]) -> None:
    app, place, shown = page.workbench, page.place, list[Piece]()

    def progress(done: int, total: int) -> None:
        amount = (f" {done:,} of {count(total, 'turn')}", app.palette.muted)
        shown[:] = *progress_bar(done, total, app.palette), amount

    async def run() -> None:
        try:
            await work(progress)
        finally:
            place.job = None
            if app.is_running:
                app.page.redraw()

    place.job = Job(title, job.stop, shown)
    app.spawn(run())
    page.redraw()


async def stop(page: MemoryPage) -> None:
    if page.place.job:
        page.place.job.stop()


async def write(page: MemoryPage, mode: Mode) -> None:
    app, topic = page.workbench, page.topic
    make = partial(Writer, app.paths, app.store, app.connections, topic, mode)
    about = "Secrets are masked. The dossier changes only when you accept a sentence in the review."
    writer = await _approved(
        page, f"{mode.title()} {topic.name}", make, writing_model(app.connections), about
    )
    if writer is None:
        return

    async def work(progress: Progress) -> None:
        written = await writer.run(progress)
        # The user may have moved on, to another topic or another page.
        if isinstance(here := app.page, MemoryPage):
            await here.reload()
            watching = here.place.spot == Spot("topic", topic.id) and not here.dialog
            if written.changes and watching:
                await here.go("cards", mode="review")
        app.page.say(
            f"{topic.name}: {written.message}", "warning" if writer.model and written.notices else "good"
        )

    if writer.price.calls:
        _start(page, f"{_TITLES[mode]} {topic.name}", writer, work)
    else:  # over in a moment, and the next key may be meant for the review
        await work(lambda done, total: None)


async def label(page: MemoryPage) -> None:
    app = page.workbench
    make = partial(Labeller, app.paths, app.store, app.connections)
    about = "The newest turns come first, and the next step carries on where this one ends."
    labeller = await _approved(
        page, "Label turns", make, decision_model(app.connections, app.settings), about
    )
    if labeller is None:
        return

    async def work(progress: Progress) -> None:
        step = await labeller.run(progress)
        if isinstance(here := app.page, MemoryPage):
            await here.reload()
        app.page.say(step.message, "warning" if step.notice else "good")

    if labeller.model:
        _start(page, "Labelling", labeller, work)
    else:
        await page.reload()
        page.say("Every turn is labelled by rule. A decision model, in Settings, can refine that.")


async def propose(page: MemoryPage) -> None:
    app, palette = page.workbench, page.palette
    make = partial(Proposer, app.paths, app.store, app.connections)
    about = "It reads a sample of your past questions. You choose which topics to keep."
    proposer = await _approved(
        page, "Propose topics", make, decision_model(app.connections, app.settings), about
    )
    if proposer is None or (outcome := await waited_for(page, "Proposing topics", proposer.run())) is None:
        return
    proposals, notice = outcome
    if not proposals:
        raise Problem(
            f"{notice} No new subject comes up often enough. {page.key('add_topic')} adds a topic.".strip()
        )
    kept, at = set(range(len(proposals))), 0
    while True:
        rows = [
            Row(
                [
                    checkbox(place in kept, palette),
                    (f"{each.name}  ", palette.text),
                    (each.about, palette.muted),
                ],
                place,
            )
            for place, each in enumerate(proposals)
        ]
        menu = Menu("Proposed topics", rows, notice, at)
        menu.space, menu.enter = "check", "add the checked"
        if (chosen := await page.ask(menu)) is None:
            return
        if not menu.spaced:
            break
        kept, at = kept ^ {chosen}, chosen
    added = [
        await asyncio.to_thread(topics.add_topic, app.paths, *proposals[place]) for place in sorted(kept)
    ]
    if added:
        await page.wrote(
            f"Added {count(len(added), 'topic')}",
            lambda: [topics.remove_topic(app.paths, each.id) for each in added],
        )
        await page.go("contents", Spot("topic", added[0].id))
