"""These commands edit a canvas's nodes and wires, and undo or redo an edit."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import get_args

from ...core.base.errors import Problem
from ...core.graph import edits, lessons, wiring
from ...core.graph.canvas import Canvas, Change
from ...core.graph.context import compile_request
from ...core.graph.model import HighlightMode, Node, RoleMode
from ...core.materials.passages import highlight
from ...core.materials.snapshots import detach
from ...core.models import pins
from ...core.store.journal import Step
from .. import output
from ..grammar import CANVAS, NODE, NODES, Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from ..stdin import STDIN, text_of

_TEXTS = ("question", "answer", "role")


@command(
    CANVAS,
    NODE,
    value("--question", "the question, or a note's text; - reads stdin", metavar="TEXT"),
    value("--answer", "the answer; - reads stdin", metavar="TEXT"),
    value("--role", "the system prompt; empty removes it; - reads stdin", metavar="TEXT"),
    value(
        "--role-mode",
        "who gets it: this turn and later, later only, or this only",
        choices=get_args(RoleMode),
    ),
    value("--model", "the model that answers this turn; empty for the default"),
    value("--branch", "name the branch that starts here; empty removes the name", metavar="NAME"),
    value("--version", "use this version, counted from 1", type=int, metavar="N"),
    flag("--keep", "accept a stale answer as right for today's context"),
    value("--exclude", "leave an attachment out from here on", action="append", default=[], metavar="ID"),
    value("--include", "send an attachment that was left out", action="append", default=[], metavar="ID"),
    value("--detach", "remove an attachment from this turn", action="append", default=[], metavar="ID"),
)
def run_edit(run: Invocation, args: Args) -> None:
    if [getattr(args, name) for name in _TEXTS].count(STDIN) > 1:
        raise UsageError("only one text can come from stdin")
    settings = (*_TEXTS, "role_mode", "model", "branch", "version")
    if all(getattr(args, name) is None for name in settings) and not (
        args.keep or args.exclude or args.include or args.detach
    ):
        raise UsageError("say what to change, such as --question TEXT")
    workspace = run.workspace(args.canvas)
    id = workspace.canvas.resolve(args.node)
    steps = list(_steps(run, workspace.canvas, workspace.canvas.nodes[id], args))
    run.report_edit(workspace.commit(partial(_together, steps=steps)))


def _steps(run: Invocation, canvas: Canvas, node: Node, args: Args) -> Iterator[edits.Edit]:
    """The version is chosen first and the answer is accepted last, since the others depend on them."""
    id = node.id
    question, answer, role = (None if text is None else text_of(text) for text in map(vars(args).get, _TEXTS))
    if args.version is not None:
        yield partial(edits.show_version, id=id, number=args.version)
    if role is not None or args.role_mode:
        role = node.role if role is None else role
        yield partial(edits.set_role, id=id, role=role, mode=args.role_mode or node.role_mode)
    if args.model is not None:
        yield partial(pins.pin, id=id, spec=args.model, connections=run.services.connections)
    if args.branch is not None:
        yield partial(edits.name_branch, id=id, name=args.branch)
    for attachment in args.exclude + args.include:
        if not any(each.id == attachment for other in canvas.nodes.values() for each in other.attachments):
            raise Problem(f"There is no attachment '{attachment}'. `thoughtdag show` lists a node's own.")
        yield partial(edits.send_attachment, id=id, attachment=attachment, send=attachment in args.include)
    for attachment in args.detach:
        yield partial(detach, id=id, attachment=attachment)
    if question is not None or answer is not None:
        yield partial(edits.rewrite, id=id, question=question, answer=answer)
    if args.keep:
        yield partial(edits.keep_answers, ids=[id])


def _together(canvas: Canvas, steps: Sequence[edits.Edit]) -> Change:
    """It joins several edits to one node, so that all or none are saved and they undo together."""
    changes = []
    for step in steps:
        changes.append(step(canvas))
        canvas = canvas.apply(changes[-1])
    node = canvas.nodes[changes[0].subject]
    return changes[0] if len(changes) == 1 else Change(f"edit {edits.quoted(node)}", node.id).put(node)


@command(
    CANVAS,
    NODE,
    value("mark", "none removes it", choices=("decision", "ruleout", "pivot", "open", "wrong", "none")),
    value("--lesson", "with ruleout: one line for later questions on the other branches", metavar="TEXT"),
)
def run_mark(run: Invocation, args: Args) -> None:
    if args.lesson is not None and args.mark != "ruleout":
        raise UsageError("--lesson goes with the mark ruleout")
    workspace = run.workspace(args.canvas)
    id = workspace.canvas.resolve(args.node)
    edit: edits.Edit = partial(edits.mark, id=id, mark="" if args.mark == "none" else args.mark)
    if args.lesson is not None:
        edit = partial(lessons.rule_out, id=id, lesson=text_of(args.lesson))
    run.report_edit(workspace.commit(edit))


@command(
    CANVAS,
    NODE,
    value("text", "part of the answer or the material, exactly as it stands; - reads stdin", nargs="?"),
    value(
        "--mode", "send the answer as it is, tagged, or only its highlights", choices=get_args(HighlightMode)
    ),
    flag("--remove", "remove this highlight"),
)
def run_highlight(run: Invocation, args: Args) -> None:
    if args.text is None and (args.remove or not args.mode):
        raise UsageError("give the TEXT of the highlight, or only a --mode")
    workspace = run.workspace(args.canvas)
    id = workspace.canvas.resolve(args.node)
    steps: list[edits.Edit] = []
    if args.text is not None:
        steps.append(partial(highlight, id=id, text=text_of(args.text), remove=args.remove))
    if args.mode:
        steps.append(partial(edits.set_highlight_mode, id=id, mode=args.mode))
    run.report_edit(workspace.commit(partial(_together, steps=steps)))


@command(
    CANVAS,
    value("text", "the note; - reads stdin"),
    value("--to", "a node to wire it into", metavar="NODE"),
)
def run_note(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    to = None if args.to is None else workspace.canvas.resolve(args.to)
    id = workspace.commit(partial(edits.add_note, text=text_of(args.text), to=to)).subject
    run.report({"id": id}, id)


@command(CANVAS, NODE, flag("--remove", "unpin it"))
def run_pin(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    id = workspace.canvas.resolve(args.node)
    run.report_edit(workspace.commit(partial(edits.pin, id=id, pinned=not args.remove)))


@command(
    CANVAS,
    value("source", "the earlier node"),
    value("target", "the later node"),
    one_of(
        flag("--path", "send the source and everything behind it (the default)"),
        flag("--quote", "send the source turn, with the titles behind it"),
        flag("--full", "send the source and its chain as one reference"),
        flag("--off", "keep the wire, but send nothing along it"),
        flag("--on", "switch the wire on again"),
        flag("--remove", "remove the wire"),
    ),
    flag("--dry-run", "only show the difference in the target's tokens"),
)
def run_wire(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    canvas = workspace.canvas
    source, target = canvas.resolve(args.source), canvas.resolve(args.target)

    def edit(canvas: Canvas) -> Change:
        if args.remove:
            return wiring.disconnect(canvas, source, target)
        if args.on or args.off:
            return wiring.switch(canvas, source, target, args.on)
        return wiring.connect(
            canvas, source, target, "quote" if args.quote else "full" if args.full else "path"
        )

    if args.dry_run:
        change = edit(canvas)
        changed, after, outcome = False, canvas.apply(change), f"Not done: {change.label}."
    else:
        label = workspace.commit(edit).label
        changed, after, outcome = (
            bool(label),
            workspace.canvas,
            f"Done: {label}." if label else "Nothing changed.",
        )
    old, new = (compile_request(each, target).tokens for each in (canvas, after))
    run.report(
        {"id": target, "changed": changed, "before": old, "after": new, "difference": new - old},
        outcome,
        f"The request of {target}: ≈{old:,} → ≈{new:,} tokens ({new - old:+,}).",
    )


@command(
    CANVAS,
    NODES,
    flag("--restore", "bring them back"),
    flag("--branch", "with each node, all that has no other way in"),
)
def run_archive(run: Invocation, args: Args) -> None:
    def edit(canvas: Canvas) -> Change:
        ids = [canvas.resolve(each) for each in args.nodes]
        if args.branch:
            ids = [below for id in ids for below in edits.branch_from(canvas, id)]
        return edits.archive(canvas, ids, archived=not args.restore)

    run.report_edit(run.workspace(args.canvas).commit(edit))


@command(CANVAS, NODES)
def run_remove(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    ids = [workspace.canvas.resolve(each) for each in args.nodes]
    run.report_edit(workspace.commit(lambda canvas: wiring.delete(canvas, ids)))


@command(CANVAS)
def run_undo(run: Invocation, args: Args) -> None:
    _report_step(run, "undone", run.workspace(args.canvas).undo())


@command(CANVAS)
def run_redo(run: Invocation, args: Args) -> None:
    _report_step(run, "redone", run.workspace(args.canvas).redo())


def _report_step(run: Invocation, deed: str, step: Step) -> None:
    run.report({"id": step.subject, deed: step.label, "left": step.left}, f"{deed.title()}: {step.label}.")
    if step.warning:
        output.tell(f"warning: {step.warning}")
