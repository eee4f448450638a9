"""This holds one canvas as the user has it on screen. Widgets read this state, and commands change it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.graph import branches
from ...core.graph.canvas import Canvas
from ...core.graph.context import Request, compile_request
from ...core.graph.model import Node
from ...core.graph.recall import Recall
from ...core.graph.toolset import Toolset
from ...core.graph.walk import reach, walk
from ...core.layout.drawing import Lighting
from ...core.layout.lanes import Lanes
from ...core.layout.map import Map, map_of
from ...core.layout.tree import Tree, TreeLayout, outline_parent
from ...core.materials.drafts import ChangedFile, Draft, keep_unsent, unsent
from ...core.models.endpoint import Model
from ...core.store.records import CanvasEntry
from ...core.store.unsaved import UnsavedEdits
from ...services import answers
from ...services.home import Services
from ..jobs import Jobs

if TYPE_CHECKING:
    from ...core.condense.review import Review
    from ...core.memory.profile.profile import Proposal
    from ...importers.materials.shell_command import ShellCommand
    from .intake import Intake
    from .reader.reading import Reading

View = Literal["lanes", "tree", "map"]
Tab = Literal["turn", "context", "recall", "receipt"]

# Up to this many nodes, a price is worked out while its row is drawn.
SMALL = 300


class Place(Struct):
    cursor: str
    view: View
    folded: frozenset[str] = frozenset()


class Picture(NamedTuple):
    canvas: Canvas
    drawing: Lanes | Tree | Map  # of that canvas, without the originals that are folded away


class CanvasState:
    def __init__(self, services: Services, entry: CanvasEntry, jobs: Jobs, node: str | None = None) -> None:
        self.services, self.jobs = services, jobs
        self.workspace, store, settings = services.workspace(entry), services.store, services.settings
        self.review: Review | None = None
        place = store.recall(entry.id, "place", Place, Place("", settings.view))
        self.cursor, self.view, self.folded = place.cursor, place.view, place.folded
        self.draft = store.recall(entry.id, "draft", Draft, Draft())
        self.unnamed = store.is_unnamed(entry.id)
        self.unsaved = UnsavedEdits(store, entry.id, "unsaved")
        self.previewed: tuple[Draft, Canvas] | None = None  # what the draft's preview last showed
        self.bookmarks = store.recall(entry.id, "bookmarks", dict[str, tuple[int, int]], {})
        self.reading: Reading | None = None  # what the reader has open, in the graph's place
        self.intake: Intake | None = None  # the PDF whose later pages are still being read
        self.changed_files: dict[str, str] = {}  # by node
        self._stored = self._to_store()
        self._saving = threading.Lock()
        self.unsent: list[Draft] = []

        self.recall: Recall | None = None  # for the draft
        self.canvas_tools = Toolset()  # for a draft that has chosen none of its own
        self.learned: list[
            tuple[str, Callable[[], object]]
        ] = []  # what memory wrote, and how to take it back
        self.proposed: list[Proposal] = []  # for the profile, after the last answer
        self.repaired = False  # True from a repair until its question is asked again
        self.composing = False
        self.inspecting = False
        self.zoomed = False  # the pane in use has the whole width
        self.changed: tuple[ChangedFile, ...] = ()  # files whose new text goes with the draft
        self.command: ShellCommand | None = None  # the one that is running
        self._tip = ""  # the end of the branch that was last in view
        self.tab: Tab = "turn"
        self.selected: list[str] = []
        self.phrase = ""
        self.matches: set[str] = set()
        self._request = lru_cache(1)(compile_request)
        self._preview = lru_cache(2)(Draft.preview)
        self._lit: tuple[object, Lighting] | None = None

        self.canvas = self.workspace.canvas
        cursor = "" if node is None else self.canvas.resolve(node)
        self._drawn: tuple[Canvas, frozenset[str], Canvas] | None = None
        self.drawing = self._lay_out(self._to_draw(self.canvas, cursor or self.cursor), None, cursor)
        self._place(self.drawing, cursor)
        # On a large canvas the badges follow the first frame.
        self.stale = frozenset[str]() if self.large else self.canvas.stale
        self.gauge = answers.gauge(self.services, self.workspace)

    @property
    def node(self) -> Node:
        if not self.cursor:
            raise Problem("The canvas is empty. Ask a question first.")
        return self.canvas.nodes[self.cursor]

    @property
    def chosen(self) -> list[str]:
        """The selection, or else the cursor's node."""
        return list(self.selected) or [self.node.id]

    @property
    def stretches(self) -> dict[str, list[str]]:
        """The map's folded rows, by the turn that the cursor is on when it is on one."""
        return self.drawing.stretches if isinstance(self.drawing, Map) else {}

    @property
    def large(self) -> bool:
        return len(self.canvas.nodes) > SMALL

    @property
    def next_question(self) -> Draft:
        """Return the open draft, or one begun now, without its text. It shows where a question would go."""
        if self.composing:
            draft = self.draft.within(self.canvas)
            return replace(
                draft, question="", model="", recall=self.recall, changed=self.changed, tools=self.tools
            )
        if (reading := self.reading) and not self.inspecting and reading.document.node in self.canvas.nodes:
            return reading.question(self.canvas)
        return Draft("", tuple(id for id in self.selected or [self.cursor] if id and self._wireable(id)))

    @property
    def tools(self) -> Toolset:
        """These go with the draft."""
        return self.canvas_tools if self.draft.tools is None else self.draft.tools

    @property
    def commanding(self) -> bool:
        """Whether the draft is a shell command. Pasted lines and a Markdown image only start like one."""
        text = self.draft.question
        return text[:1] == "!" and text[:2] != "![" and not (self.draft.pasted and "\n" in text.strip())

    @property
    def replaying(self) -> bool:
        return any(job.is_one_step for job in self.jobs.running)

    @property
    def model(self) -> Model | None:
        return self.services.connections.default

    def wire_into_draft(self, id: str) -> None:
        self.draft = replace(self.draft, parents=tuple(dict.fromkeys((*self.draft.parents, id))))

    def note_pasted(self) -> None:
        self.draft = replace(self.draft, pasted=True)

    def onward(self) -> list[str]:
        """Returns the turns after the cursor, along the branch that it came back from."""
        canvas = self.canvas
        if not branches.after(canvas, self.cursor) or not branches.is_spoken(self.node):
            self._tip = self.cursor
            return []
        behind = set(walk(canvas, self._tip)) if self._tip in canvas.nodes else set()
        later = branches.onward(canvas, self.cursor, behind)
        self._tip = later[-1]
        return later

    def look_for_changes(self) -> bool:
        """Whether the files that the draft brings up to date are now others. It reads the disk."""
        from ...services.repository import changed_files

        request = self._preview(replace(self.next_question, changed=()), self.canvas)
        before, self.changed = self.changed, changed_files(self.workspace, request) if self.composing else ()
        return self.changed != before

    def keep_bookmark(self) -> None:
        if (reading := self.reading) and reading.document.node:
            self.bookmarks[reading.key] = reading.bookmark

    def close_reader(self) -> None:
        self.keep_bookmark()
        self.reading = None

    def _wireable(self, id: str) -> bool:
        return self.canvas.nodes[id].kind != "frame"

    def draw(self, reveal: str = "") -> Picture:
        """Do the slow part of showing the newest canvas. This is meant to run in a thread."""
        # This is read before the canvas, which would lack a PDF that is stored in between.
        reading = self.reading if self.reading and self.reading.document.node else None
        canvas = self.workspace.canvas
        _ = canvas.stale
        self.unsent = unsent(self.workspace)
        self.gauge = answers.gauge(self.services, self.workspace)
        if reading and (now := reading.current(canvas)) is not reading and reading is self.reading:
            self.reading = now
        return Picture(
            canvas, self._lay_out(self._to_draw(canvas, reveal or self.cursor), self.drawing, reveal)
        )

    def _to_draw(self, canvas: Canvas, cursor: str) -> Canvas:
        if not canvas.distilled:
            return canvas
        from ...core.condense.originals import folded_originals, without

        folded = folded_originals(canvas, cursor)
        if self._drawn is None or self._drawn[:2] != (canvas, folded):
            self._drawn = canvas, folded, without(canvas, folded) if folded else canvas
        return self._drawn[2]

    def _lay_out(self, canvas: Canvas, old: Lanes | Tree | Map | None, reveal: str) -> Lanes | Tree | Map:
        if self.view == "map":
            return map_of(canvas, old, self.cursor, reveal)
        if self.view == "lanes":
            return Lanes(canvas, old.layout if isinstance(old, Lanes) else None)
        id, above = reveal if reveal in canvas.nodes else self.cursor, set()
        while self.folded and id in canvas.nodes and (wire := outline_parent(canvas, id)):
            above.add(id := wire.source)
        self.folded -= above
        if (
            isinstance(old, Tree)
            and old.layout.shape is canvas.shape
            and old.layout.hidden.keys() == self.folded
        ):
            return Tree(canvas, old.layout)
        return Tree(canvas, TreeLayout(canvas, self.folded))

    def adopt(self, picture: Picture, cursor: str = "") -> None:
        if self.cursor not in picture.canvas.nodes and (gone := self.canvas.nodes.get(self.cursor)):
            # Undoing a build leads back to the same place in the original.
            self.cursor = gone.copied_from or next(iter(gone.condensed_from), self.cursor)
        self.canvas, self.stale = picture.canvas, picture.canvas.stale
        self._place(picture.drawing, cursor)

    def _place(self, drawing: Lanes | Tree | Map, cursor: str) -> None:
        before, shown = self.drawing.order, drawing.layout.place
        self.drawing = drawing
        self.selected = [id for id in self.selected if id in self.canvas.nodes]
        if cursor in shown:
            self.cursor = cursor
        elif self.cursor not in shown:
            above = before[: before.index(self.cursor)] if self.cursor in before else []
            fallback = next((id for id in reversed(above) if id in shown), "")
            self.cursor = fallback or (drawing.order[0] if drawing.order else "")

    def preview(self) -> Request:
        """What asking now would send, before the question itself."""
        return self._preview(self.next_question, self.canvas)

    def price(self) -> int:
        """Return the size of what asking now would send, and work out the lighting on the way."""
        request = self.request()
        self._lit = (request.canvas, request.target), Lighting(request.reach)
        lessons = any(node.lesson_of for node in self.canvas.nodes.values())
        if not self.looking_ahead and not lessons and (tokens := request.follow_up_tokens) is not None:
            return tokens
        return self.preview().tokens

    def request(self) -> Request:
        """What the inspector lists and the graph lights."""
        if self.looking_ahead:
            return self.preview()
        return self._request(self.canvas, self.cursor)

    @property
    def looking_ahead(self) -> bool:
        in_reader = self.reading is not None and not self.inspecting
        return self.composing or in_reader or bool(self.selected) or not self.cursor

    def lighting(self) -> Lighting:
        ahead = self.preview() if self.looking_ahead else None
        key = (ahead.canvas, ahead.target) if ahead else (self.canvas, self.cursor)
        if (lit := self._lit) is None or lit[0] != key:
            lit = self._lit = key, Lighting(ahead.reach if ahead else reach(*key))
        return lit[1]

    def _to_store(self) -> dict[str, object]:
        self.keep_bookmark()
        return {
            "bookmarks": dict(self.bookmarks) or None,
            "place": Place(self.cursor, self.view, self.folded),
            "draft": self.draft if self.draft.question else None,
        }

    def save(self, leaving: bool = False) -> None:
        """Only what changed here is written, and another pane's draft is set aside, never replaced."""
        store, id = self.workspace.store, self.workspace.id
        with self._saving:
            self.unsaved.save()
            for key, value in self._to_store().items():
                if value == self._stored[key] and not (leaving and key == "draft" and value):
                    continue
                theirs = store.recall(id, key, Draft, Draft()) if key == "draft" else Draft()
                if theirs.question and theirs not in (self._stored[key], value):
                    keep_unsent(self.workspace, theirs)
                store.remember(id, key, value)
                self._stored[key] = value
