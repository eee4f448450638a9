"""These commands show and compare requests, both the one that would be sent and those that were."""

import json
from typing import Any

import msgspec

from ...core.base.errors import Problem
from ...core.base.text import count
from ...core.graph import edits
from ...core.graph.compare import Piece, diff_requests, diff_text
from ...core.graph.context import compile_request
from ...core.models.catalogue import added_by
from ...core.store.receipts import Receipt, receipt_of, unpack
from ...services import answers
from .. import output
from ..grammar import CANVAS, NODE, VERSION, Args, command, flag, value
from ..invocation import Invocation

_INLINE = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
_MARGIN = {"same": "  ", "removed": "- ", "added": "+ "}


MASK = flag("--mask", "replace every key, token and password with [masked], lifted ones too")


def tell_of_secrets(number: int, masked: bool) -> None:
    if number and masked:
        output.tell(f"Masked {count(number, 'secret')}.")
    elif number:
        them = "it" if number == 1 else "them"
        output.tell(f"Warning: this export holds {count(number, 'secret')}. --mask hides {them}.")


@command(
    CANVAS, NODE, value("--format", "text by default", choices=("text", "markdown"), default="text"), MASK
)
def run_context(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    canvas = workspace.canvas
    id = canvas.resolve(args.node)
    markdown = args.format == "markdown" and not run.json
    if markdown or args.mask:
        from ...importers.exports import Export

        export = Export(workspace, "context", [id], memory=True, paths=True)
        tell_of_secrets(export.count_secrets(), args.mask)
        if markdown:
            output.write_exact(export.text("all" if args.mask else "none"))
            return
        canvas = export.content("all").canvas
    request = compile_request(canvas, id)
    gauge = answers.gauge(run.services, workspace, canvas.nodes[id])
    price = gauge.price(request.tokens)
    window = f"window {gauge.window:,}" if gauge.window else "window unknown"
    lines = [f"{count(len(request.parts), 'message')} · ≈{price:,} tokens · {window} · {request.hash[:12]}"]
    for tool in request.toolset.tools:
        lines += output.section(f"tool · ≈{gauge.price(tool.tokens):,}", tool.text)
    for part in request.parts:
        heading = f"{part.role} · {part.node} · ≈{gauge.price(part.tokens):,}"
        lines += output.section(heading + _image_fact(part.image), part.content)
    document = {
        "messages": request.messages,
        "nodes": request.nodes,
        "tokens": request.tokens,
        "hash": request.hash,
        "model_tokens": price,
        "window": gauge.window,
    }
    if request.toolset.tools:
        document["tools"] = [tool.as_json() for tool in request.toolset.tools]
    if gauge.added:
        document["added"] = gauge.added
        lines.insert(1, gauge.added)
    run.report(document, *lines)


def _image_fact(url: str) -> str:
    kind, _, data = url.removeprefix("data:").partition(";base64,")
    return url and f" · with an image ({kind}, {-(-len(data) * 3 // 4096):,} KB)"


@command(
    CANVAS,
    NODE,
    VERSION,
    value("--round", "of an answer that called tools; by default the last", type=int, metavar="N"),
)
def run_receipt(run: Invocation, args: Args) -> None:
    canvas = run.workspace(args.canvas).canvas
    receipt = receipt_of(canvas.blobs, canvas.nodes[canvas.resolve(args.node)], args.version)
    rounds = len(receipt.earlier) + 1
    number = rounds if args.round is None else args.round
    if not 1 <= number <= rounds:
        raise Problem(f"That answer took {count(rounds, 'round')}; there is no round {number}.")
    if number < rounds:
        receipt = unpack(canvas.blobs, receipt.earlier[number - 1])
    facts = [("round", rounds > 1 and f"{number} of {rounds}; --round shows another"), *_facts(receipt)]
    lines = output.table([(name, str(fact)) for name, fact in facts if fact])
    lines += output.section("system", str(receipt.request.get("system", "")))
    for message in receipt.readable["messages"]:
        lines += output.section(message["role"], message["content"])
    document = msgspec.structs.asdict(receipt) | {"round": number, "rounds": rounds}
    if added := added_by(receipt.provider):
        document["added"] = added
    run.report(document, *lines)


def _facts(receipt: Receipt) -> list[tuple[str, object]]:
    return [
        ("time", receipt.time),
        ("model", receipt.model),
        ("answered as", receipt.returned_model != receipt.model and receipt.returned_model),
        ("provider", f"{receipt.provider} {receipt.endpoint}"),
        ("added", added_by(receipt.provider)),
        ("settings", json.dumps(receipt.settings)),
        ("finish reason", receipt.finish_reason or "none"),
        ("output cap", receipt.capped and "hit"),
        ("estimate", f"≈{receipt.estimate:,} input tokens"),
        ("window", f"{receipt.window:,}" if receipt.window else "unknown"),
        ("usage", json.dumps(receipt.usage) if receipt.usage else "not reported"),
        ("cache", receipt.cache_use),
        ("latency", receipt.latency and f"{receipt.latency:.2f} s"),
        ("request id", receipt.request_id),
        ("retries", receipt.retries),
        *(("error", error) for error in receipt.errors),
        ("nodes", " ".join(receipt.nodes)),
        ("body sha-256", receipt.hash),
        ("context hash", receipt.context_hash),
    ]


@command(
    CANVAS,
    NODE,
    value("a", "the older version; by default the one before B", nargs="?", type=int),
    value("b", "the newer version; by default the one in use", nargs="?", type=int),
)
def run_diff(run: Invocation, args: Args) -> None:
    canvas = run.workspace(args.canvas).canvas
    node = edits.turn(canvas, canvas.resolve(args.node))
    if len(node.versions) < 2:
        raise Problem(f"{edits.quoted(node)} has only one version. Regenerate it to have two to compare.")
    b = max(2, node.active + 1) if args.b is None else args.b
    a = b - 1 if args.a is None else args.a
    for number in (a, b):
        edits.show_version(canvas, node.id, number)  # refuses one that is not there
    old, new = node.versions[a - 1], node.versions[b - 1]
    question, answer = diff_text(old.question, new.question), diff_text(old.answer, new.answer)
    request = None
    if old.receipt and new.receipt:
        request = diff_requests(*(unpack(canvas.blobs, each.receipt).readable for each in (old, new)))
    run.report(
        {"versions": [a, b], "question": _json(question), "answer": _json(answer), "request": _json(request)},
        f"Version {a} → version {b}",
        *output.section("Question", marked_diff(question) if old.question != new.question else ""),
        *output.section("Answer", marked_diff(answer) if old.answer != new.answer else "The same."),
        *output.section("Request", _by_message(request)),
    )


def _json(pieces: list[Piece] | None) -> list[dict[str, Any]] | None:
    return None if pieces is None else [piece._asdict() for piece in pieces]


def marked_diff(pieces: list[Piece]) -> str:
    return "".join(_INLINE[piece.verdict].format(piece.text) for piece in pieces)


def _by_message(pieces: list[Piece] | None) -> str:
    if pieces is None:
        return "Only versions that were generated here have a request to compare."
    if all(piece.verdict == "same" for piece in pieces):
        return "The same."
    return "\n".join(_MARGIN[piece.verdict] + line for piece in pieces for line in piece.text.split("\n"))
