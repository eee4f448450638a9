"""These commands add notes, and change a node's text, marks, highlights, role and model."""

import asyncio
from functools import partial
from typing import Literal

from ....core.base.errors import Problem
from ....core.base.text import one_line
from ....core.graph import edits, lessons
from ....core.graph.canvas import Canvas, Change
from ....core.graph.edits import Edit, quoted
from ....core.graph.model import Mark, Node
from ....core.layout.drawing import MARK_GLYPHS, MARK_NAMES
from ....core.models import pins
from ...dialogs.picker import Menu
from ...flows.connect import pick_other_model
from ...keys.keymap import Commands
from ...widgets.rows import Row
from ..checklist import priced
from ..notices import HIGHLIGHT_MODES, ROLE_MODES
from ..page import CanvasPage
from .steps import edit_text, pick_passage

commands = Commands("Edit", "canvas")

_MARK_KEYS: dict[Mark, str] = {"decision": "d", "ruleout": "r", "pivot": "p", "open": "o", "wrong": "w"}


@commands.add("edit_question", "e", "Edit the question, or a note's text")
async def edit_question(page: CanvasPage, outside: bool = False) -> None:
    node = edits.settled(page.state.node)
    title = "Edit the question" if node.kind == "turn" else f"Edit the {node.kind}"
    name = f"question {node.id} {node.active}"
    await _rewrite(page, node, "question", title, name, outside)


async def _rewrite(
    page: CanvasPage, node: Node, part: Literal["question", "answer"], title: str, name: str, outside: bool
) -> None:
    """If another process changes the same text meanwhile, neither edit replaces the other."""
    began = node.question if part == "question" else node.answer
    conflicts: list[str] = []

    def edit(canvas: Canvas, text: str) -> Change:
        now = canvas.node(node.id)
        theirs = now.question if part == "question" else now.answer
        if text == began:
            return Change("", node.id)
        conflicts[:] = [] if theirs in (began, text) else [theirs]
        return edits.rewrite(canvas, node.id, **{part: text}, beside=bool(conflicts))

    await edit_text(page, title, name, began, edit, outside)
    if conflicts:
        page.say(
            "That text was changed elsewhere meanwhile. Both are kept: yours is the newest version.",
            "warning",
        )


@commands.add("edit_answer", "E", "Edit the answer")
async def edit_answer(page: CanvasPage, outside: bool = False) -> None:
    node = edits.settled(edits.turn(page.state.canvas, page.state.node.id))
    name = f"answer {node.id} {node.active}"
    await _rewrite(page, node, "answer", f"Edit the answer to {quoted(node)}", name, outside)


@commands.add("edit_question_outside", "", "Edit the question in $EDITOR")
async def edit_question_outside(page: CanvasPage) -> None:
    await edit_question(page, outside=True)


@commands.add("edit_answer_outside", "ctrl+g", "Edit the answer in $EDITOR")
async def edit_answer_outside(page: CanvasPage) -> None:
    await edit_answer(page, outside=True)


@commands.add("note", "o", "Add a note, wired into this node")
async def note(page: CanvasPage, wired: bool = True) -> None:
    state = page.state
    to = state.cursor if wired and state.cursor and state.node.kind == "turn" else None
    title = f"A note for {quoted(state.node)}" if to else "A note"
    await edit_text(
        page,
        title,
        f"note {to or ''}",
        "",
        lambda canvas, text: edits.add_note(canvas, text, to),
        follow=not to,
    )


@commands.add("free_note", "O", "Add a note that stands alone")
async def free_note(page: CanvasPage) -> None:
    await note(page, wired=False)


@commands.add("mark", "m", "Mark as a decision, ruled out, a pivot, open or wrong")
async def mark(page: CanvasPage) -> None:
    node, palette = page.state.node, page.palette
    rows: list[Row[Mark]] = [
        Row(
            [(f"{MARK_GLYPHS[mark]} ", palette.warning), (MARK_NAMES[mark].capitalize(), palette.text)],
            mark,
            key=key,
        )
        for mark, key in _MARK_KEYS.items()
    ]
    rows.append(Row([("  No mark", palette.text)], "", key="n"))
    if (chosen := await page.ask(Menu(f"Mark {quoted(node)}", rows))) is None:
        return
    if chosen == "ruleout" and node.kind == "turn" and (lesson := await _ask_for_lesson(page, node)):
        await page.commit(partial(lessons.rule_out, id=node.id, lesson=lesson))
    else:
        await page.commit(partial(edits.mark, id=node.id, mark=chosen))


