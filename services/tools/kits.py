"""This opens the kits of tools that the user has switched on for one answer."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path

from ...core.base.errors import Problem
from ...core.base.projects import working_checkout, working_project
from ...core.base.text import excerpt
from ...core.store.settings import load_settings
from ...core.tools.tool import Sources, Tool
from ..home import Services

ABOUT = {
    "repo": "read, list and grep the project's files; git log and diff",
    "history": "why, find and brief, in this project",
    "web": "search the web, and read a result",
    "scholar": "search arXiv and Semantic Scholar, and read a paper",
    "mcp": "the tools of your MCP servers",
}
NAMES = tuple(ABOUT)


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
    # Importing a kit takes long enough to be felt in the workspace.
    tools = await asyncio.to_thread(_own_tools, services, wanted, project, sources)
    if "mcp" not in wanted:
        yield tools
        return
    from . import mcp_config

    folder = folder_of(project) if project else None
    servers, note = await asyncio.to_thread(mcp_config.usable, services, folder)
    withheld = await asyncio.to_thread(mcp_config.our_keys, services)
    await asyncio.to_thread(import_module, ".mcp_client", __package__)
    from . import mcp_client

    if note:
        services.tell(note)
    # Another process may have withdrawn an allowance.
    allowed = load_settings(services.paths).tools.allowed
    async with mcp_client.opened(servers, folder or Path.home(), withheld, allowed, services.tell) as served:
        yield tools + served


def _own_tools(services: Services, wanted: set[str], project: str, sources: Sources) -> list[Tool]:
    tools: list[Tool] = []
    if "repo" in wanted:
        from . import repo

        tools += repo.tools(services.paths, folder_of(project))
    if "history" in wanted:
        from . import history

        tools += history.tools(services, project, folder_of(project))
    if "web" in wanted:
        from . import web

        tools += web.tools(services.settings.tools, sources)
    if "scholar" in wanted:
        from . import scholar

        tools += scholar.tools(services.settings.tools, sources)
    if wanted & {"web", "scholar"}:
        from .results import page_tool

        tools.append(page_tool(sources))
    return tools


def lack(services: Services, name: str, project: str) -> str:
    """Says what a kit needs before it can be used, if anything. It starts nothing."""
    from . import mcp_config

    try:
        if name == "mcp":
            return mcp_config.usable(services, folder_of(project) if project else None)[1]
        _own_tools(services, {name}, project, Sources())
    except Problem as problem:
        return str(problem)
    return ""


def allow(services: Services, tool_name: str) -> None:
    """From the next answer on, calls to this tool need no approval."""
    allowed = load_settings(services.paths).tools.allowed  # another process may have changed them
    services.save_setting("tools.allowed", sorted({*allowed, tool_name}))


def disallow(services: Services, tool_name: str) -> None:
    allowed = load_settings(services.paths).tools.allowed
    if tool_name not in allowed:
        raise Problem(
            f"'{excerpt(tool_name, 80)}' is not allowed now. `thoughtdag tools` lists those that are."
        )
    services.save_setting("tools.allowed", [each for each in allowed if each != tool_name])


def folder_of(project: str) -> Path:
    """A project may have several worktrees, and the user means the one that they are in."""
    if not project:
        raise Problem("This canvas belongs to no project, so there is none to look at. Ask on a new canvas.")
    folder = Path(working_checkout() if project == working_project() else project).resolve()
    if not folder.is_dir():
        raise Problem(f"The project's folder, {excerpt(project, 200)}, is gone. Ask on a new canvas.")
    return folder
