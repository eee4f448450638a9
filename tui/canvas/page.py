"""The canvas page lays out its panes and keeps them in step with the store."""

import asyncio
import time
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from ...core.base.text import count, visible
from ...core.graph.edits import Edit
from ...core.graph.model import MATERIALS
from ...core.layout.map import Map
from ...core.store.workspace import Saved
from ..keys.keymap import TYPING_SCOPES, Command
from ..page import STREAM_SECONDS, Page, with_tabs
from ..widgets.cells import Piece, Pieces
from ..widgets.lines import Bar, LineView
from .composer import Composer
from .draft_recall import DraftRecall
from .follower import Follower
from .graph import GraphView
from .inspector import Content, Inspector, content_of
from .kits import load_canvas_tools
from .state import CanvasState

if TYPE_CHECKING:
    from .reader.view import ReaderView

FILE_CHECK_SECONDS = 3


class CanvasPage(Page):
    other_scopes = (
        "stretch",
        "material",
        "text",
        "reader",
        "graph",
        "inspector",
        "checklist",
        "recall",
        "composer",
    )

    def __init__(self, state: CanvasState) -> None:
        super().__init__()
        self.state = state
        state.composing = False
        state.close_reader()
        self.reader: ReaderView | None = None
        self._files_checked = float("-inf")
        self.graph = GraphView(state)
        self.inspector = Inspector(state)
        self.follower = Follower(self, state.workspace)
        self.draft_recall = DraftRecall(self, state)
        self.composer = Composer(self, state, self.draft_recall)
        self._heading = Bar(partial(header, self, state), id="header")
        self.graph_pane = Widget(self.graph, classes="pane")
        self._panes = Widget(self.graph_pane, self.inspector, id="panes")
        self._arranged: object = None
        self._streamed: object = None

    def compose(self) -> ComposeResult:
        self._arrange()
        yield self._heading
        yield self._panes
        yield self.composer
        yield self.footer

    async def on_mount(self) -> None:
        self._stream = self.set_interval(STREAM_SECONDS, self._show_stream, pause=True)
        if self.state.unnamed and not self.state.cursor:
            await self.composer.open()
            self.draft_recall.begin()
        self.follow()
        self.call_after_refresh(lambda: self.workbench.spawn(self._opened()))

    async def _opened(self) -> None:
        await self.caught_up()
        await asyncio.to_thread(
            self.workbench.services.store.remember, "", "last canvas", self.state.workspace.id
        )
        await self.follower.ensure()
        if self.state.composing:
            before = self.state.canvas_tools
            await load_canvas_tools(self, self.state, asked=False)
            if self.state.canvas_tools is not before:
                await self.sync()

    async def retire(self) -> None:
        self.draft_recall.end()
        await self.follower.end()
        await super().retire()

    @property
    def view(self) -> LineView:
        if self.state.inspecting:
            return self.inspector.view
        return self.reader if self.reader and self.state.reading else self.graph

    @property
    def shares_width(self) -> bool:
        return self.wide and not self.state.zoomed

    def key(self, command: str) -> str:
        """While the composer is open, the canvas's keys are only text until it is left."""
        keymap = self.workbench.keymap
        if not self.state.composing or keymap[command].scope in TYPING_SCOPES or not keymap[command].keys:
            return keymap.key(command)
        if command == "stop":
            return keymap.key("stop_or_leave")
        return f"{keymap.key('leave_composer')} {keymap.key(command)}"

    def scopes(self) -> list[str]:
        state = self.state
        if state.composing:
            return ["composer", "anywhere"]
        if state.reading and not state.inspecting:
            return ["reader", "page", "anywhere"]
        lists = {"context": ["checklist"], "recall": ["recall"], "turn": ["text"]}
        material = ["material"] if state.cursor and state.node.kind in MATERIALS else []
        row = ["stretch"] if state.cursor in state.stretches else material
        pane = [*lists.get(state.tab, ()), "inspector", *material] if state.inspecting else [*row, "graph"]
        return [*pane, "canvas", "page", "anywhere"]

    def hinted(self, command: Command) -> bool:
        needs_node = command.scope == "canvas" and command.id not in ("ask", "undo")
        if command.id == "regenerate" and self.state.cursor and self.state.node.kind != "turn":
            return False
        return super().hinted(command) and bool(self.state.cursor or not needs_node)

    async def commit(self, edit: Edit, follow: bool = False) -> Saved:
        """Save an edit, then show it. With `follow`, the cursor goes to what it made."""
        saved = await asyncio.to_thread(self.state.workspace.commit, edit)
        if saved.label:
            self.state.previewed = None
        await self.sync(saved.subject if follow else "")
        if saved.label:
            self.say(f"Done: {saved.label}", then="undo")
        else:
            self.say("Nothing changed.")
        return saved

    async def sync(self, cursor: str = "") -> None:
        """Show the newest canvas. Its lighting and its price change in one frame."""
        state = self.state
        async with self.syncing:
            if self.retired:
                return
            state.adopt(await asyncio.to_thread(state.draw, cursor), cursor)
            state.jobs.stop_orphans(state.workspace.canvas)
            self.composer.context_tokens, self.composer.masked, content = await asyncio.to_thread(
                self._details
            )
            if self.is_attached:
                self._arrange()
                self.inspector.show(content)
                if state.composing and state.tab == "recall" and self.inspector.display:
                    self.draft_recall.note_seen()
                self.redraw()
                (self._stream.resume if state.jobs.busy else self._stream.pause)()

    async def paste(self, text: str) -> bool:
        if self.state.composing:
            self.state.note_pasted()
            return False
        keymap = self.workbench.keymap
        from ...importers.materials.locations import names_a_source

        if names_a_source(text):
            self.workbench.perform(keymap["bring_in"], text.strip())
            return True
        await keymap["ask"].run(self)
        self.state.note_pasted()
        return False

    async def save(self, leaving: bool = False) -> None:
        self.composer.read()
        await asyncio.to_thread(self.state.save, leaving)

    def _details(self) -> tuple[int, int, Content]:
        if self.state.composing:
            self.state.look_for_changes()
        self.composer.find_reviewers()
        masked = len(self.state.preview().masked) if self.state.composing else 0
        return self.state.price(), masked, content_of(self.state, self.palette, self.key)

    def on_graph_view_moved(self) -> None:
        self.follow()

    def on_reader_view_moved(self) -> None:
        """Move the cursor to what was asked about the passage, so that it shows beside the reader."""
        state = self.state
        threads = state.reading.threads_here() if state.reading else []
        if threads and state.cursor not in threads and threads[-1] in state.drawing.layout.place:
            state.cursor = threads[-1]
        self._arrange()
        self.follow()

    def on_resize(self) -> None:
        self._arrange()

    def on_click(self, event: events.Click) -> None:
        state, place = self.state, event.screen_offset
        if self.dialog or state.composing or not self._panes.region.contains_point(place):
            return
        state.inspecting = self.inspector.display and self.inspector.region.contains_point(place)
        x, y = place - self.inspector.region.offset
        if state.inspecting and y == 0:
            state.tab = self.inspector.tab_at(x) or state.tab
        self.workbench.spawn(self.sync())

    def _arrange(self) -> None:
        state, palette = self.state, self.palette
        reading, title = state.reading, state.view.title()
        if isinstance(state.drawing, Map) and state.drawing.by_time:
            title = "Map, by time"
        if reading and self.reader:
            self.reader.show(reading)
            title = reading.title
        shared = self.shares_width
        wanted = shared, state.inspecting, state.composing, title, bool(reading), state.tab, palette
        if wanted == self._arranged:
            return
        self._arranged = wanted
        # The composer belongs to the thread, except under a document that is being read.
        inspecting = state.inspecting or (state.composing and reading is None)
        for pane, active in ((self.graph_pane, not inspecting), (self.inspector, inspecting)):
            pane.display = shared or active or (reading is not None and pane is self.graph_pane)
            pane.set_class(active and not state.composing, "active")
        # With no room beside the reader, the answer streams under it.
        self._panes.set_class(reading is not None and not shared, "stacked")
        self._panes.set_class(reading is None and shared and state.tab == "turn", "threaded")
        self.graph.display = reading is None
        if self.reader:
            self.reader.display = reading is not None
        self.graph_pane.border_title = Text(visible(title), palette.heading)
        extras = f"{self.key('palette')}: by time, takeaways" if state.view == "map" and not reading else ""
        self.graph_pane.border_subtitle = Text(extras, palette.dim)
        self.inspector.border_title = self.inspector.title(palette)
        offers = (
            ("ask", "ask the first question"),
            ("note", "add a note"),
            ("bring_in", "bring in a file or a web page"),
            ("canvases", "open another canvas"),
        )
        self.graph.welcome = [
            [],
            [("  Each question and its answer is a node.", palette.muted)],
            [("  What is wired into it is what the model gets.", palette.muted)],
            [],
            *([(f"  {self.key(id)}  ", palette.accent), (text, palette.text)] for id, text in offers),
        ]

    def _show_stream(self) -> None:
        state = self.state
        if self.dialog and self.dialog.has_class("tall"):
            return  # It hides the thread.
        sizes = [(each.node, each.progress) for each in state.jobs.generations.values() if each.call]
        streamed = sizes, state.command and state.command.size
        if streamed != self._streamed and self.inspector.display and self.inspector.thread.display:
            self._streamed = streamed
            self.inspector.thread.renew()

    async def poll(self) -> None:
        await self.save()
        state = self.state
        await asyncio.to_thread(state.workspace.refresh)
        if (newest := state.workspace.canvas) is not state.canvas:
            # This is said before the sync, or it could replace the reply to a key pressed meanwhile.
            if state.composing and any(id not in newest.nodes for id in state.next_question.sources):
                self.say(
                    "A node that you are asking from was removed elsewhere. Check the context.", "warning"
                )
            await self.sync()
            await self.follower.ensure()
        await self.check_files()
        if state.composing and await asyncio.to_thread(state.look_for_changes):
            await self.sync()
        self._arrange()
        self._heading.repaint()

    async def check_files(self, now: bool = False) -> None:
        from ...services.materials import changed_files

        if now or time.monotonic() > self._files_checked + FILE_CHECK_SECONDS:
            self._files_checked = time.monotonic()
            changed = await asyncio.to_thread(changed_files, self.state.canvas)
            if changed != self.state.changed_files:
                self.state.changed_files = changed
                await self.sync()


