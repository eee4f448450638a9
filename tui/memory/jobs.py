"""This runs the jobs that write dossiers, label turns and propose topics.

A model's work is priced first, runs behind the page, and can be stopped.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ...core.base.errors import Problem
from ...core.base.text import count
from ...core.jobs.job import Job
from ...core.memory.dossiers.writer import Mode, Written
from ...core.memory.topics import topics
from ...core.memory.topics.labeller import Step
from ...core.memory.topics.proposer import Proposer
from ...core.models.endpoint import Model
from ...services import topics as use_cases
from ..dialogs.pager import Pager
from ..dialogs.picker import Menu
from ..flows.approval import approved
from ..flows.waits import stoppable, waited_for
from ..widgets.blocks import BLANK, paragraph
from ..widgets.cells import checkbox
from ..widgets.rows import Row
from .contents import Spot
from .page import MemoryPage

_J = TypeVar("_J", bound=Job[Any])


async def _prepared(page: MemoryPage, make: Callable[[], _J]) -> _J | None:
    if page.jobs.busy:
        raise Problem(f"A model is at work here. Wait, or press {page.key('stop_memory_work')} to stop it.")

    async def prepare() -> _J:
        await page.refresher.idle.wait()
        return await stoppable(lambda tick: make())

    return await waited_for(page, "Reading the turns", prepare(), lambda: page.refresher.status(page.palette))


async def _chosen(
    page: MemoryPage,
    title: str,
    make: Callable[[Model | None, bool], _J],
    model: Model | None,
    about: str,
    modelless: bool = False,
) -> _J | None:
    """Return the model's job if the user agrees to its price, or one with no model if they prefer that."""
    everywhere = False
    while True:
        job = await _prepared(page, partial(make, model, everywhere))
        if job is None or not (job.plan.calls or job.plan.elsewhere):
            return job
        blocks = [
            paragraph((job.plan.summary, page.palette.text)),
            BLANK,
            paragraph((about, page.palette.muted)),
        ]
        offers = [("enter", "go ahead")] if job.plan.calls else []
        offers += [("e", "with no model")] if modelless else []
        offers += [("w", "every project")] if job.plan.elsewhere else []
        if (key := await page.ask(Pager(f"{title}?", blocks, offers, tall=False))) != "w":
            break
        everywhere = True
    if key == "e":
        return await _prepared(page, partial(make, None, False))
    return job if key and await approved(page, job) else None


async def write(page: MemoryPage, mode: Mode) -> None:
    app, topic = page.workbench, page.topic
    make = partial(use_cases.dossier_writer, page.services, topic, mode)
    about = "Secrets are masked. The dossier changes only when you accept a sentence in the review."
    model = use_cases.writing_model(page.services)
    if (writer := await _chosen(page, f"{mode.title()} {topic.name}", make, model, about, True)) is None:
        return

    async def show(written: Written) -> None:
        # The user may have moved on, to another topic or another page.
        if isinstance(here := app.page, MemoryPage):
            await here.reload()
            watching = here.place.spot == Spot("topic", topic.id) and not here.dialog
            if written.changes and watching:
                await here.go("cards", mode="review")
        app.page.say(
            f"{topic.name}: {written.message}", "warning" if writer.model and written.notices else "good"
        )

    if writer.plan.calls:
        page.jobs.start(writer, lambda ended: show(ended.result()))
        page.redraw()
    else:  # it is over in a moment, and the next key may be meant for the review
        await show(await writer.run())


async def label(page: MemoryPage) -> None:
    app, model = page.workbench, use_cases.writing_model(page.services)
    about = "The newest turns come first, and the next step carries on where this one ends."
    labeller = await _chosen(page, "Label turns", partial(use_cases.labeller, page.services), model, about)
    if labeller is None:
        return

    async def show(step: Step) -> None:
        if isinstance(here := app.page, MemoryPage):
            await here.reload()
        app.page.say(step.message, "warning" if step.notice else "good")

    if labeller.model:
        page.jobs.start(labeller, lambda ended: show(ended.result()))
        page.redraw()
    else:
        await page.reload()
        page.say("Every turn is labelled by its words. A connected model can refine that.")


async def propose(page: MemoryPage) -> None:
    app, palette, services = page.workbench, page.palette, page.services
    if (model := use_cases.writing_model(services)) is None:
        raise Problem("Each project is a topic already. Connect a model to have finer ones proposed.")
    widened = False

    def make(_: Model | None, everywhere: bool) -> Proposer:
        nonlocal widened
        widened = everywhere
        return use_cases.proposer(services, model, everywhere)

    about = "It reads a sample of your past questions. You choose which topics to keep."
    proposer = await _chosen(page, "Propose topics", make, model, about)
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
    projects = [] if widened else await asyncio.to_thread(use_cases.projects_for, services)
    added = [
        await asyncio.to_thread(topics.add_topic, app.paths, *proposals[place], projects)
        for place in sorted(kept)
    ]
    if added:
        await page.wrote(
            f"Added {count(len(added), 'topic')}",
            lambda: [topics.remove_topic(app.paths, each.id) for each in added],
        )
        await page.go("contents", Spot("topic", added[0].id))


async def settle(page: MemoryPage) -> None:
    about = "It proposes which line holds where two disagree. Nothing changes until you accept one."
    job = await _chosen(page, "Settle the profile", lambda *_: use_cases.settler(page.services), None, about)
    if job and (proposed := await waited_for(page, "Reading the profile", job.run())) is not None:
        await page.reload()
        page.say(f"The model proposes {count(len(proposed), 'change')}.")
