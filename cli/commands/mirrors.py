"""These commands bring agents' sessions onto canvases, and take context back to agents."""

import sys
from functools import partial
from pathlib import Path
from typing import get_args

from ...core.base.errors import Problem
from ...core.base.files import write_text
from ...core.base.text import count
from ...core.mirror.departures import Mode
from ...core.store.records import CanvasEntry
from ...importers.agents.launch import Launch, launch_resumed, starters
from ...importers.agents.mirrors import Remirror
from ...services import history, mirrors
from .. import output
from ..grammar import CANVAS, NODE, Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from ..signals import OnEndingSignals
from ..stdin import require_approval
from .briefs import TOKENS, fitted
from .canvases import report_canvases


@command(
    value(
        "sessions",
        "sessions' ids; with none, every mirror is brought up to date",
        nargs="*",
        metavar="SESSION",
    ),
    value("--into", "a canvas to mirror onto; it is created if there is none of that name", metavar="CANVAS"),
    flag("--again", "start a second mirror; the first stays, and grows no more"),
    flag("--steps", "give steps to the turns that version 0.1.0 mirrored; their requests change"),
    flag("--yes", "mirror again without asking"),
)
def run_mirror(run: Invocation, args: Args) -> None:
    if not args.sessions and args.again:
        raise UsageError("--again needs a session")
    services = run.services
    if not args.sessions:
        wanted = [services.store.find(args.into)] if args.into else services.store.canvases()
        followed = [each for each in wanted if mirrors.is_followed(services, each.id)]
        for entry in followed:
            _catch_up(run, entry.id)
        return _report(run, followed, args.steps)
    sessions = [history.session(services, each) for each in args.sessions]
    if args.again:
        require_approval("A mirror that exists stays as it is, and gets no more turns.", args.yes)
    canvases = {}
    for session in sessions:
        try:
            done = mirrors.mirror(services, session, into=_target(run, args.into), again=args.again)
        except Remirror as consequence:
            require_approval(str(consequence), args.yes)
            done = mirrors.mirror(services, session, into=_target(run, args.into), again=True)
        canvases[done.canvas.id] = done.canvas
        if not run.json:
            output.tell(f"{count(done.added, 'new turn')} from {session.runner} {session.id}.")
    return _report(run, list(canvases.values()), args.steps)


def _report(run: Invocation, canvases: list[CanvasEntry], add_steps: bool) -> None:
    for entry in canvases if add_steps else ():
        if mirrors.add_steps(run.services, run.workspace(entry.id)).label:
            output.tell(f"The turns of '{entry.name}' now have steps. `thoughtdag undo` takes that back.")
    report_canvases(run, canvases)


def _target(run: Invocation, name: str | None) -> CanvasEntry | None:
    """A canvas that does not exist yet is returned without an id."""
    try:
        return None if name is None else run.services.store.find(name)
    except Problem:
        return CanvasEntry("", name or "", "")


def _catch_up(run: Invocation, canvas: str) -> int:
    workspace = run.workspace(canvas)
    news = mirrors.catch_up(run.services, workspace)
    for runner in news.returned:
        output.tell(f"A {runner} session came back from a hand-off, and is mounted on '{workspace.name}'.")
    return news.added


@command(
    CANVAS,
    value("nodes", "by default, all", nargs="*", metavar="NODE"),
    flag("--lift", "send them as they are"),
)
def run_mask(run: Invocation, args: Args) -> None:
    from ...core.mirror.secrets import set_masking

    workspace = run.workspace(args.canvas)
    ids = list(map(workspace.canvas.resolve, args.nodes)) or list(workspace.canvas.nodes)
    run.report_edit(workspace.commit(partial(set_masking, ids=ids, masked=not args.lift)))


@command(
    CANVAS,
    NODE,
    one_of(
        value("--to", "start this agent with it", choices=starters()),
        value("-o --output", "a file to write, in place of stdout", type=Path, metavar="FILE"),
    ),
    value(
        "--as",
        "how the new session mounts; side by default",
        choices=get_args(Mode),
        default="side",
        dest="mode",
    ),
    flag("--brief", "hand over the path's brief, in place of its whole context"),
    TOKENS,
    value("--task", "with --to, what the agent is to do", default="", metavar="TEXT"),
    flag("--no-mask", "leave in the secrets that you typed or a model wrote; `mask --lift` is for files"),
)
def run_handoff(run: Invocation, args: Args) -> None:
    from ...importers.exports.handoff import Document, context_of, document_of, hand_off

    if args.task and not args.to:
        raise UsageError("--task needs --to")
    if args.tokens is not None and not args.brief:
        raise UsageError("--tokens needs --brief")
    workspace = run.workspace(args.canvas)
    request = context_of(workspace, id := workspace.canvas.resolve(args.node))
    if args.brief:
        from ...services import briefs

        brief, _ = fitted(briefs.as_chosen(run.services, briefs.of_path(workspace, id)), args.tokens)
        written = Document(brief.text, [], brief.tokens)
    else:
        written = document_of(request, "none" if args.no_mask else "unlifted")
    handoff = hand_off(workspace, request, written, args.mode)
    for note in written.notes:
        output.tell(note)
    document = {"anchor": handoff.departure.token, "tokens": written.tokens, "text": handoff.text}
    if args.output:
        write_text(args.output, handoff.text)
        run.report(document | {"file": str(args.output)})
    elif not args.to:
        output.write_json(document) if run.json else output.write_utf8(handoff.text)
    elif _start(run, handoff.launch(run.paths, args.to, args.task)):
        run.report(document, "Started in a new tmux window. `thoughtdag mirror` or the workspace mounts it.")
    else:
        run.report(document | {"mounted": _catch_up(run, workspace.id)})


@command(value("session", "a session's id, or the start of it"))
def run_resume(run: Invocation, args: Args) -> None:
    launch = launch_resumed(history.session(run.services, args.session))
    lines = ["Started in a new tmux window."] if _start(run, launch) else []
    run.report({"command": launch.words, "cwd": launch.cwd}, *lines)


def _start(run: Invocation, launch: Launch) -> bool:
    """It returns True if the agent runs in a window of its own. Otherwise the agent has ended."""
    if launch.in_new_window():
        return True
    # While the agent has the terminal, ctrl+c is meant for it.
    with OnEndingSignals(lambda: None):
        if status := launch.run_here(sys.__stderr__.fileno() if run.json and sys.__stderr__ else None):
            output.tell(f"warning: {launch.words[0]} ended with status {status}.")
    return False
