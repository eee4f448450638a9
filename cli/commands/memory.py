"""Commands that search memory, and show or change what an ask brings in from it."""

import asyncio
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

import msgspec

from ...core.base.errors import Problem
from ...core.graph import edits
from ...core.graph.recall import Item, Recall
from ...core.jobs.gauge import Gauge
from ...core.memory.recall import excerpts
from ...core.memory.recall.recaller import Recaller
from ...core.store.settings import AMOUNTS, Amount, load_settings
from ...core.store.workspace import Workspace
from ...importers.agents.freshness import current_index
from .. import output
from ..grammar import CANVAS, NODE, Args, UsageError, command, flag, value
from ..invocation import Invocation
from ..output import progress_bar
from ..stdin import text_of

AMOUNT = value("--amount", "the most that recall may bring; by default as in the settings", choices=AMOUNTS)
EVERYWHERE = flag("--everywhere", "with recall, look in every project, as search always does")


@contextmanager
def _ranked_index() -> Iterator[sqlite3.Connection]:
    with closing(current_index(progress_bar)) as index:
        excerpts.update(index)
        yield index


def recall_for(
    run: Invocation,
    question: str,
    workspace: Workspace | None,
    *,
    on: bool | None = True,
    everywhere: bool = False,
    amount: Amount | None = None,
    model: str = "",
) -> Recall:
    """`on` is None to go by the settings."""
    recaller = Recaller(run.paths, run.store, run.connections, load_settings(run.paths), workspace)
    if not (recaller.settings.memory.recall if on is None else on):
        return recaller.by_rule(None)
    try:
        gauge = Gauge.of(
            run.store, run.connections, run.connections.resolve(model), workspace.id if workspace else ""
        )
    except Problem:  # recall needs no model
        gauge = Gauge()
    with _ranked_index() as index:
        shelf = recaller.shelf(index, question, recaller.project(everywhere), gauge, amount)
    return asyncio.run(recaller.decided(shelf))


@command(
    value(
        "action", "search memory for a phrase, or show what an ask would recall", choices=("search", "recall")
    ),
    value("text", "the phrase or the question; - reads stdin"),
    AMOUNT,
    EVERYWHERE,
    value("--canvas", "with recall, the canvas that would be asked on, from which nothing is brought"),
)
def run_memory(run: Invocation, args: Args) -> None:
    text = edits.require_text(text_of(args.text), "question" if args.action == "recall" else "phrase")
    if args.action == "recall":
        workspace = None if args.canvas is None else run.workspace(args.canvas)
        recall = recall_for(run, text, workspace, everywhere=args.everywhere, amount=args.amount)
        return _report(
            run, msgspec.structs.replace(recall, items=tuple(i for i in recall.items if i.kind != "profile"))
        )
    if args.amount or args.canvas:
        raise UsageError("--amount and --canvas are for recall")
    from ...core.memory.recall.search import search

    with _ranked_index() as index:
        found = search(run.paths, run.store, index, text, "")
        return run.report(found.document(), *found.lines())


@command(
    CANVAS,
    NODE,
    value(
        "--strike", "leave this item out, by its number", type=int, action="append", default=[], metavar="N"
    ),
    value("--bring", "send this item after all", type=int, action="append", default=[], metavar="N"),
    flag("--more", "bring the next few that were held back"),
)
def run_recalled(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    id = workspace.canvas.resolve(args.node)
    recall = edits.recall_of(workspace.canvas, id)
    choices = dict.fromkeys(recall.next_few if args.more else (), True)
    for number in args.strike + args.bring:
        if not 1 <= number <= len(recall.items):
            raise Problem(f"That turn has no item {number}. `thoughtdag recalled` numbers those that it has.")
        choices[recall.items[number - 1].id] = number in args.bring
    if choices:
        workspace.commit(partial(edits.choose_recalled, id=id, send=choices))
    _report(run, edits.recall_of(workspace.canvas, id))


@command(
    CANVAS,
    value("session", "a session's id, or the start of it"),
    value("turn", "the turn's number", type=int, metavar="N"),
    value("--to", "the node to wire it into", metavar="NODE"),
)
def run_cite(run: Invocation, args: Args) -> None:
    from ...core.history.sessions import recall
    from ...core.memory.recall.related import cite

    workspace = run.workspace(args.canvas)
    to = None if args.to is None else workspace.canvas.resolve(args.to)
    with closing(current_index(progress_bar)) as index:
        hit = recall(index, args.session, args.turn)
    run.report_edit(workspace.commit(partial(cite, hit=hit, to=to)))


def _report(run: Invocation, recall: Recall) -> None:
    def described(item: Item) -> dict[str, object]:
        place = {"session": item.session or None, "turn": item.turn or None, "runner": item.runner or None}
        facts = {"text": item.text, "tokens": item.tokens, "title": item.title, "reason": item.reason}
        return {"kind": item.kind, **place, **facts, "number": recall.items.index(item) + 1}

    lines = [f"Brings {recall.summary}, ≈{recall.tokens:,} tokens. {recall.left_elsewhere}".strip()]
    for number, item in enumerate(recall.items, 1):
        heading = " · ".join(filter(None, [f"{number} {item.title}", f"≈{item.tokens:,}", item.reason]))
        lines += (
            output.section(heading, item.text) if item.state == "sent" else [f"── {heading} · {item.state}"]
        )
    document = {
        "tokens": recall.tokens,
        "items": list(map(described, recall.sent)),
        **{
            state: [described(item) for item in recall.items if item.state == state]
            for state in ("held", "struck")
        },
        "elsewhere": recall.elsewhere,
        "how": recall.how,
        "warning": recall.warning,
    }
    run.report(document, *lines, *output.section("How it was chosen", "\n".join(recall.how)))
    if recall.warning:
        output.tell(f"warning: {recall.warning}")
