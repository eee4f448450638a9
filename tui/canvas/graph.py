"""The graph pane draws the canvas as lanes, as a tree or as the map."""

from collections.abc import Sequence

from rich.style import Style
from textual import events
from textual.message import Message
from textual.strip import Strip

from ...core.graph.model import Node
from ...core.layout.drawing import MARK_GLYPHS, Lighting, Line, Stroke, glyph_of
from ...core.layout.map import FOLD_GLYPH, Map
from ...core.layout.tree import Tree
from ..widgets.cells import Piece, fit, short, under_cursor
from ..widgets.lines import LineView, scrolled
from .labels import badges, gist, heading
from .state import CanvasState

_UNLIT_GLYPHS = {"●": "○", "■": "□"}
_SELECTED = "✓"
_PRICED_WIDTH = 48  # a narrower pane stands beside the thread, which has the prices and badges


class GraphView(LineView):
    class Moved(Message):
        pass

    def __init__(self, state: CanvasState) -> None:
        super().__init__()
        self.state = state
        self.welcome: list[list[Piece]] = []  # shown while the canvas is empty
        self.spotlight: Sequence[str] = ()  # a run to light, in place of the cursor's context
        self._top = 0
        self._drawn_for: object = None
        self._lines: dict[int, Line] = {}
        self._strips: dict[object, Strip] = {}

    def move(self, lines: int) -> None:
        state, drawing = self.state, self.state.drawing
        if state.cursor and not self.spotlight:
            step = 1 if lines > 0 else -1
            start = max(0, min(drawing.line_of(state.cursor) + lines, drawing.height - 1))
            ahead = range(start, drawing.height if step > 0 else -1, step)
            self.go_to(
                next(filter(None, (self._line(y).node for y in ahead)), drawing.order[-1 if step > 0 else 0])
            )

    def jump(self, to_end: bool) -> None:
        if order := self.state.drawing.order:
            self.go_to(order[-1 if to_end else 0])

    def go_to(self, node: str) -> None:
        if node != self.state.cursor:
            self.state.cursor = node
            self.repaint()
            self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and not self.spotlight and self._top + offset.y < self.state.drawing.height:
            line = self._line(self._top + offset.y)
            target = line.node or (line.pointer.target if line.pointer else "")
            if target in self.state.drawing.layout.place:
                self.go_to(target)

    def _line(self, y: int) -> Line:
        state = self.state
        drawn_for = (state.drawing, state.stale, state.gauge, self.size.width, self.palette, self._top)
        if drawn_for != self._drawn_for:
            self._drawn_for, self._lines, self._strips = drawn_for, {}, {}
        if y not in self._lines:
            self._lines[y] = state.drawing.line(y)
        return self._lines[y]

    def paint(self, width: int, height: int) -> list[Strip]:
        state, total = self.state, self.state.drawing.height
        if not total:
            return [fit(line, [], width) for line in self.welcome]
        top = self._top = scrolled(self._top, state.drawing.line_of(state.cursor), total, height)
        lines = {y: self._line(y) for y in range(top, min(total, top + height))}
        # Lanes align their titles, whereas a tree indents them to show depth.
        gutter = 0 if isinstance(state.drawing, Tree) else max(len(line.strokes) for line in lines.values())
        lighting = Lighting.of_run(self.spotlight) if self.spotlight else state.lighting()
        strips = []
        for y, line in lines.items():
            lit = tuple(any(map(lighting.carries, stroke.wires)) for stroke in line.strokes)
            look = self._look(state.canvas.nodes[line.node], lighting) if line.node else None
            key = y, lit, look
            if key not in self._strips:
                self._strips[key] = self._strip(line, lit, lighting, gutter, width - 1)
            strips.append(self._strips[key])
        return self.with_scroll_bar(strips, top / total, (top + height) / total)

    def _look(self, node: Node, lighting: Lighting) -> object:
        """All that a row's look depends on, besides the drawing."""
        state = self.state
        flags = (
            node.id == state.cursor and not self.spotlight,
            node.id in state.selected,
            not state.matches.isdisjoint(state.stretches.get(node.id) or (node.id,)),
            state.changed_files.get(node.id),
        )
        sent = lighting.sends(node)
        return flags, sent, not sent and node.id in lighting.titles

    def _strip(self, line: Line, lit: tuple[bool, ...], lighting: Lighting, gutter: int, width: int) -> Strip:
        state, palette = self.state, self.palette
        node = state.canvas.nodes.get(line.node)
        here = line.node == state.cursor and not self.spotlight
        sent = node is not None and lighting.sends(node)
        left: list[Piece] = [
            (_SELECTED, palette.good)
            if line.node in state.selected
            else ("▌" if here else " ", palette.accent)
        ]
        for stroke, carries in zip(line.strokes, lit, strict=True):
            if node and stroke.node:
                glyph = glyph_of(node)
                glyph = (
                    _UNLIT_GLYPHS.get(glyph, glyph) if not sent else "◉" if here and glyph == "●" else glyph
                )
                glyph = FOLD_GLYPH if node.id in state.stretches else glyph
                colour = palette.good if node.copied_from or node.condensed_from else palette.accent
                left.append((glyph, colour if sent else palette.dim))
            elif stroke.text == " " or left[-1][1] is (style := self._wire_style(stroke, carries)):
                left[-1] = (left[-1][0] + stroke.text, left[-1][1])  # fewer pieces are quicker to draw
            else:
                left.append((stroke.text, style))
        left.append((" " * (1 + max(0, gutter - len(line.strokes))), palette.dim))
        if line.pointer:
            style = palette.muted if lighting.carries(line.pointer) else palette.dim
            return fit([*left, (f"into {state.canvas.nodes[line.pointer.target].title}", style)], [], width)
        if node is None:
            return fit(left, [], width)
        if isinstance(state.drawing, Map):
            from .map_rows import map_row

            first = next(filter(None, (self._line(y).node for y in range(self._top, state.drawing.height))))
            words, right = map_row(state, state.drawing, node, sent, node.id == first, width, palette)
            strip = fit([*left, *words], right, width)
            return under_cursor(strip, palette) if here else strip

        style = palette.text if sent else palette.muted if here or node.id in lighting.titles else palette.dim
        if node.version.mark:
            left.append((f"{MARK_GLYPHS[node.version.mark]} ", palette.warning if sent else palette.dim))
        if node.source and "compacted" in node.source.flags:
            left.append(("═ compacted ═ ", palette.warning if sent else palette.dim))
        if node.branch:
            left.append((f"[{node.branch}] ", palette.reference if sent else palette.dim))
        title = palette.highlight if node.id in state.matches else style + Style(strike=node.archived or None)
        left += [
            (heading(node), title),
            (f"  {gist(node.version)}".rstrip(), palette.muted if sent else palette.dim),
        ]
        right = badges(node, node.id in state.stale, palette)
        if change := state.changed_files.get(node.id):
            right.insert(0, (f" ! file {change}", palette.warning))
        if isinstance(state.drawing, Tree) and (hidden := state.drawing.layout.hidden.get(node.id)):
            right.insert(0, (f"▸ {hidden:,} more", palette.accent))
        if width >= _PRICED_WIDTH:
            price = short(state.gauge.price(node.tokens))
            right.append((f"{price:>6}", palette.muted if sent else palette.dim))
        else:
            right = right[:1]
        strip = fit(left, right, width)
        return under_cursor(strip, palette) if here else strip

    def _wire_style(self, stroke: Stroke, carries: bool) -> Style:
        if not carries:
            return self.palette.dim
        is_path = any(wire.on and wire.kind == "path" for wire in stroke.wires)
        return self.palette.accent if is_path else self.palette.reference
