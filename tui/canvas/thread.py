"""The thread is the cursor's path, read as one conversation. An entry is built when it comes into view."""

from collections.abc import Callable
from typing import NamedTuple

from ...core.base.text import one_line
from ...core.graph import branches
from ...core.graph.canvas import Canvas
from ...core.graph.edits import quoted
from ...core.graph.model import Node
from ...core.graph.signposts import branch_starts, merges_in
from ...core.graph.walk import reach
from ...core.layout.drawing import Lighting, glyph_of
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, paragraph
from ..widgets.cells import Piece, short
from .labels import badges, gist, heading
from .material_text import command_blocks, material_blocks
from .state import CanvasState
from .turn_text import turn_blocks


class Entry(NamedTuple):
    blocks: list[Block]
    rail: dict[int, Piece]  # what stands before a block's first line, where that is not the plain rail

    def add(self, sign: Piece, *blocks: Block) -> None:
        self.rail[len(self.blocks)] = sign
        self.blocks.extend(blocks)


class Thread:
    """Making one walks the path, so do that in a thread."""

    def __init__(self, state: CanvasState, palette: Palette, key: Callable[[str], str]) -> None:
        self._state, self._palette, self._key = state, palette, key
        request = state.request() if state.composing or not state.looking_ahead else None
        self.canvas: Canvas = request.canvas if request else state.canvas
        found = request.reach if request else reach(self.canvas, state.cursor)
        self._lighting = Lighting(found)
        self._draft = found.order[-1] if state.composing else ""
        spoken = (id for id in reversed(found.order[:-1]) if branches.is_spoken(self.canvas.nodes[id]))
        self.focus = next(spoken, self._draft) if state.composing else state.cursor
        self._later = [] if state.composing else state.onward()
        self.order = found.order + self._later
        self._walked, self._ahead = found.walked, set(self._later)
        merged = merges_in(self.canvas, found)
        starts, self._merges = branch_starts(self.canvas, found) if merged else ({}, [])
        self._starts = {id: (number, fork) for number, (id, fork) in enumerate(starts.items(), 1)}
        fork = None if state.composing else branches.nearest_fork(self.canvas, self.focus, self._later)
        self._switchable = fork[0] if fork else ""
        self._entries: dict[str, Entry] = {}

    @property
    def subject(self) -> object:
        """The reader's place is kept while this stays the same."""
        node = self.canvas.nodes[self.focus]
        if node.id == self._draft:
            return None
        return node.id, node.active, node.version.id, self._state.command

    @property
    def growing(self) -> bool:
        return self.canvas.nodes[self.focus].running

    @property
    def shows_end(self) -> bool:
        """What a command prints last matters most, while an answer is read from its start."""
        return self.canvas.nodes[self.focus].in_place or self._state.command is not None

    def renew(self) -> None:
        """Build again what is still arriving."""
        for id in (*self._state.jobs.generations, self.order[-1]):
            self._entries.pop(id, None)

    def entry(self, index: int) -> Entry:
        id = self.order[index]
        if id not in self._entries:
            self._entries[id] = self._build(self.canvas.nodes[id], index)
        return self._entries[id]

    def _build(self, node: Node, index: int) -> Entry:
        palette, entry = self._palette, Entry([], {})
        sent, here = self._lighting.sends(node), node.id == self.focus
        self._add_wires(entry, node)
        if node.id == self._draft:
            if not entry.blocks and len(self.order) == 1 and not self._state.command:
                entry.add(("", palette.dim), *self._invitation())
        elif here or sent:
            glyph = "◉" if here and glyph_of(node) == "●" else glyph_of(node)
            build = turn_blocks if node.kind == "turn" else material_blocks
            blocks = build(self._state, self.canvas, node, here, palette, self._key)
            entry.add((glyph, palette.accent if sent else palette.dim), *blocks)
            if blocks[1:]:
                entry.blocks.append(BLANK)
        else:
            glyph = {"●": "○", "■": "□"}.get(glyph_of(node), glyph_of(node))
            entry.add((glyph, palette.dim), self._folded(node))
        self._add_reviews(entry, node)
        self._add_fork(entry, node)
        if index == len(self.order) - 1 and (command := self._state.command):
            entry.add(("■", palette.accent), *command_blocks(command, palette, self._key))
        return entry

    def _folded(self, node: Node) -> Block:
        dim = self._palette.dim
        why = "archived" if node.archived else "" if node.id in self._ahead else "left out"
        stale = badges(node, node.id in self._state.stale, self._palette)
        return Block(((f"{heading(node)}  {gist(node.version)}", dim),), right=(*stale, (f" {why}", dim)))

    def _add_wires(self, entry: Entry, node: Node) -> None:
        palette, nodes = self._palette, self.canvas.nodes
        if node.id in self._merges:
            merged = f"{len(branches.before(self.canvas, node.id))} branches merge here"
            entry.add(("├╯", palette.accent), Block(((merged, palette.muted),), right=()))
        if node.id in self._starts:
            number, fork = self._starts[node.id]
            origin = f", after {quoted(nodes[fork])}" if fork else ""
            entry.add(("├╮", palette.accent), Block(((f"Branch {number}{origin}", palette.muted),), right=()))
        for wire in self.canvas.incoming[node.id]:
            source = nodes[wire.source]
            title = one_line(heading(source), 200)
            if not wire.on and not node.anchor:
                line = Block(((title, palette.dim),), right=(("switched off", palette.dim),))
                entry.add(("┊╳", palette.dim), line)
            elif wire.kind != "path" and self._lighting.carries(wire):
                how = "quoted" if wire.kind == "quote" else "full reference"
                price = short(self._state.gauge.price(source.tokens))
                line = Block(((title, palette.reference),), right=((f"{how} · {price}", palette.dim),))
                entry.add(("├╌", palette.reference), line)

    def _add_reviews(self, entry: Entry, node: Node) -> None:
        palette = self._palette
        for wire in self.canvas.outgoing[node.id]:
            critic = self.canvas.nodes[wire.target]
            if wire.watch and wire.on and critic.reviewer and not critic.archived:
                said = "reading…" if critic.running else gist(critic.version)
                pieces = (f"{critic.branch or 'reviewer'}  ", palette.reference), (said, palette.muted)
                entry.add(("├╌", palette.reference), Block(pieces, right=(("not sent", palette.dim),)))

    def _add_fork(self, entry: Entry, node: Node) -> None:
        following = branches.after(self.canvas, node.id) if branches.is_spoken(node) else []
        if others := [id for id in following if id not in self._walked and id not in self._ahead]:
            palette, key = self._palette, self._key
            named = "1 other branch" if len(others) == 1 else f"{len(others):,} other branches"
            titles = " · ".join(self.canvas.nodes[id].title for id in others[:4])
            keys = f"{key('previous_branch')} {key('next_branch')}"
            hint = ((keys, palette.accent), (" switch", palette.dim)) if node.id == self._switchable else ()
            line = Block(((named, palette.muted), (f"  {titles}", palette.dim)), right=hint)
            entry.add(("├─", palette.dim), line)

    def _invitation(self) -> list[Block]:
        palette, key = self._palette, self._key
        offers = (
            (key("mention"), "wires in a file, a folder or a pattern"),
            (key("run_command"), "runs a command, and wires in its output"),
            (key("tools"), "lets the model read the project, or search"),
            (key("preview_draft"), "shows the exact request"),
            (key("palette"), "finds any command by its name"),
            (key("leave_composer"), "goes to the graph, to branch and prune"),
        )
        lines = [paragraph((f"{keys:8}", palette.accent), (text, palette.muted)) for keys, text in offers]
        opening = paragraph(("Ask anything. The model gets what you see here, and no more.", palette.text))
        return [BLANK, opening, BLANK, *lines]
