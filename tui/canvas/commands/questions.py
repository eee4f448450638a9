"""These commands open the composer, edit the draft in it, and send the question."""

import asyncio
from functools import partial

from msgspec.structs import replace

from ....core.base.errors import Problem
from ....core.base.text import count, one_line
from ....core.graph import edits
from ....core.graph.canvas import Canvas
from ....core.graph.recall import Recall
from ....core.materials.drafts import Draft, drop_unsent, keep_unsent
from ....core.text.masking import mask
from ....services import answers
from ...dialogs.pager import Pager
from ...flows.approval import approved
from ...flows.connect import ensure_model
from ...keys.keymap import Commands
from ...page import Page
from ...terminal.programs import copy, edit_outside
from ..answers import start
from ..kits import load_canvas_tools
from ..page import CanvasPage
from ..receipt_text import request_blocks, request_size
from ..state import CanvasState, Tab
from .steps import pick_passage

commands = Commands("Ask", "canvas")
typing = Commands("In the composer", "composer")


async def _take(page: CanvasPage, waiting: Draft) -> None:
    """Make an unsent question the draft. It is saved as the draft before it leaves the unsent list."""
    page.state.draft = waiting
    await asyncio.to_thread(page.state.save)
    await asyncio.to_thread(drop_unsent, page.state.workspace, waiting.question)


async def compose(page: CanvasPage, place: Draft) -> None:
    """Open the composer at a place, with whatever was last written and not sent."""
    state = page.state
    if place.question and state.draft.question not in ("", place.question):
        await asyncio.to_thread(keep_unsent, state.workspace, state.draft)
        state.draft = Draft()
        page.say(f"Your draft is set aside. {page.key('next_unsent')} brings it back.")
    elif not state.draft.question and not place.question and state.unsent:
        await _take(page, state.unsent[-1])
        page.say("This question was not sent earlier.")
    kept = state.draft
    # Coming back to where the draft was begun resumes it whole, with its merge or its passage.
    begun_at = (*kept.parents, kept.anchor.node if kept.anchor else "") if kept.parents else kept.sources
    resumes = kept.question and not place.passage and place.parents in [(id,) for id in begun_at]
    question = kept.question or place.question
    state.draft = replace(
        kept if resumes else place,
        question=question,
        model="",
        recall=None,
        changed=(),
        mentions=kept.mentions,
        pasted=kept.pasted,
        tools=kept.tools,
    )
    await load_canvas_tools(page, state)
    if not (page.shares_width or state.inspecting):
        state.tab = "turn"
    await page.composer.open()
    await page.sync()
    page.draft_recall.begin()


@commands.add("ask", "a", "Ask from this node, or merge the selected ones into a question", "ask")
async def ask(page: CanvasPage) -> None:
    await compose(page, page.state.next_question)


@commands.add("ask_root", "A", "Ask with no wires, as a new root")
async def ask_root(page: CanvasPage) -> None:
    await compose(page, Draft())


@commands.add("branch", "b", "Branch from a passage of this node")
async def branch(page: CanvasPage) -> None:
    node = edits.wireable(page.state.canvas, page.state.node.id)
    if passage := await pick_passage(page, "Branch from a passage", node.answer or node.question):
        await compose(page, Draft("", (node.id,), passage))


@commands.add(
    "synthesis",
    "+",
    "Merge the selected nodes into a synthesis",
    "synthesis",
    lambda page: page.state.selected[1:],
)
async def synthesis(page: CanvasPage) -> None:
    if len(page.state.selected) < 2:
        raise Problem(f"A synthesis needs two or more nodes. {page.key('select')} selects one.")
    await compose(page, replace(page.state.next_question, question=edits.SYNTHESIS))


def typed_draft(page: CanvasPage) -> Draft:
    page.composer.read()
    return replace(page.state.next_question, question=page.state.draft.question)


async def clear_sent(page: CanvasPage) -> None:
    """The question has become a turn."""
    state = page.state
    state.selected, state.previewed, state.changed = [], None, ()
    if not state.composing:
        state.draft = Draft()
    page.draft_recall.reset()
    await page.save()
    if state.unnamed:
        words = mask(state.node.question[:2000]).split()
        name = one_line(" ".join([each for each in words if each[0] != "@"] or words), 40)
        await asyncio.to_thread(page.services.store.name_once, state.workspace.id, name)
        await asyncio.to_thread(state.workspace.refresh)
        state.unnamed = False
    await page.sync()
    if state.composing:
        page.draft_recall.begin()


def _check_preview(state: CanvasState) -> None:
    """Check that the request still matches the last preview, which the user believes is what is sent.

    This does not apply if they have changed the context themselves.
    """
    seen, state.previewed = state.previewed, None
    if seen:
        draft, canvas = seen
        state.workspace.refresh()
        newest = state.workspace.canvas
        if draft.preview(canvas).hash != draft.within(newest).preview(newest).hash or (
            draft.sources == state.next_question.sources and draft.changed != state.changed
        ):
            raise Problem("Not sent: the context changed after the preview. Look at it, then send again.")


def require_ready(page: CanvasPage, draft: Draft) -> None:
    state = page.state
    edits.require_text(draft.question, "question")
    if state.command or not state.jobs.generations.keys().isdisjoint(draft.parents):
        doing = "The command is still running" if state.command else "The answer is still coming"
        raise Problem(f"{doing}, so this is not sent yet. {page.key('stop')} stops it.")


def _begun(page: CanvasPage) -> bool:
    return bool(page.state.draft.question)


