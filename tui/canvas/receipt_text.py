"""This renders requests, receipts and the differences between two versions as text to read."""

from collections.abc import Callable
from itertools import chain, pairwise

import msgspec
from rich.style import Style

from ...core.base.errors import Problem
from ...core.base.text import count
from ...core.graph.canvas import Canvas
from ...core.graph.context import Request
from ...core.graph.model import Node
from ...core.jobs.gauge import Gauge
from ...core.models import bodies
from ...core.models.catalogue import added_by
from ...core.store.receipts import Receipt, receipt_of, rounds_of
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, flowing, paragraph, plain, ruled
from ..widgets.cells import short

_LISTED_NODES = 200


def body_blocks(receipt: Receipt, palette: Palette) -> list[Block]:
    body = msgspec.json.encode(bodies.elided(receipt.request))
    note = paragraph(("Each image was sent whole, as base64. Here its size stands in for it.", palette.dim))
    opening = [note, BLANK] if bodies.has_images(receipt.request) else []
    if added := added_by(receipt.provider):
        opening += [paragraph((f"This is what the program was handed. {added}", palette.warning)), BLANK]
    return opening + plain(msgspec.json.format(body).decode(), palette.text)


def receipt_blocks(canvas: Canvas, node: Node, palette: Palette, key: Callable[[str], str]) -> list[Block]:
    try:
        receipt = receipt_of(canvas.blobs, node)
    except Problem as problem:
        reason = (
            "The receipt is written with the answer." if node.version.status == "running" else str(problem)
        )
        about = "A receipt holds the exact request behind a generated answer, and what the provider reported."
        return [paragraph((reason, palette.muted)), BLANK, paragraph((about, palette.dim))]

    def number(value: int | None) -> str:
        return "not reported" if value is None else f"{value:,}"

    timing = [(receipt.latency, "in all"), (receipt.first_token, "to the first token")]
    facts = {
        "Model": receipt.model,
        "Answered by": receipt.returned_model != receipt.model and receipt.returned_model,
        "Endpoint": f"{receipt.endpoint} ({receipt.provider})",
        "Added": added_by(receipt.provider),
        "Time": receipt.time[:19].replace("T", " ") + " UTC",
        "Took": ", ".join(f"{seconds:.2f} s {what}" for seconds, what in timing if seconds is not None),
        "Finish": (receipt.finish_reason or "none came") + (", at the output cap" if receipt.capped else ""),
        "Input": f"{number(receipt.input_tokens)} (our estimate ≈{receipt.estimate:,})",
        "Cache": receipt.cache_use,
        "Images": " · ".join(
            bodies.describe(data)
            for message in bodies.messages_in(receipt.request)
            for data in bodies.data_in(message)
        ),
        "Output": number(receipt.output_tokens),
        "Window": f"{receipt.window:,}" if receipt.window else "unknown",
        "Cost": receipt.cost is not None and f"{receipt.cost:g}",
        "Settings": msgspec.json.encode(receipt.settings).decode(),
        "Request id": receipt.request_id,
        "SHA-256": receipt.hash,
        "Retries": receipt.retries and str(receipt.retries),
        "Errors": " · ".join(receipt.errors),
    }
    if node.version.status == "running":
        facts |= {"Took": "", "Finish": "still answering", "Output": ""}
    blocks = [
        Block(((value, palette.text),), margin=(f"{name:12}", palette.muted), hanging=True)
        for name, value in facts.items()
        if isinstance(value, str) and value
    ]
    if receipt.earlier and not node.condensed_from:
        blocks += _round_blocks(rounds_of(canvas.blobs, receipt), palette)
    went_in = f"{count(len(receipt.nodes), 'node')} over {count(len(receipt.wires), 'wire')}"
    blocks += [BLANK, ruled((went_in, palette.heading), (f"{key('sent_body')} shows the body", palette.dim))]
    for id in receipt.nodes[:_LISTED_NODES]:
        title = canvas.nodes[id].title if id in canvas.nodes else "(since deleted)"
        blocks.append(ruled((title, palette.text), (id, palette.dim)))
    if (more := len(receipt.nodes) - _LISTED_NODES) > 0:
        blocks.append(paragraph((f"and {more:,} more", palette.dim)))
    return blocks


