"""These commands decide and preview what is sent, by wires, the checklist, archiving and deleting."""

import asyncio
from functools import partial

from ....core.base.errors import Problem
from ....core.graph import edits, wiring
from ....core.graph.context import Request, compile_request, deciding_wires
from ....core.graph.edits import Edit, quoted
from ....core.graph.model import Wire, WireKind
from ...dialogs.pager import Pager
from ...dialogs.picker import Menu, Picker
from ...keys.keymap import Commands
from ...widgets.rows import Row
from ..checklist import Item, priced, wire_label
from ..labels import label
from ..page import CanvasPage
from ..receipt_text import request_blocks, request_size
from .nodes import role
from .tools import turn_tools

commands = Commands("Wires and context", "canvas")

_KINDS: dict[WireKind, tuple[str, str, str]] = {
    "path": ("p", "Path", "the node and all behind it"),
    "quote": ("q", "Quote", "that turn, with the titles behind it"),
    "full": ("f", "Full reference", "that turn and its chain, in one block"),
}


async def _request(page: CanvasPage) -> Request:
    return await asyncio.to_thread(compile_request, page.state.canvas, page.state.node.id)


def _switched(wire: Wire) -> Edit:
    return partial(wiring.switch, source=wire.source, target=wire.target, on=not wire.on)


async def _choose_for_wire(page: CanvasPage, request: Request, source: str, target: str) -> None:
    """Offer every choice for a wire, each with its effect on the request."""
    state, palette, canvas = page.state, page.palette, request.canvas
    wire = next(iter(canvas.between(source, target)), None)
    later = await asyncio.to_thread(canvas.descendants, target, paths_only=True)
    choices: list[tuple[str, str, str, Edit]] = [
        (key, name, about, partial(wiring.connect, source=source, target=target, kind=kind))
        for kind, (key, name, about) in _KINDS.items()
        if (wire is None or wire.kind != kind) and (kind != "path" or source not in later)
    ]
    if wire:
        switch = _switched(wire)
        action, remark = ("Switch off", "it stays drawn") if wire.on else ("Switch on", "")
        choices.insert(0, ("o", action, remark, switch))
        choices.append(("x", "Remove", "", partial(wiring.disconnect, source=source, target=target)))
    rows = [
        Row(
            [(f"{name:16}", palette.text), (about, palette.dim)],
            edit,
            priced(request, edit, state.gauge, palette),
            key,
        )
        for key, name, about, edit in choices
    ]
    title = f"{quoted(canvas.nodes[source])} → {quoted(canvas.nodes[target])}"
    about = f"{quoted(canvas.nodes[request.target])} sends ≈{state.gauge.price(request.tokens):,} tokens now."
    if edit := await page.ask(Menu(title, rows, about, slow=state.large)):
        await page.commit(edit)


@commands.add("wires", "w", "Switch, change or remove a wire", "wires")
async def wires(page: CanvasPage) -> None:
    state, palette = page.state, page.palette
    request = await _request(page)
    canvas = request.canvas
    item = page.inspector.checklist.value if state.inspecting and state.tab == "context" else None
    if item and item.kind == "wire" and item.other in canvas.wires:
        await _choose_for_wire(page, request, item.node, canvas.wires[item.other].target)
        return

    def seen_from(wire: Wire) -> Request:
        """A wire out of this node is priced where it arrives."""
        return compile_request(canvas, wire.target) if wire.source == request.target else request

    def row(wire: Wire) -> Row[Wire | str]:
        switch = _switched(wire)
        label = wire_label(request, wire, palette)
        return Row(label, wire, lambda: priced(seen_from(wire), switch, state.gauge, palette)())

    rows: list[Row[Wire | str]] = []
    sections = {
        "Into this node's context": [row(wire) for wire in deciding_wires(request)],
        "Out of this node": [row(wire) for wire in canvas.outgoing[request.target]],
    }
    for heading, listed in sections.items():
        rows += (
            [Row([(heading, palette.heading)], right=[("if switched", palette.dim)]), *listed]
            if listed
            else []
        )
    rows.append(Row([("Add a wire into this node…", palette.text)], "add", key="+"))
    about = f"The request that answers it is ≈{state.gauge.price(request.tokens):,} tokens."
    menu = Menu(f"Wires of {quoted(state.node)}", rows, about, slow=state.large)
    menu.space = "switch"
    chosen = await page.ask(menu)
    if isinstance(chosen, Wire) and menu.spaced:
        await page.commit(_switched(chosen))
    elif isinstance(chosen, Wire):
        await _choose_for_wire(page, await asyncio.to_thread(seen_from, chosen), chosen.source, chosen.target)
    elif chosen:
        await add_wire(page)


