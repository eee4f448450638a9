"""This runs answers and replays in the background, and tells the user how they ended."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from ...core.answers.answer import Answer, Answering
from ...core.answers.calls import Choice, Permission
from ...core.answers.generation import Generation, Outcome
from ...core.base.errors import Problem
from ...core.base.text import count
from ...core.graph.edits import quoted
from ...core.jobs.gauge import is_mostly_a_document
from ...core.jobs.job import Job
from ...core.materials.drafts import Draft, drop_unsent
from ...services.answers import citation_warning
from ..page import Page
from ..widgets.footer import Tone
from ..workbench import Workbench
from .page import CanvasPage
from .state import CanvasState

if TYPE_CHECKING:
    from ...core.answers.replay import Replay

_T = TypeVar("_T")


async def show(app: Workbench[Page], state: CanvasState, cursor: str = "") -> None:
    """Show the canvas again, unless the user has gone to another one meanwhile."""
    if isinstance(page := app.page, CanvasPage) and page.state is state:
        await page.sync(cursor)


def start_job(page: CanvasPage, job: Job[_T], ended: Callable[[asyncio.Task[_T]], Awaitable[object]]) -> None:
    """Start a job, and show the canvas again at each of its steps."""
    app, state = page.workbench, page.state
    job.on_progress = lambda: app.spawn(show(app, state))

    async def consent(permission: Permission) -> Choice:
        app.page.say(f"{permission.title} {app.keymap.key('decide')} shows it, and asks you.", "warning")
        return await state.jobs.consent(permission, job.on_progress)

    if isinstance(job, Answering):
        job.consent = consent
    state.jobs.start(job, ended)


async def start(page: CanvasPage, job: Answer) -> None:
    """Save the turn, put the cursor on it, and stream the answer behind the page."""
    app, state = page.workbench, page.state
    generation = await job.begin()
    draft = generation.start.draft

    async def ended(task: asyncio.Task[Outcome]) -> None:
        outcome = task.result()
        # Going back to where the question was asked lets one key ask it there again.
        parents = (draft.parents or draft.sources) if draft and outcome.withdrawn else ()
        restored = bool(draft and outcome.withdrawn) and await _take_back(page, generation)
        await show(app, state, parents[-1] if parents and state.cursor == generation.node else "")
        await _tell(page, generation, outcome, restored)
        if outcome.answered and draft and not draft.pasted and app.settings.memory.update:
            app.spawn(_learn(page, generation.node, bool(outcome.notice)))
        await follow(page, generation.node, outcome)

    if draft and state.reading:
        page.composer.close()
    elif draft:
        page.composer.renew(Draft("", (generation.node,)))
    if draft or not page.shares_width:
        state.tab = "turn"
    if not page.shares_width and not state.composing:
        state.inspecting = True
    try:
        await page.sync(generation.node)
    finally:
        start_job(page, job, ended)


async def follow(page: CanvasPage, id: str, outcome: Outcome) -> None:
    """Start the reviewers that follow a turn's branch, now that its answer has ended."""
    state = page.state
    # A reviewer that was writing when a later answer came reads that one now, unless it was stopped.
    waiting = state.unreviewed.pop(id, "")
    if outcome.answered and any(wire.watch for wire in state.workspace.canvas.references):
        from ...core.graph.reviewers import due

        answered = waiting or id
        for reviewer in await asyncio.to_thread(due, state.workspace.canvas, answered):
            if not waiting or reviewer == id:
                await _start_round(page, reviewer, answered)


