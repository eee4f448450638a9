"""These flows choose who answers a fan-out, and then keep, merge or rule out the answers."""

import asyncio
from functools import partial

from rich.style import Style

from ....core.answers.fanout import Fanout, Voice, keep_one, siblings, voices
from ....core.answers.generation import Outcome
from ....core.answers.roles import Role, library
from ....core.base.errors import Problem
from ....core.base.text import count, one_line
from ....core.graph import edits, lessons
from ....core.graph.canvas import Canvas
from ....core.materials.drafts import Draft
from ....services import fanouts
from ...dialogs.checkboxes import Checkboxes
from ...dialogs.pager import Pager
from ...dialogs.prompt import Prompt
from ...flows.approval import approved
from ...flows.connect import ensure_model, pick_other_model
from ...widgets.blocks import BLANK, Block, paragraph
from ...widgets.rows import Row
from ..answers import show, start, start_job
from ..commands.questions import clear_sent, compose, require_ready, typed_draft
from ..commands.versions import regeneration
from ..labels import gist
from ..page import CanvasPage
from ..receipt_text import request_blocks, request_size
from .columns import Columns

MOST_COMPARED = 24
_NOBODY = "Nobody is checked. Space checks a role or a model."


class Panel:
    """Who was last chosen to answer, which the next fan-out offers again."""

    def __init__(self) -> None:
        self.checked: set[str] = set()
        self.models: dict[str, None] = {}  # in the order that they were added

    def voices(self, checked: set[str], roles: list[Role]) -> list[Voice]:
        speakers = [role for role in roles if f"role {role.name}" in checked]
        models = [spec for spec in self.models if f"model {spec}" in checked]
        if not (speakers or models):
            raise Problem(_NOBODY)
        return voices(speakers, models)


async def ask_several(page: CanvasPage) -> None:
    state = page.state
    require_ready(page, typed_draft(page))
    if not await ensure_model(page):
        return
    await page.draft_recall.update()
    await asyncio.to_thread(state.look_for_changes)
    # What is priced from here on is sent, whatever is found or changes meanwhile.
    job = await _choose(page, typed_draft(page), state.canvas)
    if job is None or not await approved(page, job):
        return
    app, ids = page.workbench, await asyncio.to_thread(job.save_turns)

    async def ended(task: asyncio.Task[Outcome]) -> None:
        await show(app, state)
        task.result()
        failed = [each for each in job.outcomes.values() if each.status in ("failed", "interrupted")]
        if unsaved := next((each.unsaved for each in job.outcomes.values() if each.unsaved), None):
            app.page.say(f"{unsaved} The answers stay here until they can be saved.", "error")
        elif failed:
            app.page.say(f"{len(failed)} of {count(len(ids), 'answer')} failed. {failed[0].notice}", "error")

    start_job(page, job, ended)
    page.composer.close()
    await page.sync(ids[0])
    await clear_sent(page)
    await _compare(page, ids)


async def _choose(page: CanvasPage, draft: Draft, canvas: Canvas) -> Fanout | None:
    services, workspace, panel = page.services, page.state.workspace, page.workbench.place(Panel)
    roles = list((await asyncio.to_thread(library, services.paths)).values())
    endpoints = services.connections.endpoints
    specs = (services.connections.resolve().spec, *panel.models)
    panel.models = {spec: None for spec in specs if spec.partition("/")[0] in endpoints}
    while True:
        dialog = await _checklist(page, panel, roles, draft, canvas)
        key = await page.ask(dialog)
        panel.checked = dialog.checked
        if key is None:
            return None
        if key == "m":
            if spec := await pick_other_model(page, "Add a model"):
                panel.models[spec] = None
                panel.checked.add(f"model {spec}")
            continue
        try:
            chosen = panel.voices(panel.checked, roles)
        except Problem as problem:
            page.say(str(problem), "warning")
            continue
        page.footer.clear()
        job = await asyncio.to_thread(fanouts.fanout, services, workspace, draft, chosen, canvas)
        if key == "enter":
            return job
        blocks = await asyncio.to_thread(_requests, page, job)
        if await page.ask(Pager(job.plan.summary, blocks, [("enter", "send")])):
            return job


