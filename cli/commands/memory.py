"""These commands search memory, and show or change what a question brings in from it."""

import asyncio
import sys
from functools import partial

import msgspec

from ...core.base.errors import Problem
from ...core.graph import edits
from ...core.graph.recall import Item, Recall
from ...core.memory.recall import embedder
from ...core.store.settings import AMOUNTS
from ...services import history
from ...services.recall import (
    download_embedder,
    embed,
    embedded,
    for_question,
    has_embeddings,
    refresh_words,
    remove_embedder,
    search,
)
from .. import output
from ..grammar import CANVAS, NODE, Args, UsageError, command, flag, value
from ..invocation import Invocation
from ..stdin import require_approval, text_of

AMOUNT = value("--amount", "the most that recall may bring; by default as in the settings", choices=AMOUNTS)
EVERYWHERE = flag("--everywhere", "with recall, look in every project, as search always does")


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
        recall = for_question(run.services, workspace, text, everywhere=args.everywhere, amount=args.amount)
        return _report(
            run, msgspec.structs.replace(recall, items=tuple(i for i in recall.items if i.kind != "profile"))
        )
    if args.amount or args.canvas:
        raise UsageError("--amount and --canvas are for recall")
    found = search(run.services, text)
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
    from ...core.memory.recall.related import cite

    workspace = run.workspace(args.canvas)
    to = None if args.to is None else workspace.canvas.resolve(args.to)
    hit = history.turn(run.services, args.session, args.turn)
    run.report_edit(workspace.commit(partial(cite, hit=hit, to=to)))


@command(
    value(
        "action",
        "on downloads the model and embeds your history; off deletes the model",
        choices=("on", "off", "status"),
    ),
    flag("--yes", "download the model without asking"),
)
def run_embeddings(run: Invocation, args: Args) -> None:
    def show(done: int, total: int) -> None:
        if output.is_terminal(sys.stderr):
            output.tell(f"Embedding turn {done + 1:,} of {total:,}. Ctrl-C keeps what is done.", end="\r")

    if args.action == "off":
        remove_embedder(run.services)
    elif args.action == "on":
        embedder.require_runtime()
        if not has_embeddings(run.services):
            require_approval(embedder.OFFER, args.yes)
            asyncio.run(download_embedder(run.services))
        refresh_words(run.services)
        try:
            embed(run.services, show)
        finally:
            if output.is_terminal(sys.stderr):
                output.tell("")
    on, (done, total) = has_embeddings(run.services), embedded(run.services)
    line = f"Recall matches by words, and by meaning in {done:,} of {total:,} turns."
    run.report({"on": on, "embedded": done, "turns": total}, line if on else "Recall matches by words alone.")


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
