"""This command lists the kits of tools that a model can use, and sets them up."""

import asyncio
import re

from ...core.base.errors import Problem
from ...core.base.projects import working_project
from ...core.base.text import count, excerpt, one_line
from ...core.tools.tool import Sources, Tool
from ...services.tools import kits, mcp_config, search_services
from .. import output
from ..grammar import Args, UsageError, command, flag, value
from ..invocation import Invocation
from ..stdin import require_approval

_USAGE = (
    "show KIT; search searxng URL; search tavily|ollama|none; approve (the project's .mcp.json); revoke; "
    "allow TOOL; disallow TOOL"
)


@command(value("action", _USAGE, nargs="*"), flag("--yes", "with approve: do not ask"))
def run_tools(run: Invocation, args: Args) -> None:
    match args.action:
        case []:
            _list(run)
        case ["show", kit]:
            _show(run, kit)
        case ["search", name, *url] if len(url) <= 1:
            search_services.choose(run.services, name, "".join(url))
            _list(run)
        case ["approve"]:
            _approve(run, args.yes)
        case ["revoke"]:
            path = kits.folder_of(working_project()) / mcp_config.THEIRS
            mcp_config.set_approved(run.services, mcp_config.Config(path, {}), False)
            run.report({"file": str(path), "approved": False}, f"The servers in {path} will not be started.")
        case ["allow", tool]:
            if not re.fullmatch(r"mcp__[\w-]+", tool):
                raise Problem(
                    f"'{excerpt(tool, 80)}' is no MCP tool's name. `thoughtdag tools show mcp` lists them."
                )
            kits.allow(run.services, tool)
            run.report({"allowed": run.services.settings.tools.allowed}, f"{tool} now runs without approval.")
        case ["disallow", tool]:
            kits.disallow(run.services, tool)
            run.report({"allowed": run.services.settings.tools.allowed}, f"{tool} now needs approval.")
        case _:
            raise UsageError(f"choose one of: {_USAGE}")


def _list(run: Invocation) -> None:
    settings = run.services.settings.tools
    listed, lines = [], []
    for name, about in kits.ABOUT.items():
        lack = kits.lack(run.services, name, working_project())
        listed.append({"name": name, "about": about, "ready": not lack, "needs": lack})
        lines.append(f"{name:<9}{'not ready' if lack else 'ready':<11}{about}")
        if lack:
            lines.append(f"{'':<9}{lack}")
    if settings.search:
        lines.append(f"The web is searched with {search_services.SERVICES[settings.search].title}.")
    if settings.allowed:
        lines.append(f"These run without approval: {', '.join(settings.allowed)}.")
    run.report({"kits": listed, "search": settings.search, "allowed": settings.allowed}, *lines)


def _show(run: Invocation, kit: str) -> None:
    async def offered() -> list[Tool]:
        async with kits.opened(run.services, [kit], working_project(), Sources()) as tools:
            return tools

    tools = asyncio.run(offered())
    listed = [each.spec._asdict() | {"needs_approval": each.needs_approval} for each in tools]
    rows = [
        (each.spec.name, "asks" if each.needs_approval else "runs", one_line(each.spec.description, 80))
        for each in tools
    ]
    run.report({"tools": listed}, *output.table(rows))


def _approve(run: Invocation, given: bool) -> None:
    config = mcp_config.config_at(kits.folder_of(working_project()) / mcp_config.THEIRS)
    if not config.servers:
        raise Problem(f"{config.path} names no server, so there is nothing to approve.")
    for line in config.text.split("\n"):
        output.tell(line)
    servers = count(len(config.servers), "server")
    require_approval(f"This lets {config.path} start {servers} with your rights, until it changes.", given)
    mcp_config.set_approved(run.services, config, True)
    document = {"file": str(config.path), "approved": True, "servers": list(config.servers)}
    run.report(document, f"Approved {servers} in {config.path}.")