async def _checklist(
    page: CanvasPage, panel: Panel, roles: list[Role], draft: Draft, canvas: Canvas
) -> Checkboxes:
    palette, models = page.palette, list(panel.models)
    price = await asyncio.to_thread(
        fanouts.pricer, page.services, page.state.workspace, draft, canvas, roles, models
    )
    rows = [
        Row(
            [(f"{role.name:14} ", palette.text), (one_line(role.prompt, 200), palette.dim)],
            f"role {role.name}",
        )
        for role in roles
    ]
    rows += [
        Row([(f"{'model':14} ", palette.muted), (spec, palette.text)], f"model {spec}") for spec in models
    ]
    memory = f" Memory brings {draft.recall.summary}." if draft.recall and draft.recall.sent else ""
    tools = " Each round of tool calls adds to that." if draft.tools and draft.tools.tools else ""

    def about(checked: set[str]) -> str:
        try:
            chosen = panel.voices(checked, roles)
        except Problem as problem:
            return str(problem)
        total = f"≈{sum(map(price, chosen)):,} tokens in all"
        return f"{count(len(chosen), 'answer')}, none seeing another: {total}.{memory}{tools}"

    offers = [("enter", "ask"), ("m", "add a model"), ("p", "preview")]
    return Checkboxes(f"Who answers “{one_line(draft.question, 50)}”?", rows, panel.checked, about, offers)


def _requests(page: CanvasPage, job: Fanout) -> list[Block]:
    blocks: list[Block] = []
    for voice, request, gauge in zip(job.voices, job.requests, job.gauges, strict=True):
        title = f"{voice.name} is sent {request_size(request, gauge)}"
        blocks += [paragraph((title, page.palette.heading + Style(underline=True))), BLANK]
        blocks += request_blocks(request, gauge, page.palette)
    return blocks


async def compare_here(page: CanvasPage) -> None:
    state = page.state
    ids = [id for id in state.selected if state.canvas.nodes[id].kind == "turn"]
    if len(ids) < 2:
        ids = [node.id for node in siblings(state.canvas, state.node.id)]
    if not ids:
        raise Problem(
            f"This is no fan-out. Select turns with {page.key('select')} to compare them, or type a question "
            f"and press {page.workbench.keymap.key('fan_out')} to ask several roles or models."
        )
    if len(ids) > MOST_COMPARED:
        raise Problem(f"At most {MOST_COMPARED} turns go side by side. Select fewer.")
    await _compare(page, ids)


async def _compare(page: CanvasPage, ids: list[str]) -> None:
    state, checked = page.state, set[str]()
    while ids := [id for id in ids if id in state.canvas.nodes]:
        columns = Columns(state, ids, checked)
        # Textual would draw the panes again under each frame of the dialog that covers them.
        panes = page.query_one("#panes")
        panes.visible = False
        try:
            key = await page.ask(columns)
        finally:
            panes.visible = True
        await page.sync(id := columns.current)
        try:
            if key is None or await _act(page, key, id, [each for each in ids if each in checked], ids):
                return
        except Problem as problem:
            page.say(str(problem), "warning")


async def _act(page: CanvasPage, key: str, id: str, checked: list[str], ids: list[str]) -> bool:
    """Returns whether the user has decided, and goes on in the composer."""
    state, canvas = page.state, page.state.canvas
    if key == "enter":
        await page.commit(partial(keep_one, id=id), follow=True)
        for other, generation in state.jobs.generations.items():
            if other in ids and other in state.canvas.nodes and state.canvas.nodes[other].archived:
                generation.stop()
        state.selected = []
        await compose(page, Draft("", (id,)))
    elif key == "+":
        nodes = [edits.settled(canvas.node(each)) for each in checked or ids]
        if not checked:
            nodes = [
                each for each in nodes if not each.archived and each.version.mark not in ("ruleout", "wrong")
            ]
        if len(merged := tuple(each.id for each in nodes if each.answer)) < 2:
            raise Problem("A merge needs two or more answers. Space checks one.")
        await compose(page, Draft(edits.SYNTHESIS, merged))
    elif key == "m":
        await _rule_out(page, id)
    elif job := await regeneration(page, canvas.node(id)):
        await start(page, job)
    return key in ("enter", "+")


async def _rule_out(page: CanvasPage, id: str) -> None:
    node = edits.settled(page.state.canvas.node(id))
    if node.version.mark == "ruleout":
        await page.commit(partial(edits.mark, id=id, mark=""))
        return
    about = "Later questions on the other branches are sent this line. With none, it is only ruled out."
    lesson = await page.ask(
        Prompt("Keep the lesson", f"Ruled out: {one_line(gist(node.version), 100)}", about)
    )
    if lesson is not None:
        only_mark = partial(edits.mark, id=id, mark="ruleout")
        await page.commit(partial(lessons.rule_out, id=id, lesson=lesson) if lesson.strip() else only_mark)
