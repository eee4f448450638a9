"""Running answers in the background, and saying how they ended."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from ...core.base.text import count
from ...core.graph.edits import quoted
from ...core.jobs.gauge import is_mostly_a_document
from ..widgets.footer import Tone
from .page import CanvasPage
from .state import CanvasState

if TYPE_CHECKING:
    from ...core.answers.generation import Generation, Outcome
    from ...core.answers.replay import Replay
    from ..app import Workbench


async def show(app: Workbench, state: CanvasState, cursor: str = "") -> None:
    """The user may have gone to another canvas meanwhile."""
    if isinstance(page := app.page, CanvasPage) and page.state is state:
        await page.sync(cursor)


async def _run(state: CanvasState, generation: Generation) -> Outcome:
    try:
        return await generation.run()
    finally:
        if state.jobs.generations.get(generation.node) is generation:
            del state.jobs.generations[generation.node]


async def answer_in_view(app: Workbench, state: CanvasState, generation: Generation) -> Outcome:
    """One answer of a longer job."""
    state.jobs.generations[generation.node] = generation
    await show(app, state)
    return await _run(state, generation)


async def start(page: CanvasPage, generation: Generation) -> None:
    app, state = page.workbench, page.state
    start = generation.start

    async def answer() -> None:
        with state.jobs.counted():
            outcome = await _run(state, generation)
            # Going back to where the question was asked lets one key ask it there again.
            parents = (
                (start.draft.parents or start.draft.sources) if start.draft and outcome.withdrawn else ()
            )
            await show(app, state, parents[-1] if parents and state.cursor == generation.node else "")
        foldable = outcome.too_long and not is_mostly_a_document(start.request)
        offer = f" {app.keymap.key('condense')} condenses." * foldable
        if outcome.unsaved:
            app.failures.report(outcome.unsaved)
            kept = f"The answer stays here until it can be saved; {app.keymap.key('copy')} copies it."
            app.page.say(f"{outcome.unsaved} {kept}", "error")
            return
        if outcome.withdrawn and start.draft:
            keys = [app.keymap.key("ask"), *[app.keymap.key("next_unsent")] * bool(state.draft.question)]
            kept = f"Your question is kept: press {', then '.join(keys)}, to have it back."
            app.page.say(f"{outcome.notice}{offer} {kept}", "error")
        elif outcome.status in ("failed", "interrupted"):
            app.page.say(f"{quoted(start.node)}: {outcome.notice}{offer}", "error")
        elif outcome.answered:
            warnings = (outcome.notice, await _citation_warning(state, generation))
            if warning := " ".join(filter(None, warnings)):
                app.page.say(f"{quoted(start.node)}: {warning}", "warning")
        if outcome.answered and start.draft and not start.draft.pasted and app.settings.memory.update:
            await _learn(page, generation.node, bool(outcome.notice))

    state.jobs.generations[generation.node] = generation
    if not page.wide:
        state.inspecting, state.tab = True, "turn"
    try:
        await page.sync(generation.node)
    finally:
        app.spawn(answer())


async def _citation_warning(state: CanvasState, generation: Generation) -> str:
    canvas = state.workspace.canvas
    if "p." not in generation.text.lower() or generation.node not in canvas.nodes:
        return ""
    from ...core.materials.citations import unsent_pages, unsent_warning

    pages = await asyncio.to_thread(unsent_pages, canvas, generation.node)
    return unsent_warning(pages) if pages else ""


async def _learn(page: CanvasPage, id: str, warned: bool) -> None:
    from ...core.memory.recall.recaller import Recaller, learn_from

    app, state = page.workbench, page.state
    recaller = Recaller(app.paths, app.store, app.connections, app.settings, state.workspace)
    if found := await learn_from(recaller, id):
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
    """`command` is the one that carries on after a stop."""
    app, state = page.workbench, page.state

    async def run() -> None:
        with state.jobs.counted():
            try:
                outcome = await replay.run(partial(answer_in_view, app, state))
            finally:
                state.jobs.replay = None
            await show(app, state)
        done = f"Replayed {len(replay.replayed)} of {count(len(replay.plan.prices), 'turn')}."
        if outcome.answered:
            app.page.say(*success or (done, "good"))
        else:
            tone: Tone = "warning" if outcome.status == "stopped" else "error"
            app.page.say(f"{done} {outcome.notice} {app.keymap.key(command)} carries on.", tone)

    state.jobs.replay = replay
    app.spawn(run())
