"""This command chooses the steps that later turns are sent, and these functions print steps."""

from functools import partial
from typing import Any

from ...core.base.errors import Problem
from ...core.base.text import one_line
from ...core.graph import edits, steps
from ...core.graph.canvas import Canvas
from ...core.graph.model import Node, Step
from .. import output
from ..grammar import CANVAS, NODE, Args, command, flag, one_of, value
from ..invocation import Invocation


def step_json(canvas: Canvas, node: Node, step: Step) -> dict[str, Any]:
    details, result = steps.details_of(canvas.blobs, node, step)
    is_call = step.kind == "call"
    # An agent's log may give only a call's command, while a call that was made here has all its arguments.
    said = "" if node.version.origin == "model" else step.text
    return {
        "id": step.id,
        "kind": "call" if is_call else "text",
        "name": "user" if step.kind == "user" else step.name,
        "text": step.text,
        "arguments": "\n".join(filter(None, (said, details))) if is_call else "",
        "result": result,
        "outcome": step.outcome,
        "subthread": step.subthread,
        "on": steps.is_on(node, step),
        "tokens": step.tokens,
    }


def step_lines(node: Node) -> list[str]:
    rows = []
    for step in node.version.steps:
        said = steps.caption(step) if step.kind == "call" else steps.spoken(step)
        box = "[x]" if steps.is_on(node, step) else "[ ]"
        rows.append((step.id, box, f"≈{step.tokens:,}", one_line(said, 100)))
    return list(output.table(rows))


@command(
    CANVAS,
    NODE,
    value("step", "a step's id, as `show` lists it; with no flag, the step is printed in full"),
    one_of(flag("--on", "send it to later turns"), flag("--off", "do not send it")),
)
def run_step(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    canvas = workspace.canvas
    node = canvas.nodes[canvas.resolve(args.node)]
    step = next((each for each in node.version.steps if each.id == args.step), None)
    if step is None:
        raise Problem(f"{edits.quoted(node)} has no step '{args.step}'. `thoughtdag show` lists its steps.")
    if args.on or args.off:
        run.report_edit(workspace.commit(partial(edits.send_steps, id=node.id, ids=[step.id], send=args.on)))
    elif step.kind == "call":
        run.report(
            step_json(canvas, node, step), steps.call_text(step, *steps.details_of(canvas.blobs, node, step))
        )
    else:
        run.report(step_json(canvas, node, step), step.text)
