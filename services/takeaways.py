"""This makes the job that writes a canvas's takeaways."""

import asyncio

from ..core.jobs.consultant import Consultant
from ..core.map.takeaways import TakeawayWriter
from ..core.store.workspace import Workspace
from .home import Services


async def writer(services: Services, workspace: Workspace, spec: str = "") -> TakeawayWriter:
    """It asks the server for its window, since that decides how many calls there are."""
    model = services.connections.resolve(spec)
    consultant = Consultant(services.store, services.connections, model, "takeaways", workspace.id)
    await consultant.gauge()
    return await asyncio.to_thread(TakeawayWriter, workspace, consultant)
