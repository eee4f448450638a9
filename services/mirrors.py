"""These bring agents' sessions onto canvases, and take a context back to an agent."""

from collections.abc import Callable
from pathlib import Path

from ..core.base.errors import Problem
from ..core.history.sessions import SessionEntry, resolve_session, source_id
from ..core.mirror import DEPARTURE, LEDGER
from ..core.mirror.overview import Overview, note_opened, overview
from ..core.store.records import CanvasEntry
from ..core.store.workspace import Saved, Workspace
from ..importers.agents import mirrors
from ..importers.agents.mirrors import Mirror, News
from .files import import_once
from .history import Index
from .home import Services


def sessions(services: Services, visit: str | None) -> Overview:
    with Index(services) as index:
        return overview(services.store, index, visit)


def mirror(
    services: Services,
    session: SessionEntry,
    turn: int | None = None,
    into: CanvasEntry | None = None,
    again: bool = False,
    tick: Callable[[], object] = lambda: None,
) -> Mirror:
    """It raises `Remirror` if the session can be mirrored only with `again`."""
    with Index(services, as_it_is=True) as index:
        session = resolve_session(index, f"{session.runner}:{session.id}")
        return mirrors.mirror(services.store, index, session, turn=turn, into=into, again=again, tick=tick)


def open_session(
    services: Services,
    session: SessionEntry,
    turn: int | None = None,
    into: CanvasEntry | None = None,
    again: bool = False,
    tick: Callable[[], object] = lambda: None,
) -> tuple[CanvasEntry, str]:
    """It gives the canvas and the node to show. The node is empty if it is not on the canvas any more."""
    if session.runner != "canvas" or into:
        canvas, node, _ = mirror(services, session, turn, into, again, tick)
    else:
        with Index(services, as_it_is=True) as index:
            node = source_id(index, session, turn)
        if not session.id.startswith("/"):
            canvas = services.store.find(session.id)
        elif session.gone:
            raise Problem(f"{session.id} is gone. `thoughtdag recall` still prints its turns.")
        else:
            canvas = import_once(services, Path(session.id))
    note_opened(services.store, session)
    return canvas, node


def is_followed(services: Services, canvas: str) -> bool:
    """A canvas is followed if it has a mirror, or has made a hand-off whose session may come back."""
    return services.store.remembers(canvas, LEDGER, DEPARTURE)


def catch_up(services: Services, workspace: Workspace) -> News:
    with Index(services, whole=True) as index:
        return mirrors.catch_up(workspace, index)


def add_steps(services: Services, workspace: Workspace, tick: Callable[[], object] = lambda: None) -> Saved:
    with Index(services, whole=True) as index:
        return workspace.commit(mirrors.with_steps(workspace, index, tick))
