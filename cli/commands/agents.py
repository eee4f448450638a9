"""These commands give coding agents the history: one runs the MCP server, and one registers it."""

import os
from typing import get_args

from ...core.base.errors import Problem
from ...core.history.scope import sent_scope
from .. import output
from ..grammar import Args, UsageError, command, flag, value
from ..invocation import Invocation


@command(flag("--everywhere", "let the tools see every project, not only this one"))
def run_mcp(run: Invocation, args: Args) -> None:
    from ..mcp.server import serve

    _working_folder()  # it fails early if there is none
    serve("" if args.everywhere else sent_scope(None))


@command(
    value(
        "part",
        "mcp registers the server, rules tells agents when to use it; neither shows what is set up",
        nargs="?",
        choices=("mcp", "rules"),
    ),
    flag("--remove", "take it out again"),
)
def run_setup(run: Invocation, args: Args) -> None:
    from ...importers.agent_setup import places

    folder = _working_folder()
    if args.part:
        states = places.change(args.part, folder, args.remove)
    elif args.remove:
        raise UsageError("say what to remove: mcp or rules")
    else:
        states = [state for part in get_args(places.Part) for state in places.inspect(part, folder)]
    words = {
        (True, True): "written",
        (True, False): "set up",
        (False, True): "removed",
        (False, False): "not set up",
    }
    lines = output.table([(s.part, s.runner, words[s.registered, s.changed], s.path) for s in states])
    if not args.part:
        missing = dict.fromkeys(state.part for state in states if not state.registered)
        lines += [f"`thoughtdag setup {part}` sets up {part}." for part in missing]
    elif any(state.changed for state in states):
        lines.append("An agent that is running sees this when it is restarted.")
    run.report({"files": [state._asdict() for state in states]}, *lines)
    for state in states:
        if state.warning:
            output.tell(f"warning: {state.warning}")


def _working_folder() -> str:
    try:
        return os.path.realpath(os.curdir)
    except OSError:
        raise Problem("The working folder no longer exists. Change to another.") from None