async def _start_round(page: CanvasPage, id: str, answered: str) -> None:
    from ...core.graph.reviewers import following, name_of
    from ...services.reviews import next_round

    app, state = page.workbench, page.state
    node = state.workspace.canvas.node(id)
    if node.running:
        state.unreviewed[id] = answered
        return
    try:
        job = await next_round(app.services, state.workspace, id, answered)
        await job.begin()
    except Problem as problem:
        app.page.say(f"{name_of(node)} did not review this answer. {problem}", "warning")
        return

    async def ended(task: asyncio.Task[Outcome]) -> None:
        outcome, canvas = task.result(), state.workspace.canvas
        await show(app, state)
        if outcome.status != "stopped" and (trouble := outcome.unsaved or outcome.notice):
            app.page.say(f"{name_of(node)}: {trouble}", "warning")
        elif node.reviewer and node.reviewer.used + 1 >= node.reviewer.limit and id not in following(canvas):
            more = app.keymap.key("pause_reviewers")
            app.page.say(
                f"{name_of(node)} has had its last round, and is paused. {more} adds more.", "warning"
            )
        await follow(page, id, outcome)

    start_job(page, job, ended)


async def _take_back(page: CanvasPage, generation: Generation) -> bool:
    """A question that never arrived returns to the composer, unless the next one is being typed there."""
    state, draft = page.state, generation.start.draft
    assert draft
    if page.retired or generation.node not in state.draft.parents:
        return False
    page.composer.read()
    if state.draft.question or not state.composing:
        state.draft = replace(state.draft, parents=draft.parents)
        return False
    page.composer.renew(replace(draft, recall=None, changed=()))
    await asyncio.to_thread(state.save)
    await asyncio.to_thread(drop_unsent, state.workspace, draft.question)
    return True


async def _tell(page: CanvasPage, generation: Generation, outcome: Outcome, restored: bool) -> None:
    app, state = page.workbench, page.state
    start, key, notice = generation.start, app.page.key, outcome.notice
    if outcome.too_long and not is_mostly_a_document(start.request):
        notice += f" {key('condense_draft' if state.composing else 'condense')} condenses."
    if outcome.unsaved:
        app.failures.report(outcome.unsaved)
        kept = f"The answer stays here until it can be saved; {key('copy')} copies it."
        app.page.say(f"{outcome.unsaved} {kept}", "error")
    elif restored:
        app.page.say(f"{notice} Your question is back in the composer.", "error")
    elif outcome.withdrawn and start.draft:
        keys = f"{key('ask')}, then {key('next_unsent')}" if state.draft.question else key("ask")
        keys = key("next_unsent") if state.composing else keys
        app.page.say(f"{notice} Your question is kept: press {keys}, to have it back.", "error")
    elif outcome.status in ("failed", "interrupted"):
        app.page.say(f"{quoted(start.node)}: {notice}", "error")
    elif outcome.answered:
        _, unsent = await asyncio.to_thread(citation_warning, state.workspace, generation.node)
        if warning := f"{notice} {unsent}".strip():
            app.page.say(f"{quoted(start.node)}: {warning}", "warning")


async def _learn(page: CanvasPage, id: str, warned: bool) -> None:
    from ...services.recall import learn

    app, state = page.workbench, page.state
    if found := await learn(app.services, state.workspace, id):
        state.learned += [(each.message, each.undo) for each in found if each.undo]
        state.proposed = [each.proposal for each in found if each.proposal]
        command = "learn" if state.proposed else "unlearn" if any(each.undo for each in found) else ""
        tone: Tone = "good" if all(each.undo or each.proposal for each in found) else "warning"
        message = " ".join(each.message for each in found)
        # A warning about the answer itself matters more, and the proposals wait on the Memory page.
        if not (warned and state.proposed):
            app.page.say(message, tone, command if isinstance(app.page, CanvasPage) else "")


def start_replay(
    page: CanvasPage, replay: Replay, success: tuple[str, Tone] | None = None, command: str = "replay"
) -> None:
    """Run a replay behind the page. `command` names the command that resumes it after a stop."""
    app, state = page.workbench, page.state

    async def ended(task: asyncio.Task[Outcome]) -> None:
        await show(app, state)
        outcome = task.result()
        done = f"Replayed {len(replay.replayed)} of {count(replay.total, 'turn')}."
        if outcome.answered:
            app.page.say(*success or (done, "good"))
        else:
            tone: Tone = "warning" if outcome.status == "stopped" else "error"
            app.page.say(f"{done} {outcome.notice} {app.keymap.key(command)} carries on.", tone)

    start_job(page, replay, ended)
