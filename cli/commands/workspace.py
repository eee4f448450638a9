"""These commands open the workspace, on the user's canvas or on the example."""

import os
import re
import shlex
import sys
from pathlib import Path

from ...core.base.errors import Problem
from ...core.store.records import CanvasEntry
from ...services.example import open_example
from .. import output
from ..grammar import Args, UsageError, command, one_of, value
from ..invocation import Invocation


@command(
    value(
        "target",
        "a canvas, a file to import first, a session to mirror first, or a whole line that ↗ printed",
        nargs="?",
        type=str,
        metavar="CANVAS_OR_FILE",
    ),
    one_of(
        value("--node", "the node to start at"),
        value("--turn", "a session's turn to start at", type=int, metavar="N"),
    ),
)
def run_open(run: Invocation, args: Args) -> None:
    if args.target is None and (args.node, args.turn) != (None, None):
        raise UsageError("--node needs a canvas, and --turn a session")
    if found := re.match(r"\s*(?:↗\s*)?(?:thoughtdag|tdag) open ", args.target or ""):
        try:
            words = shlex.split(args.target[found.end() :])
        except ValueError as error:
            raise UsageError(f"that line is not whole: {error}") from None
        return run_open.run(run, run_open.parser("thoughtdag open", "open").read(words))
    _check_can_start(run)
    return (
        _start(run) if args.target is None else _start(run, *_place(run, args.target, args.node, args.turn))
    )


def _place(
    run: Invocation, target: str, node: str | None, turn: int | None
) -> tuple[CanvasEntry, str | None]:
    if turn is not None:
        return _mirror(run, target, turn)
    try:
        return run.services.store.find(target), node
    except Problem as no_canvas:
        from ...services.files import import_once

        if os.path.lexists(target) or target.lower().endswith(".json"):
            return import_once(run.services, Path(target), node), node
        canvas, leaf = _mirror(run, target, None, no_canvas)
        return canvas, node or leaf


def _mirror(
    run: Invocation, target: str, turn: int | None, no_canvas: Problem | None = None
) -> tuple[CanvasEntry, str | None]:
    from ...core.history.sessions import NoSession
    from ...importers.agents.mirrors import Remirror
    from ...services import history
    from ...services.mirrors import open_session
    from ..stdin import require_approval

    try:
        session = history.session(run.services, target)
    except NoSession as no_session:
        raise no_canvas or no_session from None
    try:
        canvas, node = open_session(run.services, session, turn)
    except Remirror as consequence:
        require_approval(str(consequence), False)
        canvas, node = open_session(run.services, session, turn, again=True)
    if turn is not None and not node:
        raise Problem(
            f"Turn {turn} was deleted from '{canvas.name}'. Undo that, or use `thoughtdag mirror --again`."
        )
    return canvas, node or None


@command()
def run_demo(run: Invocation, args: Args) -> None:
    _check_can_start(run)
    _start(run, open_example(run.services.store))


def _check_can_start(run: Invocation) -> None:
    """This runs first, so that nothing is imported or created for a workspace that cannot start."""
    if not (output.is_terminal(sys.stdin) and output.is_terminal(sys.stdout)):
        raise Problem("The workspace needs a terminal. `thoughtdag --help` lists the commands that do not.")
    _ = run.services.settings


def _start(run: Invocation, canvas: CanvasEntry | None = None, node: str | None = None) -> None:
    from ...tui import launch

    if status := launch.run(run.services, canvas, node):
        raise SystemExit(status)
    run.report({"canvas": canvas and canvas.id})
