"""This dialog streams several answers side by side, or one at a time where there is no room."""

from functools import partial
from math import ceil

from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from ....core.base.text import one_line
from ....core.graph.model import Node
from ....core.layout.drawing import MARK_GLYPHS, MARK_NAMES
from ...dialogs.dialog import Dialog, navigate
from ...keys.keymap import cycled
from ...page import WIDE
from ...widgets.blocks import Block, markdown, paragraph
from ...widgets.cells import Piece, Pieces, width_of
from ...widgets.document import Document
from ...widgets.footer import Hints
from ...widgets.lines import Bar
from ..labels import STATUS_BADGES, heading
from ..state import CanvasState

NARROWEST, LOWEST = 38, 16  # the cells and the lines that an answer needs to be read
FRAME_SECONDS, COLUMNS_A_FRAME = 0.125, 2
_STEPS = {"l": 1, "right": 1, "tab": 1, "h": -1, "left": -1, "shift+tab": -1}


class Columns(Dialog[str]):
    """Its result is the key of what to do with the `current` turn, or with those that are `checked`.

    The current column is told by its heading and not by its frame, so that a key repaints only a few lines.
    """

    DEFAULT_CSS = """
    Columns > #columns { layout: grid; height: 1fr; grid-gutter: 0 1; }
    Columns .column { height: 100%; }
    """

    def __init__(self, state: CanvasState, ids: list[str], checked: set[str]) -> None:
        self._turns = {id: state.canvas.nodes[id] for id in ids}
        questions = {heading(node) for node in self._turns.values()}
        self._one_question = len(questions) == 1
        super().__init__(questions.pop() if self._one_question else "Side by side", tall=True)
        self._state, self._ids, self._checked = state, ids, checked
        self.current = state.cursor if state.cursor in ids else ids[0]
        self._documents = {id: Document() for id in ids}
        self._headings = {id: Bar(partial(self._heading_line, id)) for id in ids}
        self._columns = {id: Widget(self._headings[id], self._documents[id], classes="column") for id in ids}
        self._grid = Widget(*self._columns.values(), id="columns")
        self._tabs = Bar(self._tab_line)
        self._in_view: list[str] = []
        self._shown: dict[str, object] = {}
        self._frames = 0

    def compose(self) -> ComposeResult:
        self._arrange()
        yield self._tabs
        yield self._grid

    def on_mount(self) -> None:
        self._show(self._in_view)
        self.set_interval(FRAME_SECONDS, self._next_frame)

    def on_resize(self) -> None:
        self._arrange()
        self._show(self._in_view)

    def on_click(self, event: events.Click) -> None:
        for id in self._in_view:
            if self._columns[id].region.contains_point(event.screen_offset):
                self._go_to(id)

    def hints(self) -> Hints:
        last = ("S", "stop") if self._turns[self.current].running else ("r", "again")
        return [
            ("h/l", "next"),
            ("enter", "keep"),
            ("space", "check"),
            ("+", "merge"),
            ("m", "rule out"),
            last,
        ]

    async def press(self, key: str) -> bool:
        self.workbench.footer.expire()
        if key in _STEPS:
            self._go_to(cycled(self._ids, self.current, _STEPS[key]))
        elif key in ("enter", "+", "m", "r"):
            self.finish(key)
        elif key == "space":
            self._checked ^= {self.current}
            self._show([])
        elif key == "S" and (generation := self._state.jobs.generations.get(self.current)):
            generation.stop()
        else:
            navigate(self._documents[self.current], key)
        self.workbench.footer.repaint()
        return True

    def _go_to(self, id: str) -> None:
        self.current = id
        if hidden := id not in self._in_view:
            self._arrange()
        self._show(self._in_view if hidden else [])

    def _arrange(self) -> None:
        (width, height), total = self.app.size, len(self._ids)
        across = (width - 2) // NARROWEST if width >= WIDE else 1
        rows = max(1, min(ceil(total / across), (height - 6) // LOWEST)) if across > 1 else 1
        across = min(across, ceil(total / rows))
        self._grid.styles.grid_size_columns, self._grid.styles.grid_size_rows = across, rows
        room = across * rows
        first = min(self._ids.index(self.current) // room * room, max(0, total - room))
        self._in_view = self._ids[first : first + room]
        for id, column in self._columns.items():
            column.display = id in self._in_view

    def _next_frame(self) -> None:
        """Many columns take turns, so that no key waits for all of them to be drawn."""
        self._frames += 1
        turns = ceil(len(self._in_view) / COLUMNS_A_FRAME)
        self._show(self._in_view[self._frames % turns :: turns])

    def _show(self, ids: list[str]) -> None:
        """Bring all the headings up to date, and the texts of some columns."""
        nodes, was_running = self._state.canvas.nodes, self._turns[self.current].running
        # A turn that was deleted elsewhere stays as it was last seen.
        self._turns = {id: nodes.get(id, node) for id, node in self._turns.items()}
        for id in ids:
            self._show_text(self._turns[id])
        for bar in (self._tabs, *map(self._headings.__getitem__, self._in_view)):
            bar.repaint()
        if was_running != self._turns[self.current].running:
            self.workbench.footer.repaint()

    def _show_text(self, node: Node) -> None:
        generation = self._state.jobs.generations.get(node.id)
        text, doing = generation.text if generation else node.answer, ""
        if node.running and not text:
            doing = "thinking" if generation and generation.reasoning else "waiting for the model"
        shown, before = (text, doing, node.version.notice), self._shown.get(node.id)
        # The canvas holds the end of an answer only a moment after its generation has gone.
        lags = node.running and not generation and before
        if shown != before and not lags:
            self._documents[node.id].show(self._blocks(*shown), before is not None, follow=node.running)
            self._shown[node.id] = shown

    def _heading_line(self, id: str, width: int) -> tuple[Pieces, Pieces]:
        palette, node, here = self.workbench.palette, self._turns[id], id == self.current
        rule, line = ("━", palette.accent) if here else ("─", palette.border)
        title = " · ".join(filter(None, (self._speaker(node, whole=True), _standing(node))))
        pieces = [(rule, line), (f" {title} ", palette.heading if here else palette.muted)]
        return [*pieces, (rule * (width - width_of(pieces)), line)], ()

    def _blocks(self, text: str, doing: str, notice: str) -> list[Block]:
        palette = self.workbench.palette
        blocks = [paragraph((f"! {notice}", palette.warning))] if notice else []
        return blocks + ([paragraph((f"▌ {doing}", palette.dim))] if doing else markdown(text))

    def _speaker(self, node: Node, whole: bool = False) -> str:
        model = node.version.model.rpartition("/")[2]
        name = node.branch or ("" if self._one_question else one_line(node.title, 24))
        both = " · ".join(filter(None, (name, model if whole or node.model or not name else "")))
        return f"{'✓ ' if node.id in self._checked else ''}{both or node.id[:8]}"

    def _tab_line(self, width: int) -> tuple[Pieces, Pieces]:
        palette, index = self.workbench.palette, self._ids.index(self.current)
        tabs: list[Piece] = []
        for node in self._turns.values():
            sign = "…" if node.running else "!" if node.version.status != "done" else ""
            sign = MARK_GLYPHS[node.version.mark] if node.version.mark else sign
            style = palette.heading + palette.cursor if node.id == self.current else palette.muted
            tabs.append((f" {one_line(self._speaker(node), 30)}{sign and ' '}{sign} ", style))
        place = [(f"{index + 1} of {len(tabs)} ", palette.dim)]
        first = 0
        while first < index and width_of([*tabs[first : index + 1], *place]) >= width:
            first += 1
        return tabs[first:], place


def _standing(node: Node) -> str:
    if node.archived:
        return "archived"
    return MARK_NAMES[node.version.mark] if node.version.mark else STATUS_BADGES.get(node.version.status, "")
