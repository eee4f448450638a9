"""This opens the kits of tools that the user has switched on for one answer."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from ...core.base.errors import Problem
from ...core.base.projects import working_checkout, working_project
from ...core.base.text import excerpt
from ...core.tools.tool import Sources, Tool
from ..home import Services

NAMES = ("repo", "history", "web", "scholar", "mcp")


@asynccontextmanager
async def opened(
    services: Services, names: Iterable[str], project: str, sources: Sources
) -> AsyncIterator[list[Tool]]:
    """It raises `Problem` for a kit that is not set up. `project` is empty for a canvas that has none.

    The tools come in one order whatever the order of the names, since a change in them loses a cache.
    """
    wanted = set(names)
    if unknown := sorted(wanted.difference(NAMES)):
        raise Problem(
            f"There are no tools called '{excerpt(unknown[0], 40)}'. Choose from {', '.join(NAMES)}."
        )
    tools: list[Tool] = []
    if "repo" in wanted:
        from . import repo

        tools += await asyncio.to_thread(lambda: repo.tools(services.paths, folder_of(project)))
    yield tools


def allow(services: Services, tool_name: str) -> None:
    """From the next answer on, calls to this tool need no approval."""
    services.save_setting("tools.allowed", sorted({*services.settings.tools.allowed, tool_name}))


def folder_of(project: str) -> Path:
    """A project may have several worktrees, and the user means the one that they are in."""
    if not project:
        raise Problem("This canvas belongs to no project, so there is none to look at. Ask on a new canvas.")
    folder = Path(working_checkout() if project == working_project() else project).resolve()
    if not folder.is_dir():
        raise Problem(f"The project's folder, {excerpt(project, 200)}, is gone. Ask on a new canvas.")
    return folder
