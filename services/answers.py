"""These make the jobs that answer turns, and price a request for the model that would answer it."""

from collections.abc import Container
from typing import TYPE_CHECKING, Any

from ..core.answers.answer import Answer
from ..core.answers.asker import Asker
from ..core.base.errors import Problem
from ..core.graph.canvas import Canvas, Change
from ..core.graph.model import Node
from ..core.graph.toolset import Toolset
from ..core.jobs import job
from ..core.jobs.gauge import Gauge
from ..core.jobs.job import Job, Policy
from ..core.materials.drafts import Draft
from ..core.models.pins import with_servers
from ..core.store.workspace import Workspace
from .home import Services
from .toolsets import CanvasToolbox

if TYPE_CHECKING:
    from ..core.answers.replay import Replay


async def approve(services: Services, work: Job[Any], policy: Policy) -> bool:
    return await job.approve(services.store, services.paths, work.plan, policy)


def asker(services: Services, workspace: Workspace) -> Asker:
    return Asker(workspace, services.connections, CanvasToolbox(services, workspace))


def gauge(services: Services, workspace: Workspace, node: Node | None = None) -> Gauge:
    """It uses the node's model, or else the default one. A request can be priced without either."""
    try:
        found = asker(services, workspace)
    except Problem:
        return Gauge()
    return found.gauge_for(node) if node else found.gauge(services.connections.default)


def question(
    services: Services, workspace: Workspace, draft: Draft, previewed: Canvas | None = None
) -> Answer:
    """`previewed` is the canvas that the user saw, which must still give the same request when it is sent."""
    return Answer.to_question(asker(services, workspace), draft, previewed)


def unanswered(services: Services, draft: Draft, canvas: Canvas) -> Change:
    """This edit adds a question and calls no model."""
    change = draft.as_turn(canvas)
    return with_servers(services.connections, change) if draft.model else change


def regeneration(
    services: Services,
    workspace: Workspace,
    id: str,
    model: str = "",
    sibling: bool = False,
    tools: Toolset | None = None,
) -> Answer:
    """Without `tools`, the turn keeps those that it has."""
    return Answer.again(asker(services, workspace), id, model, sibling, tools)


def replay(services: Services, workspace: Workspace, only: Container[str] | None = None) -> "Replay":
    from ..core.answers.replay import Replay, schedule_replay

    return Replay(asker(services, workspace), schedule_replay(workspace.canvas, only))


def citation_warning(workspace: Workspace, id: str) -> tuple[list[int], str]:
    """It gives the pages that an answer cites although they were not sent, and a warning."""
    node = workspace.canvas.nodes.get(id)
    if node is None or "p." not in node.answer.lower():
        return [], ""
    from ..core.materials.citations import unsent_pages, unsent_warning

    pages = unsent_pages(workspace.canvas, id)
    return pages, unsent_warning(pages) if pages else ""