@typing.add("send", "enter", "Send the question", "send", _begun)
async def send(page: CanvasPage, previewed: Canvas | None = None, shown: Draft | None = None) -> None:
    state, draft = page.state, typed_draft(page)
    if state.commanding and not previewed:
        from ..shell import run_typed

        await run_typed(page)
        return
    require_ready(page, draft)
    if previewed and draft.sources != state.draft.within(previewed).sources:
        raise Problem("Not sent: a node that you are asking from was removed just now. Look again.")
    if not await ensure_model(page):
        return
    if not previewed:
        try:
            await asyncio.to_thread(state.look_for_changes)
            await asyncio.to_thread(_check_preview, state)
        except Problem:
            await page.sync()
            raise
    if not previewed and not await page.draft_recall.settle():
        state.tab = "recall"
        await page.sync()
        keys = f"{page.key('send')} sends; {page.key('review_recall')} strikes."
        page.say(f"Not sent yet: memory brings {(state.recall or Recall()).summary}. {keys}", "warning")
        return
    # After a preview, what was shown there is sent, whatever has been found or has changed since.
    shown = shown or state.next_question
    draft = replace(draft, recall=shown.recall, changed=shown.changed)
    job = await asyncio.to_thread(
        answers.question, page.services, state.workspace, draft, previewed or state.canvas
    )
    if not await approved(page, job):
        return
    await start(page, job)
    await clear_sent(page)


@typing.add("new_line", "ctrl+j", "Start a new line", "new line", _begun)
async def new_line(page: CanvasPage) -> None:
    if page.composer.field:
        page.composer.field.insert("\n")


@typing.add("clear_draft", "", "Clear the question; ctrl+z brings it back")
async def clear_draft(page: CanvasPage) -> None:
    if (field := page.composer.field) and field.value:
        field.change_to("")
        page.say("Cleared. ctrl+z brings it back.")


@typing.add("mention", "@", "Wire in a file, a folder, a pattern or a node", "file")
async def mention(page: CanvasPage) -> None:
    if (field := page.composer.field) is None:
        return
    row, column = field.cursor_location
    # Inside a word, `@` is only a character, as in an e-mail address.
    in_word = field.document[row][:column][-1:] not in " \t("
    if "@" in page.workbench.keymap["mention"].keys and (in_word or page.state.commanding):
        field.insert("@")
        return
    from .. import mentions

    await mentions.mention(page)


@typing.add(
    "run_command",
    "!",
    "Run a shell command, and wire in its output",
    "command",
    lambda page: not _begun(page),
)
async def run_command(page: CanvasPage) -> None:
    """The sign is only text until Enter is pressed on a draft that starts with it."""
    if page.composer.field:
        page.composer.field.insert("!")


@typing.add("preview_draft", "ctrl+o", "Read the exact request that this would send", "preview", _begun)
async def preview_draft(page: CanvasPage) -> None:
    state = page.state
    page.composer.read()
    await page.draft_recall.update()
    await asyncio.to_thread(state.look_for_changes)
    canvas, draft = state.canvas, typed_draft(page)
    request = await asyncio.to_thread(draft.preview, canvas)
    blocks = await asyncio.to_thread(request_blocks, request, state.gauge, page.palette)
    title = f"This sends {request_size(request, state.gauge)}"
    if await page.ask(Pager(title, blocks, [("enter", "send")])):
        await send(page, canvas, draft)
    else:
        state.previewed = draft, canvas


@typing.add("compose_outside", "ctrl+g", "Write it in $EDITOR", "$EDITOR", _begun)
async def compose_outside(page: CanvasPage) -> None:
    if field := page.composer.field:
        page.state.note_pasted()  # there is no telling what was typed in another program
        await edit_outside(page.workbench, field.value, field.change_to)


@typing.add("copy_typed", "f2", "Copy what is typed, here or in an editor")
async def copy_typed(page: Page) -> None:
    from ...widgets.field import Field

    if isinstance(field := page.focused, Field) and not field.masked:
        await copy(page.workbench, field.value)
        page.say(f"Copied {count(len(field.value), 'character')}.")


@typing.add(
    "next_unsent",
    "ctrl+r",
    "Set this draft aside, and take up the oldest unsent question",
    "unsent",
    lambda page: page.state.unsent,
)
async def next_unsent(page: CanvasPage) -> None:
    state = page.state
    if not state.unsent:
        raise Problem("No other question is waiting.")
    waiting = state.unsent[0]
    page.composer.close()
    if state.draft.question.strip():
        await asyncio.to_thread(keep_unsent, state.workspace, state.draft)
    await _take(page, waiting)
    await page.composer.open()
    await page.sync()


@typing.add("save_question", "ctrl+s", "Add the question without asking a model", "save only", _begun)
async def save_question(page: CanvasPage) -> None:
    await page.commit(partial(answers.unanswered, page.services, typed_draft(page)), follow=True)
    page.composer.close()
    await clear_sent(page)


@typing.add("leave_composer", "escape", "Leave the composer, and keep the draft", "graph")
async def leave_composer(page: CanvasPage) -> None:
    page.composer.close()
    page.state.inspecting = False
    await page.sync()


@typing.add(
    "stop_or_leave",
    "ctrl+c",
    "Stop the answer or the command; with none, leave the composer",
    "stop",
    lambda page: page.state.jobs.busy,
)
async def stop_or_leave(page: CanvasPage) -> None:
    if page.state.jobs.busy:
        await page.workbench.keymap["stop"].run(page)
    else:
        await leave_composer(page)


@typing.add(
    "composer_pane", "tab shift+tab", "Show the context beside the question, then its recall, then the thread"
)
async def composer_pane(page: CanvasPage) -> None:
    following: dict[Tab, Tab] = {"context": "recall", "recall": "turn"}
    page.state.tab = following.get(page.state.tab, "context")
    page.state.inspecting = page.state.inspecting or not page.shares_width
    await page.sync()
