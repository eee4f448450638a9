"""The inspector's Context tab lists all that a request holds or could hold, and prices each part."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple, overload

from ...core.base.text import one_line
from ...core.graph import edits, wiring
from ...core.graph.branches import is_spoken
from ...core.graph.canvas import Canvas, Change
from ...core.graph.context import Request, compile_request, deciding_wires
from ...core.graph.model import Wire
from ...core.graph.wiring import KIND_NAMES
from ...core.jobs.gauge import Gauge
from ...themes.palette import Palette
from ..widgets.cells import Piece, Pieces, checkbox, difference, short
from ..widgets.rows import Row
from .labels import gist


class Item(NamedTuple):
    kind: Literal["heading", "tools", "role", "memory", "wire", "node", "left out", "attachment"]
    node: str  # for a wire, its source; for a heading, its text
    on: bool = True
    tokens: int = 0
    other: str = ""  # a wire's id, or an attachment's

    @property
    def place(self) -> tuple[str, str, str]:
        return self.kind, self.node, self.other

    def switch(self, canvas: Canvas, target: str) -> Change:
        if self.kind == "wire":
            return wiring.switch(canvas, self.node, canvas.wires[self.other].target, not self.on)
        if self.kind == "attachment":
            return edits.send_attachment(canvas, target, self.other, not self.on)
        if self.kind == "left out":
            return edits.send_again(canvas, target, self.node)
        return edits.archive(canvas, [self.node], self.on)


def priced(request: Request, edit: edits.Edit, gauge: Gauge, palette: Palette) -> Callable[[], Pieces]:
    """Return a function that tries the edit and shows how it changes the request's size."""

    def price() -> Pieces:
        after = compile_request(request.canvas.apply(edit(request.canvas)), request.target)
        return difference(gauge.price(after.tokens) - gauge.price(request.tokens), palette)

    return price


