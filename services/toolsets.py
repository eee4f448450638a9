"""These describe the tools that the user chooses, remember a canvas's choice, and open them for an answer."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from copy import copy

from ..core.base.projects import working_project
from ..core.base.text import storable
from ..core.graph.toolset import Description, Toolset
from ..core.store.workspace import Workspace
from ..core.tools.tool import Sources, Tool
from .home import Services

Tell = Callable[[str], object]

KITS = {
    "repo": "reads and searches this project, and its commits",
    "history": "searches this project's past conversations",
    "web": "searches the web, and reads the pages found",
    "scholar": "searches arXiv and Semantic Scholar",
    "mcp": "calls your MCP servers, with your approval",
}


class CanvasToolbox:
    """`tell` hears of servers that were left out. The user hears that once, on choosing the tools."""

    def __init__(self, services: Services, workspace: Workspace, tell: Tell = lambda note: None) -> None:
        self._services, self._workspace, self._tell = services, workspace, tell

    def opened(self, kits: Sequence[str], sources: Sources) -> AbstractAsyncContextManager[list[Tool]]:
        from .tools.kits import opened

        project = self._workspace.store.project(self._workspace.id)
        services = copy(self._services)
        services.tell = self._tell
        return opened(services, kits, working_project() if project is None else project, sources)

    def allow(self, name: str) -> None:
        from .tools.kits import allow

        allow(self._services, name)


async def describe(services: Services, workspace: Workspace, names: Iterable[str], tell: Tell) -> Toolset:
    """It calls no tool, though it starts any MCP servers to ask what they offer."""
    if not (wanted := list(names)):
        return Toolset()
    async with CanvasToolbox(services, workspace, tell).opened(wanted, Sources()) as tools:
        described = (
            Description(name, storable(purpose), storable(json.dumps(parameters, ensure_ascii=False)))
            for name, purpose, parameters in (each.spec for each in tools)
        )
        return Toolset(tuple(name for name in KITS if name in wanted), tuple(described))


def kits_of(workspace: Workspace) -> list[str]:
    """Returns the kits that are on for every new question on a canvas."""
    return workspace.store.recall(workspace.id, "tools", list[str], [])


def keep_kits(workspace: Workspace, kits: Sequence[str]) -> None:
    workspace.store.remember(workspace.id, "tools", list(kits) or None)
