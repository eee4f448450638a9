"""This shows an answer's steps. Ordinary calls fold, so that what went wrong or changed stands out."""

from collections.abc import Callable
from itertools import groupby

from ...core.base.text import count, one_line
from ...core.graph import steps
from ...core.graph.model import Node, Step
from ...core.text.code_blocks import code_blocks
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, markdown, plain
from ..widgets.cells import Piece


def stands_out(node: Node, step: Step) -> bool:
    notable = step.outcome != "ok" or step.error or step.changes or step.commits or step.subthread
    news = node.version.status == "running"  # While an answer is coming, each call has a line.
    return step.kind != "call" or bool(notable) or news or steps.is_on(node, step)


def runs_of(node: Node) -> list[list[Step]]:
    """Returns each step alone, except that ordinary calls in a row are together."""
    runs: list[list[Step]] = []
    for alone, run in groupby(node.version.steps, lambda step: stands_out(node, step)):
        together = list(run)
        runs += [[step] for step in together] if alone else [together]
    return runs


def run_label(run: list[Step], palette: Palette, running: bool = False) -> list[Piece]:
    step = run[0]
    if run[1:]:
        return [(f"▸ {steps.tally(run)}", palette.dim)]
    said = one_line(step.text, 200)
    if step.kind != "call":
        return (
            [("▍ ", palette.accent), (said, palette.strong)]
            if step.kind == "user"
            else [(said, palette.text)]
        )
    if step.commits:
        hash, subject = step.commits[-1]
        return [("✓ commit ", palette.good), (f"{hash[:7]} ".lstrip(), palette.dim), (subject, palette.muted)]
    if step.changes:
        added, removed = sum(each.added for each in step.changes), sum(each.removed for each in step.changes)
        paths = ", ".join(each.path for each in step.changes)
        return [("Δ ", palette.good), (paths, palette.muted), (f"  +{added} −{removed}", palette.dim)]
    if step.outcome == "failed" or (step.error and step.outcome == "ok"):
        from ...core.history.error_lines import telling_line  # its many patterns would delay the first frame

        error = [(f"  {one_line(telling_line(step.error), 200)}", palette.error)]
        return [("✗ ", palette.error), (f"{step.name} {one_line(said, 36)}", palette.muted), *error]
    if running and step.outcome == "unfinished":
        return [("… ", palette.accent), (f"{step.name} {said}", palette.muted)]
    if step.outcome != "ok":
        sign = "⊘" if step.outcome == "rejected" else "…"
        return [(f"{sign} {step.outcome}: ", palette.warning), (f"{step.name} {said}", palette.muted)]
    if step.subthread:
        return [("↳ ", palette.reference), (f"{step.name} {said}", palette.muted)]
    return [(f"▸ {step.name} {said}", palette.dim)]


def step_blocks(node: Node, marks: tuple[str, ...], palette: Palette) -> list[Block]:
    blocks: list[Block] = []
    code = 0
    for run in runs_of(node):
        step = run[0]
        on = steps.is_on(node, step)
        if step.kind == "text" and on:
            blocks += [BLANK] if blocks else []
            blocks += markdown(step.text, marks, first=code + 1)
        elif step.kind == "user" and on:
            blocks += plain(step.text, palette.strong, ("▍ ", palette.accent), marks)
        else:
            state = "" if on == (step.kind != "call") else "sent" if on else "not sent"
            label = run_label(run, palette, node.version.status == "running")
            blocks.append(Block(tuple(label), right=((state, palette.accent),)))
        if step.kind == "text":
            code += len(code_blocks(step.text))
    return blocks


def calls_block(node: Node, here: bool, palette: Palette, key: Callable[[str], str]) -> Block:
    """It says how many of an answer's results later turns are sent."""
    calls = [each for each in node.version.steps if each.kind == "call"]
    sent = sum(steps.is_on(node, each) for each in calls)
    hint = ((key("attachments"), palette.accent), (" reads or sends one", palette.dim)) if here else ()
    return Block(((f"{count(len(calls), 'call')}, {sent or 'none'} sent on", palette.dim),), right=hint)