class Checklist(Sequence[Row[Item]]):
    """Rows are made as they come into view: a request may hold thousands of turns."""

    def __init__(self, request: Request, gauge: Gauge, palette: Palette) -> None:
        self.request = request
        self._gauge, self._palette = gauge, palette
        self._rows: dict[int, Row[Item]] = {}
        nodes, reach, tools = request.canvas.nodes, request.reach, request.toolset
        extras = [part for parts in request.extras.values() for part in parts]
        prices = {
            (part.node, part.attachment): part.tokens
            for part in request.opening + extras
            if part.layer != "role"
        }

        nearest = next((id for id in reach.order[:-3:-1] if nodes[id].question), "")

        def with_attachments(id: str) -> list[Item | str]:
            node = nodes[id]
            if id in reach.left_out:
                return [Item("left out", id, on=False)]
            sent = node.kind == "turn" and id in request.extras
            own = id if sent else Item("node", id, not node.archived, prices.get((id, ""), 0))
            # A long session has thousands of calls, so only the nearest turn lists those that are not sent.
            files = [
                (each.id, prices.get((id, each.id), 0))
                for each in (() if node.archived else node.attachments)
                if each.on or id == nearest
            ]
            listed = [Item("attachment", id, bool(tokens), tokens, file) for file, tokens in files]
            # A material that only holds a file needs no row besides its attachment's.
            return [*listed] if listed and node.kind == "file" and not node.question else [own, *listed]

        materials: list[Item | str] = []
        references: list[Item | str] = []
        conversation: list[Item | str] = []
        for id in reach.order:
            if (node := nodes[id]).plain and id not in reach.left_out:
                conversation.append(id)
            else:
                (conversation if is_spoken(node) else materials).extend(with_attachments(id))
        for wire, _ in reach.references:
            if nodes[wire.source].kind == "turn":
                references.append(Item("node", wire.source, tokens=prices[wire.source, ""]))
            else:
                materials += with_attachments(wire.source)
        sections: dict[str, Sequence[Item | str]] = {
            "wires": [Item("wire", wire.source, wire.on, other=wire.id) for wire in deciding_wires(request)],
            "tools": [Item("tools", request.target, tokens=tools.tokens)] if tools.tools else [],
            "role": [
                Item("role", part.node, tokens=part.tokens)
                for part in request.opening
                if part.layer == "role"
            ],
            "memory": [
                Item("memory", part.node, tokens=part.tokens, other=part.attachment)
                for part in request.opening + extras
                if part.layer == "memory"
            ],
            "materials": materials,
            "references": references,
            "conversation": conversation,
        }
        recalled = [part for part in extras if part.layer == "memory"]
        totals = {"conversation": request.conversation_tokens - sum(part.tokens for part in recalled)}
        totals["tools"] = tools.tokens
        for part in request.opening + recalled:
            totals[part.layer] = totals.get(part.layer, 0) + part.tokens
        self._items: list[Item | str] = []  # a bare id is a turn that is sent
        for name, items in sections.items():
            if items:
                self._items.append(Item("heading", name.title(), tokens=totals.get(name, 0)))
                self._items += items

    def position(self, item: Item | None) -> int:
        """Find the index that a row of an earlier checklist has in this one."""
        for index, each in enumerate(self._items if item else ()):
            if item and item.place == (("node", each, "") if isinstance(each, str) else each.place):
                return index
        return 0

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> Row[Item]: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Row[Item]]: ...
    def __getitem__(self, index: int | slice) -> Row[Item] | Sequence[Row[Item]]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        if index not in self._rows:
            if isinstance(item := self._items[index], str):
                parts = self.request.parts_of([self.request.canvas.nodes[item]])
                item = Item(
                    "node",
                    item,
                    tokens=sum(part.tokens for part in parts if part.node == item and not part.attachment),
                )
            self._rows[index] = self._row(item)
        return self._rows[index]

    def _row(self, item: Item) -> Row[Item]:
        palette, request = self._palette, self.request
        price = [(short(self._gauge.price(item.tokens)), palette.muted)]
        if item.kind == "heading":
            total = [("if switched", palette.dim)] if item.node == "Wires" else price
            return Row([(item.node, palette.heading)], right=total)
        node = request.canvas.nodes[item.node]
        style = palette.text if item.on else palette.dim
        box = checkbox(item.on, palette)
        switched = priced(request, partial(item.switch, target=request.target), self._gauge, palette)
        if item.kind == "tools":
            return Row([("    ", style), (", ".join(request.toolset.kits), style)], item, price)
        if item.kind == "role":
            return Row([("    ", style), (one_line(node.role, 200), style)], item, price)
        if item.kind == "memory":
            what = "Your profile" if item.other == "profile" else "Recalled history"
            return Row([("    ", style), (what, style)], item, price)
        if item.kind == "wire":
            return Row(wire_label(request, request.canvas.wires[item.other], palette), item, switched)
        if item.kind == "attachment":
            attachment = next(each for each in node.attachments if each.id == item.other)
            name = [("  " if node.kind == "turn" else "", style), box, (attachment.label, style)]
            return Row(
                name, item, price if item.on else switched if attachment.text else [("no text", palette.dim)]
            )
        title = [(node.title if node.question or node.kind != "turn" else "your question", style)]
        if node.id == request.target and item.on:
            return Row([(" ◉  ", palette.accent), *title], item, price)
        stale = [("↻ ", palette.warning)] if node.id in request.canvas.stale and item.on else []
        return Row([box, *stale, *title], item, price if item.on else switched)


def wire_label(request: Request, wire: Wire, palette: Palette) -> list[Piece]:
    nodes = request.canvas.nodes
    source = nodes[wire.source]
    kind = palette.dim if not wire.on else palette.accent if wire.kind == "path" else palette.reference
    direct = wire.target == request.target
    title = source.title if direct else one_line(source.title, 28)
    ending = f"  {gist(source.version)}" if direct else f" → {nodes[wire.target].title}"
    return [
        checkbox(wire.on, palette),
        (f"{KIND_NAMES[wire.kind].split()[0]:6}", kind),
        (title, palette.text if wire.on else palette.dim),
        (ending, palette.dim),
    ]
