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
from .tools import kits

Tell = Callable[[str], object]


class CanvasToolbox:
    """`tell` hears of servers that were left out. The user hears that once, on choosing the tools."""

    def __init__(self, services: Services, workspace: Workspace, tell: Tell = lambda note: None) -> None:
        self._services, self._workspace, self._tell = services, workspace, tell

    def opened(self, names: Sequence[str], sources: Sources) -> AbstractAsyncContextManager[list[Tool]]:
        project = self._workspace.store.project(self._workspace.id)
        services = copy(self._services)
        services.tell = self._tell
        return kits.opened(services, names, working_project() if project is None else project, sources)

    def allow(self, name: str) -> None:
        kits.allow(self._services, name)


async def describe(services: Services, workspace: Workspace, names: Iterable[str], tell: Tell) -> Toolset:
    """It calls no tool, though it starts any MCP servers to ask what they offer."""
    if not (wanted := list(names)):
        return Toolset()
    async with CanvasToolbox(services, workspace, tell).opened(wanted, Sources()) as tools:
        described = (
            Description(name, storable(purpose), storable(json.dumps(parameters, ensure_ascii=False)))
            for name, purpose, parameters in (each.spec for each in tools)
        )
        return Toolset(tuple(name for name in kits.NAMES if name in wanted), tuple(described))


def kits_of(workspace: Workspace) -> list[str]:
    """Returns the kits that are on for every new question on a canvas."""
    return workspace.store.recall(workspace.id, "tools", list[str], [])


def keep_kits(workspace: Workspace, names: Sequence[str]) -> None:
    workspace.store.remember(workspace.id, "tools", list(names) or None)
