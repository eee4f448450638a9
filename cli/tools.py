"""These steps switch tools on from the command line, and ask the user about calls that need approval."""

import asyncio
import os
import sys
from argparse import ArgumentTypeError

from ..core.answers.calls import Choice, Permission
from ..core.base.text import count, excerpt
from ..core.graph.toolset import Toolset
from ..core.store.workspace import Workspace
from ..services import toolsets
from ..services.tools.kits import NAMES
from . import output
from .grammar import flag, value
from .invocation import Invocation

_CHOICES: dict[bytes, Choice] = {b"y": "once", b"yes": "once", b"a": "always", b"always": "always"}


def _kits(typed: str) -> list[str]:
    names = [] if typed.strip() == "none" else typed.replace(",", " ").split()
    if unknown := [name for name in names if name not in NAMES]:
        known = ", ".join(NAMES)
        raise ArgumentTypeError(f"there are no tools called '{excerpt(unknown[0], 40)}'; choose from {known}")
    return names


TOOLS = (
    value(
        "--tools",
        f"the tools that the model may call: some of {','.join(NAMES)}, or none",
        type=_kits,
        metavar="NAMES",
    ),
    flag("--yes", "approve every call that needs it, and rounds of calls that pass the budget"),
)


def chosen(run: Invocation, workspace: Workspace, names: list[str] | None) -> Toolset:
    """Without `names`, the canvas's own choice holds."""
    kits = toolsets.kits_of(workspace) if names is None else names
    if not kits:
        return Toolset()
    toolset = asyncio.run(toolsets.describe(run.services, workspace, kits, output.tell))
    if names is None:
        offered = f"{count(len(toolset.tools), 'tool')} ({', '.join(kits)})"
        output.tell(f"This canvas offers the model {offered}. --tools none asks without them.")
    return toolset


async def agree(permission: Permission) -> Choice:
    return "once"


async def ask_at_terminal(permission: Permission) -> Choice:
    if not (output.is_terminal(sys.stdin) and output.is_terminal(sys.stderr)):
        output.tell(f"warning: {permission.title} Refused, since there is no terminal to ask at.")
        return "no"
    import termios

    # What was typed before the question is no answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    for line in ("", permission.title, *permission.details.split("\n")):
        output.tell(line)
    output.tell(f"[y] once, [a] {permission.always}, [N] no: ", end="")
    # The loop waits for the line, so that Ctrl-C is heard and other calls go on.
    loop, typed, stdin = asyncio.get_running_loop(), asyncio.Event(), sys.stdin.fileno()
    loop.add_reader(stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(stdin)
    return _CHOICES.get(os.read(stdin, 4096).strip().lower(), "no")
