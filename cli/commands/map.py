"""These commands draw a canvas's map, and have a model write its takeaways."""

import shutil
from collections.abc import Iterator
from functools import partial
from typing import Any

from rich.cells import cell_len, set_cell_size

from ...core.base.errors import Problem
from ...core.layout.drawing import MARK_GLYPHS, MARK_NAMES, glyph_of
from ...core.layout.map import FOLD_GLYPH, UNMARKED, Map, time_of
from ...core.map import captions
from .. import output
from ..grammar import CANVAS, MODEL, Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from .nodes import short_ids

_NARROWEST = 20  # the cells that a caption gets, however many lanes stand before it


@command(CANVAS, flag("--by-time", "sort the rows by time, and draw no wires"))
def run_map(run: Invocation, args: Args) -> None:
    drawing = Map(run.workspace(args.canvas).canvas, by_time=args.by_time)
    if run.json:
        output.write_json({"rows": [_row_json(drawing, id) for id in drawing.rows]})
    elif drawing.rows:
        output.write_lines(*_drawn(drawing, shutil.get_terminal_size().columns))
    else:
        output.tell("This canvas is empty. `thoughtdag ask` starts it.")


@command(
    CANVAS,
    MODEL,
    flag("--yes", "approve the price"),
    one_of(
        value(
            "--accept",
            "save what was proposed, as one undo step; without --yes, this calls no model",
            choices=("all", "takeaways"),
        ),
        flag("--discard", "forget what was proposed"),
    ),
)
def run_takeaways(run: Invocation, args: Args) -> None:
    from ...core.map import takeaways

    workspace = run.workspace(args.canvas)
    if args.discard:
        if args.yes:
            raise UsageError("--discard calls no model, so it takes no --yes")
        takeaways.discard(workspace)
        run.report({"proposals": [], "changed": False}, "The proposals are discarded.")
        return
    if args.yes or not (args.accept or takeaways.pending(workspace)):
        import asyncio

        from ...services.takeaways import writer
        from .. import jobs

        job = asyncio.run(writer(run.services, workspace, args.model))
        if job.turns:
            jobs.approve(run, job, args.yes)
            if missed := len(job.turns) - jobs.perform(job):
                output.tell(
                    f"warning: The model passed over {missed:,} of the turns. --yes asks about them again."
                )
    proposals = takeaways.pending(workspace)
    listed = [
        {"id": each.node, "takeaway": each.takeaway, "topic": each.topic, "mark": each.mark}
        for each in proposals
    ]
    if args.accept:
        if not (proposals or args.yes):
            raise Problem("No proposals are waiting. Add --yes to have the model write some.")
        marked = {each.node for each in proposals if args.accept == "all"}
        label = workspace.commit(partial(takeaways.accept, proposals=proposals, marked=marked)).label
        run.report(
            {"proposals": listed, "changed": bool(label)}, f"Done: {label}." if label else "Nothing changed."
        )
        return
    short = short_ids(workspace.canvas.nodes)
    rows = [
        (
            short[each.node],
            f"{MARK_GLYPHS[each.mark]} {MARK_NAMES[each.mark]}" if each.mark else "",
            each.takeaway,
        )
        for each in proposals
    ]
    run.report({"proposals": listed, "changed": False}, *output.table(rows))
    if proposals:
        output.tell(
            "Nothing is saved yet. `--accept all` saves these; `--accept takeaways` leaves the marks out."
        )
    else:
        output.tell("No answered turn lacks a takeaway.")


def _row_json(drawing: Map, id: str) -> dict[str, Any]:
    nodes = drawing.canvas.nodes
    node, stretch, time = nodes[id], drawing.stretches.get(id), time_of(nodes[id])
    shared = {
        "title": captions.caption_of(drawing, id).text,
        "time": time and time.isoformat(timespec="seconds"),
        "files": captions.files_changed(nodes[each] for each in stretch or [id]),
    }
    if stretch:
        return {"folded": len(stretch), **shared, "nodes": stretch}
    return {
        "id": id,
        **shared,
        "kind": node.kind,
        "mark": "" if node.version.mark in UNMARKED else node.version.mark,
        "branch": node.branch,
        "takeaway": node.version.takeaway,
        "commits": [{"hash": hash, "subject": subject} for hash, subject in captions.commits_of(node)],
        "rejected": captions.rejections_of(node),
    }


def _drawn(drawing: Map, width: int) -> Iterator[str]:
    nodes, short = drawing.canvas.nodes, short_ids(drawing.canvas.nodes)
    margin = max(len(short[id]) for id in drawing.rows)
    above = None
    for line in map(drawing.line, range(drawing.height)):
        node, folded = nodes.get(line.node), line.node in drawing.stretches
        glyph = glyph_of(node) if node and not folded else FOLD_GLYPH
        graph = "".join(glyph if each.node else each.text for each in line.strokes)
        left = f"{short[node.id] if node and not folded else '':<{margin}}  {graph}"
        if node is None:
            yield left.rstrip()
            continue
        caption = captions.caption_of(drawing, node.id)
        stamp, above = captions.stamp_of(drawing, node.id, above), node.id
        words = (" · " if folded else "  ").join(filter(None, (caption.tag, caption.text)))
        words = f"[{node.branch}] {words}" if node.branch else words
        room = max(_NARROWEST, width - len(left) - len(stamp) - 3)
        yield f"{left} {_fitted(words, room)}  {stamp}".rstrip()


def _fitted(text: str, cells: int) -> str:
    return set_cell_size(text, cells - 1) + "…" if cell_len(text) > cells else set_cell_size(text, cells)