@commands.add("add_wire", "W", "Add a wire into this node")
async def add_wire(page: CanvasPage) -> None:
    state, palette = page.state, page.palette
    request = await _request(page)
    canvas, target = request.canvas, edits.wireable(request.canvas, request.target).id

    def candidates() -> list[Row[str]]:
        unusable = {target, *(wire.source for wire in canvas.incoming[target])}
        later = canvas.descendants(target, paths_only=True)  # these can only be referred to
        nodes = sorted(
            canvas.nodes.values(),
            key=lambda node: (node.id in later, node.id in request.reach.walked, -node.order),
        )

        def connecting(id: str) -> Edit:
            return partial(wiring.connect, source=id, target=target, kind="quote" if id in later else "path")

        return [
            Row(
                label(node, palette),
                node.id,
                priced(request, connecting(node.id), state.gauge, palette),
                words=node.id,
            )
            for node in nodes
            if node.id not in unusable and node.kind != "frame"
        ]

    if not (rows := await asyncio.to_thread(candidates)):
        raise Problem("Every other node is already wired into this one.")
    title = f"Wire which node into {quoted(canvas.nodes[target])}?"
    if source := await page.ask(Picker(title, rows, slow=state.large)):
        await _choose_for_wire(page, request, source, target)


async def _item(page: CanvasPage) -> Item:
    await page.caught_up()
    item = page.inspector.checklist.value
    wire_is_real = item is None or item.kind != "wire" or item.other in page.state.canvas.wires
    if item is None or item.node not in page.state.canvas.nodes or not wire_is_real:
        raise Problem(f"That row is for a question that is not asked yet. {page.key('ask')} asks it.")
    return item


@commands.add("switch", "space", "Switch this row on or off", "switch", scope="checklist")
async def switch(page: CanvasPage) -> None:
    item, target = await _item(page), page.state.node.id
    if item.kind == "role":
        await role(page, item.node)
    elif item.kind == "tools":
        await turn_tools(page)
    elif item.kind == "memory":
        page.state.tab = "recall"
        await page.sync()
    elif item.kind == "node" and item.node == target and item.on:
        raise Problem(f"This is the node itself. {page.key('archive')} archives it.")
    else:
        await page.commit(lambda canvas: item.switch(canvas, target))


@commands.add("open_row", "enter", "Go to this row's node", "go to", scope="checklist")
async def open_row(page: CanvasPage) -> None:
    item = await _item(page)
    page.state.tab = "turn"
    await page.sync(item.node)


@commands.add("preview", "p", "Read the exact request that answers this node", "preview")
async def preview(page: CanvasPage) -> None:
    state = page.state
    request = await asyncio.to_thread(state.request)
    blocks = await asyncio.to_thread(request_blocks, request, state.gauge, page.palette)
    size = request_size(request, state.gauge)
    await page.ask(
        Pager(
            f"The request for {'the next question' if state.looking_ahead else 'this node'}: {size}", blocks
        )
    )


@commands.add("sent_body", '"', "Read the body that was sent for this answer")
async def sent_body(page: CanvasPage) -> None:
    from ....core.store.receipts import receipt_of, rounds_of
    from ..receipt_text import body_blocks, round_facts

    blobs, node, palette = page.state.canvas.blobs, page.state.node, page.palette
    receipt = await asyncio.to_thread(receipt_of, blobs, node)
    if receipt.earlier and not node.condensed_from:
        rounds = await asyncio.to_thread(rounds_of, blobs, receipt)
        rows = [
            Row([(f"Round {index + 1}", palette.text)], index, [(round_facts(each), palette.dim)])
            for index, each in enumerate(rounds)
        ]
        if (index := await page.ask(Menu("The body of which round?", rows, index=len(rows) - 1))) is None:
            return
        receipt = rounds[index]
    blocks = await asyncio.to_thread(body_blocks, receipt, page.palette)
    await page.ask(Pager(f"Sent to {receipt.endpoint}", blocks))


async def _archive(page: CanvasPage, ids: list[str]) -> None:
    nodes = page.state.canvas.nodes
    archived = not all(nodes[id].archived for id in page.state.chosen)
    page.state.selected = []
    await page.commit(lambda canvas: edits.archive(canvas, ids, archived))


@commands.add("archive", "x", "Archive or restore this node, or the selected ones", "archive")
async def archive(page: CanvasPage) -> None:
    await _archive(page, page.state.chosen)


@commands.add("archive_branch", "X", "Archive or restore this node and its branch")
async def archive_branch(page: CanvasPage) -> None:
    state = page.state
    await _archive(page, [id for head in state.chosen for id in edits.branch_from(state.canvas, head)])


@commands.add("delete", "D", "Delete this node, or the selected ones")
async def delete(page: CanvasPage) -> None:
    ids = page.state.chosen
    await page.commit(lambda canvas: wiring.delete(canvas, ids))