async def _ask_for_lesson(page: CanvasPage, node: Node) -> str | None:
    from ...dialogs.prompt import Prompt

    note = lessons.lesson_of(page.state.canvas, node.id)
    offered = note.question if note else f"Ruled out: {one_line(node.question, 100)}"
    about = "Later questions on the other branches are sent this line. Esc rules it out with no lesson."
    return await page.ask(Prompt("Keep the lesson", offered, about))


async def _add_highlight(page: CanvasPage) -> None:
    node = page.state.node
    if text := await pick_passage(page, "Highlight a passage", node.answer):
        await page.commit(lambda canvas: edits.highlight(canvas, node.id, text))


@commands.add("highlight", "H", "Highlight a passage, and choose how highlights are sent")
async def highlight(page: CanvasPage) -> None:
    state, palette = page.state, page.palette
    node = edits.turn(state.canvas, state.node.id)
    if not node.version.highlights:
        await _add_highlight(page)
        return
    request = await asyncio.to_thread(state.preview)
    rows: list[Row[Edit | str]] = [Row([("Add a highlight…", palette.text)], "add", key="a")]
    rows.append(Row([("To the turns after it", palette.heading)]))
    for mode, text in HIGHLIGHT_MODES.items():
        edit = partial(edits.set_highlight_mode, id=node.id, mode=mode)
        dot = ("● " if mode == node.highlight_mode else "○ ", palette.accent)
        rows.append(
            Row([dot, (text, palette.text)], edit, priced(request, edit, state.gauge, palette), mode[0])
        )
    rows.append(Row([("Remove", palette.heading)]))
    for text in node.version.highlights:
        remove = partial(edits.highlight, id=node.id, text=text, remove=True)
        rows.append(Row([("¶ ", palette.warning), (one_line(text, 200), palette.text)], remove))
    chosen = await page.ask(Menu(f"Highlights of {quoted(node)}", rows, slow=state.large))
    if isinstance(chosen, str):
        await _add_highlight(page)
    elif chosen:
        await page.commit(chosen)


@commands.add("name_branch", "t", "Name the branch at this node")
async def name_branch(page: CanvasPage) -> None:
    from ...dialogs.prompt import Prompt

    node = page.state.node
    if (
        name := await page.ask(Prompt("Name this branch", node.branch, "An empty name removes it."))
    ) is not None:
        await page.commit(lambda canvas: edits.name_branch(canvas, node.id, name))


@commands.add("role", "@", "Set the role (system prompt) at this node")
async def role(page: CanvasPage, id: str = "") -> None:
    node = edits.turn(page.state.canvas, id or page.state.node.id)
    rows = [Row([(text.capitalize(), page.palette.text)], mode) for mode, text in ROLE_MODES.items()]
    if mode := await page.ask(
        Menu(f"A role at {quoted(node)}", rows, index=list(ROLE_MODES).index(node.role_mode))
    ):
        title = "The system prompt; an empty one removes it"
        name = f"role {node.id}"

        def edit(canvas: Canvas, text: str) -> Change:
            if canvas.node(node.id).role not in (node.role, text):
                raise Problem(
                    "The role was changed elsewhere meanwhile. Yours is kept: open it again to choose."
                )
            return edits.set_role(canvas, node.id, text, mode)

        await edit_text(page, title, name, node.role, edit)


@commands.add("node_model", "T", "Choose the model for this turn")
async def node_model(page: CanvasPage) -> None:
    node = edits.turn(page.state.canvas, page.state.node.id)
    if (spec := await pick_other_model(page, f"The model for {quoted(node)}")) is not None:
        await page.commit(lambda canvas: pins.pin(canvas, node.id, spec, page.services.connections))
