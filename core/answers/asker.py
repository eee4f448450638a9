"""This module starts an answer.

It saves the turn and fixes its request before anything is sent, so that a failed call cannot lose the
question.
"""

from contextlib import suppress

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.sqlite_failures import Unwritable
from ..base.text import storable
from ..graph import edits
from ..graph.canvas import Canvas, Change
from ..graph.context import compile_request
from ..graph.model import Node, Version, new_id
from ..graph.staleness import fingerprints
from ..graph.toolset import Toolset
from ..jobs.gauge import Gauge
from ..materials.drafts import Draft, drop_unsent, keep_unsent
from ..models.catalogue import backend_of
from ..models.connections import Connections
from ..models.endpoint import Model
from ..models.pins import model_for, substitution, with_server
from ..store.workspace import Workspace
from .calls import Toolbox
from .generation import Generation, Start

_PARTIAL_RECALL = "It was asked during indexing, so recall saw only a part of your history."


class Asker:
    """This starts answers. Its methods write to the store, so an event loop calls them in a thread."""

    def __init__(
        self, workspace: Workspace, connections: Connections, toolbox: Toolbox | None = None
    ) -> None:
        self.workspace = workspace
        self.connections = connections
        self._toolbox = toolbox

    def gauge(self, model: Model | None) -> Gauge:
        return Gauge.of(self.workspace.store, self.connections, model, self.workspace.id)

    def gauge_for(self, node: Node, spec: str = "") -> Gauge:
        """A turn with no model is priced at our own estimate, and is refused when it is asked."""
        try:
            return self.gauge(model_for(self.connections, node, spec))
        except Problem:
            return Gauge()

    def ask(self, draft: Draft, previewed: Canvas | None = None, batch: str = "") -> Generation:
        """Add a turn. `previewed` is the canvas that the user saw, which must still give the same request."""

        def edit(canvas: Canvas) -> Change:
            if (
                previewed not in (None, canvas)
                and draft.preview(previewed).hash != draft.preview(canvas).hash
            ):
                raise Problem("Not sent: the context changed just now. Look at it, then send again.")
            return draft.as_turn(canvas)

        try:
            generation = self._begin(edit, batch=batch, draft=draft)
        except Problem:
            if previewed is None and draft.question.strip():
                with suppress(Unwritable):  # A failure here would hide the first cause.
                    keep_unsent(self.workspace, draft)
            raise
        with suppress(Problem):  # the turn is saved, and only its generation can close it
            drop_unsent(self.workspace, draft.question)
        return generation

    def regenerate(
        self, id: str, model: str = "", sibling: bool = False, tools: Toolset | None = None
    ) -> Generation:
        def edit(canvas: Canvas) -> Change:
            again = Change(f"regenerate {edits.quoted(canvas.node(id))}", id)
            change = edits.add_sibling(canvas, id) if sibling else again
            if tools is not None:
                retooled = edits.set_tools(canvas.apply(change), change.subject, tools)
                change.nodes |= retooled.nodes
                change.blobs |= retooled.blobs
            return change

        return self._begin(edit, model)

    def replay(self, id: str, batch: str) -> Generation:
        return self._begin(lambda canvas: Change("replay stale turns", id), batch=batch)

    def review(self, edit: edits.Edit) -> Generation:
        """Answer the reviewer that an edit adds or moves."""
        return self._begin(edit, purpose="review")

    def fan_out(self, edit: edits.Edit) -> list[Generation]:
        """Answer every turn that an edit adds. They are saved together, as one undo step."""
        starts: list[Start] = []

        def with_pending_versions(canvas: Canvas) -> Change:
            change = edit(canvas)
            after = canvas.apply(change)
            for id in list(change.nodes):
                node, start = self._pending(canvas, after, id)
                change.put(node)
                starts.append(start._replace(purpose="fanout"))
            return change

        self.workspace.commit(with_pending_versions)
        # No generation is told the operation, or one that is not delivered would take back the others too.
        return [Generation(self.workspace, self.connections, start, self._toolbox) for start in starts]

    def _begin(
        self, edit: edits.Edit, spec: str = "", batch: str = "", draft: Draft | None = None, purpose: str = ""
    ) -> Generation:
        starts: list[Start] = []

        def with_pending_version(canvas: Canvas) -> Change:
            change = edit(canvas)
            node, start = self._pending(canvas, canvas.apply(change), change.subject, spec)
            if draft and draft.recall and draft.recall.partial:
                start = start._replace(notice=f"{start.notice} {_PARTIAL_RECALL}".strip())
            starts.append(start)
            return change.put(node)

        saved = self.workspace.commit(with_pending_version, batch)
        start = starts[0]._replace(
            operation=saved.operation, draft=draft, only_whole=bool(batch), purpose=purpose
        )
        return Generation(self.workspace, self.connections, start, self._toolbox)

    def _pending(self, canvas: Canvas, after: Canvas, id: str, spec: str = "") -> tuple[Node, Start]:
        """Returns a turn of the edited canvas with an empty, running version, and what it will be sent."""
        node = edits.settled(edits.askable(after, id))
        if node.archived:
            raise Problem(f"{edits.quoted(node)} is archived. Restore it first.")
        edits.require_text(node.question, "question")
        node = with_server(self.connections, node)
        model = model_for(self.connections, node, spec)
        model = replace(model, name=storable(model.name))
        if node.tools and not backend_of(model.endpoint).takes_tools:
            raise Problem(
                f"Not sent: {model.spec} cannot call tools. Switch them off, or choose another model."
            )
        notices = [] if spec else [substitution(self.connections, node)]
        if node.sent_unmasked:
            node = replace(node, sent_unmasked=False)
            after = after.apply(Change("").put(node))
        request = compile_request(after, node.id, canvas.stale)
        if request.masked and canvas.nodes.get(node.id, node).sent_unmasked:
            notices.append("The secrets in its files were masked this time.")
        if edits.recall_of(after, node.id).sent != edits.stored_recall(after, node.id).sent:
            notices.append("What has been forgotten, erased or marked wrong since was not recalled again.")
        for sent in request.nodes:
            edits.settled(after.nodes[sent])
        pending = Version(
            node.question,
            id=new_id(),
            model=model.name,
            status="running",
            writer=self.workspace.store.database.writers.own(),
            fingerprint=fingerprints(after, [node.id])[node.id],
            mark=node.version.mark,
        )
        start = Start(node, request, model, pending.id, 0, None, False, " ".join(filter(None, notices)))
        return _with_active(node, pending), start


def _with_active(node: Node, pending: Version) -> Node:
    old = node.version
    # An empty version holds nothing to keep, and a reworded one only repeats another's answer.
    repeats = old.reworded and sum(other.answer == old.answer for other in node.versions) > 1
    kept = [
        each
        for each in node.versions
        if each is not old or ((old.answer or old.reasoning or old.steps) and not repeats)
    ]
    return replace(node, versions=(*kept, pending), active=len(kept))
