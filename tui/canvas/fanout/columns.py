"""This dialog streams several answers side by side, or one at a time where there is no room."""

from math import ceil

from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from ....core.base.text import one_line
from ....core.graph.model import Node
from ....core.layout.drawing import MARK_GLYPHS, MARK_NAMES
from ...dialogs.dialog import Dialog, navigate
from ...page import WIDE
from ...widgets.blocks import Block, markdown, paragraph
from ...widgets.cells import Piece, Pieces, width_of
from ...widgets.document import Document
from ...widgets.footer import Hints
from ...widgets.lines import Bar
from ...widgets.panes import Panes
from ..labels import STATUS_BADGES, heading
from ..state import CanvasState

NARROWEST, LOWEST = 38, 16  # the cells and the lines that an answer needs to be read
FRAME_SECONDS = 0.2
_STEPS = {"l": 1, "right": 1, "tab": 1, "h": -1, "left": -1, "shift+tab": -1}


class Columns(Dialog[str]):
    """Its result is the key of what to do with the `current` turn, or with those that are `checked`."""

    DEFAULT_CSS = "Columns > #columns { layout: grid; height: 1fr; }"

    def __init__(self, state: CanvasState, ids: list[str], checked: set[str]) -> None:
        self._turns = {id: state.canvas.nodes[id] for id in ids}
        questions = {heading(node) for node in self._turns.values()}
        self._one_question = len(questions) == 1
        super().__init__(questions.pop() if self._one_question else "Side by side", tall=True)
        self._state, self._ids, self._checked = state, ids, checked
        self.current = state.cursor if state.cursor in ids else ids[0]
        self._names = [f"answer-{number}" for number in range(len(ids))]  # A node's id may be no widget's.
        self._documents = {name: Document() for name in self._names}
        self._panes = Panes(self._documents)
        self._grid = Widget(*self._panes.frames.values(), id="columns")
        self._tabs = Bar(self._tab_line)
        self._shown: dict[str, object] = {}

    def compose(self) -> ComposeResult:
        self._arrange()
        yield self._tabs
        yield self._grid

    def on_mount(self) -> None:
        self._show()
        self.set_interval(FRAME_SECONDS, self._show)

    def on_resize(self) -> None:
        self._arrange()
        self._show()

    def on_click(self, event: events.Click) -> None:
        if (pane := self._panes.at(event.screen_offset)) is not None:
            self._go_to(self._names.index(pane))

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
        index = self._ids.index(self.current)
        self.workbench.footer.expire()
        if key in _STEPS:
            self._go_to((index + _STEPS[key]) % len(self._ids))
        elif key in ("enter", "+", "m", "r"):
            self.finish(key)
        elif key == "space":
            self._checked ^= {self.current}
            self._show()
        elif key == "S" and (generation := self._state.jobs.generations.get(self.current)):
            generation.stop()
        else:
            navigate(self._documents[self._names[index]], key)
        self.workbench.footer.repaint()
        return True

    def _go_to(self, index: int) -> None:
        self.current = self._ids[index]
        self._arrange()
        self._show()

    def _arrange(self) -> None:
        (width, height), total = self.app.size, len(self._ids)
        across = (width - 2) // NARROWEST if width >= WIDE else 1
        rows = max(1, min(ceil(total / across), (height - 6) // LOWEST)) if across > 1 else 1
        across = min(across, ceil(total / rows))
        self._grid.styles.grid_size_columns, self._grid.styles.grid_size_rows = across, rows
        room = across * rows
        first = min(self._ids.index(self.current) // room * room, max(0, total - room))
        for index, frame in enumerate(self._panes.frames.values()):
            frame.display = first <= index < first + room

    def _show(self) -> None:
        state, titles = self._state, {}
        generations, was_running = state.jobs.generations, self._turns[self.current].running
        for (pane, document), id in zip(self._documents.items(), self._ids, strict=True):
            # A turn that was deleted elsewhere stays as it was last seen.
            node = self._turns[id] = state.canvas.nodes.get(id, self._turns[id])
            generation = generations.get(id)
            titles[pane] = " · ".join(filter(None, (self._speaker(node, whole=True), _standing(node))))
            text = generation.text if generation else node.answer
            doing = ""
            if node.running and not text:
                doing = "thinking" if generation and generation.reasoning else "waiting for the model"
            shown = text, doing, node.version.notice
            # The canvas shows the end of an answer a moment after its generation has gone.
            lags = node.running and not generation and id in self._shown
            if self._panes[pane].display and shown != self._shown.get(id) and not lags:
                document.show(self._blocks(*shown), id in self._shown, follow=node.running)
                self._shown[id] = shown
        self._panes.label(titles, self._names[self._ids.index(self.current)], self.workbench.palette)
        self._tabs.repaint()
        if was_running != self._turns[self.current].running:
            self.workbench.footer.repaint()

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
