"""These tell which materials have changed on disk, and make the job that writes a digest."""

from typing import TYPE_CHECKING

from ..core.graph.canvas import Canvas
from ..core.graph.model import Snapshot
from ..core.store.workspace import Workspace
from .home import Services

if TYPE_CHECKING:
    from ..core.answers.digests import Digester
    from ..core.materials.documents import Document


def change_of(snapshot: Snapshot) -> str:
    """It returns `changed`, `missing` or an empty string."""
    from ..importers.materials.locations import has_changed

    return has_changed(snapshot.location, snapshot.sha256) if snapshot.location.startswith("/") else ""


def changed_files(canvas: Canvas) -> dict[str, str]:
    """They are listed by node. A web page is never checked, since that would fetch it."""
    return {
        node.id: change
        for node in canvas.nodes.values()
        for each in node.attachments
        if each.snapshot and (change := change_of(each.snapshot))
    }


async def digester(
    services: Services, workspace: Workspace, document: "Document", spec: str = ""
) -> "Digester":
    """It asks the server for its window, since that decides how many calls the digest takes."""
    import asyncio

    from ..core.answers.digests import Digester
    from ..core.jobs.consultant import Consultant

    model = services.connections.resolve(spec)
    consultant = Consultant(services.store, services.connections, model, "digest", workspace.id)
    await consultant.gauge()
    return await asyncio.to_thread(Digester, workspace, consultant, document)
