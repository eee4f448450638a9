"""This describes a canvas's node as a logged turn, so that one reader observes both."""

import re

from ..graph.canvas import Canvas
from ..graph.model import Node, Step
from .records import COMMAND_LIMIT, USER_SHELL, Commit, Remark, ToolCall, Touch, Turn

_MARKS = {
    "decision": "Decision",
    "ruleout": "Ruled out",
    "pivot": "Pivot",
    "open": "Open",
    "insight": "Insight",
    "wrong": "Marked wrong",
}
_ENDING = re.compile(r"\[(?:exit status (\d{1,9})|killed by signal \d+|stopped.*)\]").fullmatch


def turn_of(canvas: Canvas, node: Node) -> Turn:
    """It has no parent, since that is a position among other turns."""
    key = f"{node.id} {node.created} {node.question}\0{node.answer}"
    turn = Turn(key, node.asked if node.kind == "turn" else "", source_id=node.id, marks=marks_of(node))
    turn.interrupted = bool(node.source and "interrupted" in node.source.flags)
    if not node.version.steps:
        turn.said, turn.calls = [node.answer] if node.answer else [], _material_calls(canvas, node)
    for step in node.version.steps:
        if step.kind == "call":
            turn.calls.append(_call(step, len(turn.said)))
        elif step.kind == "text":
            turn.accounts += [len(turn.said)] if step.account else []
            turn.said.append(step.text)
        elif step.id.startswith("c") and turn.calls:
            turn.calls[-1].words = step.text
        else:
            turn.remarks.append(Remark(step.text, len(turn.said), len(turn.calls)))
    return turn


def _call(step: Step, after: int) -> ToolCall:
    touches = [Touch(each.kind, each.path, added=each.added, removed=each.removed) for each in step.changes]
    return ToolCall(
        step.name,
        step.text,
        None if step.outcome == "unfinished" else step.outcome == "ok",
        touches,
        after=after,
        error=step.error,
        rejected=step.outcome == "rejected",
        commits=[Commit(*each) for each in step.commits],
        unchecked=step.unchecked,
    )


def marks_of(node: Node) -> list[str]:
    marks = [f"Lesson: {node.question}"] if node.lesson_of else []
    if label := _MARKS.get(node.version.mark):
        marks.append(f"{label}: {node.asked or node.title}")
    return marks + list(node.version.highlights)


def _material_calls(canvas: Canvas, node: Node) -> list[ToolCall]:
    if node.url:
        return [ToolCall("link", node.url, True, [Touch("fetch", node.url)])]
    if not (node.in_place and node.title.startswith("$ ") and node.attachments and node.attachments[0].text):
        return []
    text, _, last = canvas.blobs[node.attachments[0].text].rstrip().rpartition("\n")
    if not (ending := _ENDING(last)):
        return []
    from .outcomes import read_output  # its many patterns are slow to compile

    command, _, output = text.removeprefix("$ ").partition("\n")
    status = int(ending[1]) if ending[1] else None
    call = ToolCall(USER_SHELL, command, status == 0, rejected=last == "[stopped by the user]")
    read_output(call, output if ending[1] else f"{output}\n{last}", status)
    if len(command) > COMMAND_LIMIT:
        call.command = command[:COMMAND_LIMIT].rpartition(" ")[0] + "…"
    return [call]
