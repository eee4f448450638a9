"""These commands choose a turn's steps, mask secrets, and hand a context to an agent."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from ....core.base.errors import Problem
from ....core.base.text import count
from ....core.graph import edits
from ....core.graph.model import Anchor, Attachment, Node
from ...dialogs.pager import Pager
from ...dialogs.picker import Menu
from ...flows.waits import stoppable, waited_for
from ...keys.keymap import Commands
from ...terminal.programs import copy, print_outside, start_agent
from ...widgets.blocks import diff, plain
from ...widgets.cells import checkbox, short
from ...widgets.rows import Row
from ..page import CanvasPage
from .exports import write_new_file

if TYPE_CHECKING:
    from ....importers.exports.handoff import Document

commands = Commands("Mirrors and hand-off", "canvas")


def _source(page: CanvasPage) -> object:
    return page.state.cursor and page.state.node.source


def _has_calls(page: CanvasPage) -> bool:
    return bool(
        page.state.cursor
        and (page.state.node.version.steps or (_source(page) and page.state.node.attachments))
    )


@commands.add(
    "attachments", "L", "List this turn's steps and attachments, to read or send", "steps", _has_calls
)
async def attachments(page: CanvasPage) -> None:
    from ..step_list import choose_steps

    state, palette, index = page.state, page.palette, 0
    id = state.node.id
    if state.node.version.steps and not await choose_steps(page, id):
        return
    if not state.node.attachments:
        raise Problem("This node has no steps or attachments.")

    def row(node: Node, each: Attachment) -> Row[Attachment | str]:
        on = each.on and each.id not in node.excluded
        price = f"{'' if on else '+'}{short(state.gauge.price(each.tokens))}"
        return Row(
            [checkbox(on, palette), (each.label, palette.text if on else palette.muted)],
            each,
            [(price, palette.muted)],
        )

    while True:
        node = state.canvas.node(id)
        rows = [row(node, each) for each in node.attachments]
        if node.source and not node.source.stepped:
            rows.append(Row([(page.workbench.keymap["add_steps"].title, palette.text)], "steps", key="s"))
        menu = Menu(f"Sent with {edits.quoted(node)}", rows, index=index)
        menu.space, menu.enter = "send or leave out", "read"
        if (chosen := await page.ask(menu)) is None:
            return
        if isinstance(chosen, str):
            await add_steps(page)
            return
        index = menu.list.index
        if menu.spaced:
            send = not chosen.on or chosen.id in node.excluded
            await page.commit(partial(edits.send_attachment, id=id, attachment=chosen.id, send=send))
        elif not chosen.kind:
            from ..reader.documents import open_document

            await open_document(page, Anchor(id, chosen.id))
            return
        else:
            text = await asyncio.to_thread(state.canvas.blobs.__getitem__, chosen.text) if chosen.text else ""
            blocks = diff(text, palette) if chosen.mime == "text/x-diff" else plain(text, palette.text)
            await page.ask(Pager(chosen.name, blocks))


@commands.add("add_steps", "", "Give an older mirror its steps, which changes what later turns are sent")
async def add_steps(page: CanvasPage) -> None:
    from ....services import mirrors

    work = stoppable(partial(mirrors.add_steps, page.services, page.state.workspace))
    if saved := await waited_for(page, "Reading the session", work):
        await page.sync()
        page.say(f"Done: {saved.label}" if saved.label else "No turn here lacks steps that the index has.")


@commands.add(
    "mask",
    "*",
    "Lift the mask from this node's secrets, or put it back",
    "mask",
    lambda page: _source(page) and page.state.node.has_secrets,
)
async def mask(page: CanvasPage) -> None:
    from ....core.mirror.secrets import is_lifted, set_masking

    ids, nodes = page.state.chosen, page.state.canvas.nodes
    masked = any(is_lifted(nodes[id]) for id in ids)
    await page.commit(partial(set_masking, ids=ids, masked=masked))


@commands.add(
    "brief", "B", "Read this path's brief: your words, and what was changed and committed", "brief", _source
)
async def brief(page: CanvasPage) -> None:
    from ....core.brief.brief import Brief
    from ....core.brief.lines import Place
    from ....importers.exports.handoff import Document
    from ....services import briefs
    from ...flows.brief import show_brief

    async def open_source(place: Place) -> None:
        page.state.inspecting, page.state.tab = not page.shares_width, "turn"
        await page.sync(place.node)

    async def take(brief: Brief, hands_off: bool) -> None:
        if hands_off:
            await hand_off(page, Document(brief.text, [], brief.tokens))
        else:
            await page.commit(partial(edits.add_note, text=brief.text), follow=True)

    found = await asyncio.to_thread(briefs.of_path, page.state.workspace, page.state.node.id)
    await show_brief(page, found, open_source, take)


@commands.add("hand_off", "&", "Hand this node's context to a coding agent", "hand off", _source)
async def hand_off(page: CanvasPage, brief: "Document | None" = None) -> None:
    import shutil

    from ....core.mirror.departures import Mode
    from ....importers.agents.launch import starters
    from ....importers.exports import handoff
    from ...dialogs.prompt import Prompt

    app, state, palette = page.workbench, page.state, page.palette
    request = await asyncio.to_thread(handoff.context_of, state.workspace, state.node.id)
    document = brief or await asyncio.to_thread(handoff.document_of, request)
    programs = await asyncio.to_thread(lambda: {name: shutil.which(name) for name in starters()})
    what = "the brief" if brief else count(len(request.nodes), "node")
    title = f"Hand off {what}, ≈{document.tokens:,} tokens"
    mode: Mode = "side"
    choice = None
    while choice in (None, "mode", "read"):
        ways = {"read": ("p", "Read it first")}
        ways |= {name: (str(key), f"Start {name}") for key, name in enumerate(programs, 1)}
        ways |= {"copy": ("y", "Copy it"), "save": ("s", "Save it to a file"), "print": ("o", "Print it")}
        returns = "as a side experiment" if mode == "side" else "as the continuation"
        ways["mode"] = ("m", f"The session comes back {returns}; change that")
        rows = [
            Row(
                [(text, palette.text)],
                way,
                [] if programs.get(way, 1) else [("not installed", palette.dim)],
                key,
            )
            for way, (key, text) in ways.items()
        ]
        about = " ".join(
            ["A session that starts with this text is mounted after this node.", *document.notes]
        )
        if (choice := await page.ask(Menu(title, rows, about))) is None:
            return
        if choice == "mode":
            mode = "continue" if mode == "side" else "side"
        elif choice == "read":
            await page.ask(Pager(title, plain(document.text, palette.text)))

    task = ""
    if choice in programs:
        about = f"Or leave it empty, for “{handoff.TASK}”"
        prompt = Prompt(f"What should {choice} do?", state.unsaved.get("task", ""), about)
        if (typed := await page.ask(prompt)) is None:
            state.unsaved["task"] = prompt.field.value
            return
        task = typed
        state.unsaved.pop("task", None)
    leaving = await asyncio.to_thread(handoff.hand_off, state.workspace, request, document, mode)
    await page.follower.ensure()
    if choice == "copy":
        await copy(app, leaving.text)
        page.say("Copied. Paste it as an agent's first message, and its session mounts here.")
    elif choice == "save":
        await write_new_file(page, "handoff.md", leaving.text)
    elif choice == "print":
        await print_outside(app, leaving.text)
    else:
        await page.save()
        if await start_agent(app, await asyncio.to_thread(leaving.launch, app.paths, str(choice), task)):
            page.say(f"Started {choice} in a new tmux window. Its session mounts here.")