def round_facts(receipt: Receipt) -> str:
    sent = f"{receipt.input_tokens:,}" if receipt.input_tokens else f"≈{receipt.estimate:,}"
    written = f", {receipt.output_tokens:,} out" if receipt.output_tokens else ""
    return f"{sent} in{written} · {receipt.finish_reason or 'no finish'} · {receipt.hash[:12]}"


def _round_blocks(rounds: list[Receipt], palette: Palette) -> list[Block]:
    lines = [
        Block(((round_facts(each), palette.text),), margin=(f"Round {number:<6}", palette.muted))
        for number, each in enumerate(rounds, 1)
    ]
    return [
        BLANK,
        ruled((f"{len(rounds)} rounds", palette.heading), ("above is the last", palette.dim)),
        *lines,
    ]


def diff_blocks(canvas: Canvas, node: Node, old: int, new: int, palette: Palette) -> list[Block]:
    """Compare the answers and then the requests of two versions, which are counted from 0."""
    from ...core.graph.compare import diff_requests, diff_text

    styles = {
        "same": palette.text,
        "removed": palette.error + Style(strike=True),
        "added": palette.good + Style(underline=True),
    }
    legend = (
        (f"only in v{old + 1}", styles["removed"]),
        ("  ", palette.dim),
        (f"only in v{new + 1}", styles["added"]),
    )
    before, after = node.versions[old], node.versions[new]
    blocks: list[Block] = []
    for title, a, b in (
        ("Question", before.question, after.question),
        ("Answer", before.answer, after.answer),
    ):
        if a != b or title == "Answer":
            blocks += [ruled((title, palette.heading), *(legend if a != b else [("the same", palette.dim)]))]
            words = diff_text(a, b)
            # A space keeps a removed word and the added one from running together.
            gaps = [
                " " if x.verdict == "removed" and y.verdict == "added" else ""
                for x, y in pairwise([*words, *words[-1:]])
            ]
            styled = [
                ((text, styles[verdict]), (gap, palette.text))
                for (verdict, text), gap in zip(words, gaps, strict=True)
            ]
            blocks += [*flowing(list(chain.from_iterable(styled))), BLANK]
    try:
        pieces = diff_requests(*(receipt_of(canvas.blobs, node, index + 1).readable for index in (old, new)))
    except Problem as problem:
        return [*blocks, ruled(("Request", palette.heading)), paragraph((str(problem), palette.dim))]
    same = all(piece.verdict == "same" for piece in pieces)
    blocks.append(ruled(("Request", palette.heading), ("the same" if same else "", palette.dim)))
    for verdict, text in pieces:
        if verdict == "same":
            blocks.append(ruled((f"  {text}", palette.dim)))
        else:
            sign, style = ("− ", palette.error) if verdict == "removed" else ("+ ", palette.good)
            blocks += plain(text, style, (sign, style))
    return blocks


def request_size(request: Request, gauge: Gauge) -> str:
    tools = f" and {count(len(request.toolset.tools), 'tool')}" if request.toolset.tools else ""
    return f"{count(len(request.parts), 'message')}{tools}, ≈{gauge.price(request.tokens):,} tokens"


def request_blocks(request: Request, gauge: Gauge, palette: Palette) -> list[Block]:
    from ...core.models import bodies

    blocks: list[Block] = [paragraph((gauge.added, palette.warning)), BLANK] if gauge.added else []
    styles = {"system": palette.reference, "user": palette.accent, "assistant": palette.good}
    for number, part in enumerate(request.parts, 1):
        style = styles[part.role]
        price = f"{part.layer} · ≈{short(gauge.price(part.tokens))}"
        blocks += [ruled((f"{number} {part.role}", style + Style(bold=True)), (price, palette.dim))]
        blocks += plain(part.content, palette.text, ("│ ", style))
        if part.image:
            kind, data = bodies.split(part.image)
            about = f"An image is sent with this: {kind}, {bodies.describe(data)}."
            blocks.append(paragraph((about, palette.warning), margin=("│ ", style)))
        blocks.append(BLANK)
    for tool in request.toolset.tools:
        price = f"tools · ≈{short(gauge.price(tool.tokens))}"
        blocks += [ruled((tool.name, palette.warning + Style(bold=True)), (price, palette.dim))]
        blocks += plain(tool.purpose, palette.text, ("│ ", palette.warning))
        blocks += [*plain(tool.parameters, palette.dim, ("│ ", palette.warning)), BLANK]
    return blocks or [paragraph(("Nothing is sent.", palette.dim))]
