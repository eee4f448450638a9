"""These make the brief of a session, a project or a path. None of them calls a model."""

from sqlite3 import Connection

from ..core.base.text import one_line
from ..core.brief import choices, sessions
from ..core.brief.brief import Brief, Part
from ..core.brief.lines import lines_of
from ..core.brief.marks import mirrored_marks
from ..core.brief.paths import sourced
from ..core.graph import edits
from ..core.graph.canvas import Canvas
from ..core.graph.walk import reach
from ..core.history.sessions import resolve_session
from ..core.memory.refs import retracted
from ..core.store.records import CanvasEntry, NewCanvas
from ..core.store.store import FILE
from ..core.store.workspace import Workspace
from ..core.text.masking import mask
from .history import Index
from .home import Services


def _has_store(services: Services) -> bool:
    """An agent's sandbox may not let us make one."""
    return (services.paths.data / FILE).exists()


def _verdicts(services: Services, index: Connection) -> sessions.Verdicts:
    """A turn that the user archived or marked wrong on a canvas is in no brief."""
    if not _has_store(services):
        return sessions.Verdicts((), {})
    return sessions.Verdicts(retracted(services.store, index), mirrored_marks(services.store))


def of_session(services: Services, name: str, project: str = "") -> Brief:
    """With `project`, a session of any other is refused."""
    with Index(services) as index:
        session = resolve_session(index, name, project or None)
        return sessions.of_session(index, session, _verdicts(services, index))


def of_project(services: Services, folder: str) -> Brief:
    with Index(services) as index:
        return sessions.of_project(index, folder, _verdicts(services, index))


def of_path(workspace: Workspace, id: str) -> Brief:
    canvas = workspace.canvas
    found = reach(canvas, edits.wireable(canvas, id).id)
    nodes = [canvas.nodes[each] for each in found.order if each not in found.left_out]
    sent = [edits.settled(node) for node in nodes if not node.archived and node.version.mark != "wrong"]
    lines = lines_of(sourced(canvas, sent, workspace.id))
    return Brief(mask(workspace.name), (Part("", tuple(lines)),), workspace.store.project(workspace.id) or "")


def as_chosen(services: Services, brief: Brief) -> Brief:
    return brief.changed(choices.as_chosen(services.store, brief)) if _has_store(services) else brief


def as_canvas(services: Services, brief: Brief) -> CanvasEntry:
    """Returns a new canvas of the brief's project, with the brief as its only note."""
    note = edits.add_note(Canvas(), brief.text)
    return services.store.add(
        [NewCanvas(f"Brief: {one_line(brief.title, 40)}", note, project=brief.project)]
    )[0]