def header(page: Page, state: CanvasState, width: int) -> tuple[Pieces, Pieces]:
    canvas, palette = state.canvas, page.palette
    stale = len(state.stale) - len(state.stale & canvas.archived)
    elsewhere = any(
        jobs.busy for id, jobs in page.workbench.jobs.items() if id not in ("", state.workspace.id)
    )
    facts = [
        (state.workspace.erased and "erased elsewhere; nothing here is saved", palette.error),
        (
            state.workspace.deleted
            and not state.workspace.erased
            and f"deleted elsewhere; {page.key('canvases')} restores it",
            palette.error,
        ),
        (page.wide and count(len(canvas.nodes), "node"), palette.dim),
        (
            len(state.drawing.canvas.nodes) < len(canvas.nodes) and f"{page.key('twin')} shows the original",
            palette.good,
        ),
        (stale and f"↻ {stale:,} stale", palette.warning),
        (elsewhere and "answering on another canvas", palette.accent),
        (state.selected and f"✓ {len(state.selected)} selected", palette.good),
        (state.phrase and f"{len(state.matches):,} found", palette.muted),
        *((status, palette.accent) for status in state.jobs.statuses),
    ]
    left: list[Piece] = [(f" {state.workspace.name} ", palette.strong)]
    left += [(f"  {text}", style) for text, style in facts if text]
    if model := state.model:
        right = [
            (model.name.rpartition("/")[2][:30], palette.muted),
            (f" · {model.endpoint.name} ", palette.dim),
        ]
    else:
        right = [
            ("no model · ", palette.dim),
            (page.key("connect"), palette.accent),
            (" connects ", palette.dim),
        ]
    return with_tabs(page, "canvas_page", left, right, width)
