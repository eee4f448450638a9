"""This writes a canvas as one web page, with the graph and the thread, that needs no script or network."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import groupby

from ...core.base.text import count, one_line
from ...core.graph.canvas import Canvas
from ...core.graph.edits import recall_of
from ...core.graph.model import Attachment, Node, Step, Wire
from ...core.graph.steps import details_of, tally
from ...core.graph.wiring import KIND_NAMES
from ...core.layout.lanes import Lanes
from .html_graph import graph_html
from .html_text import escaped, link, plain, rendered
from .markdown import address_of, node_facts

POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
# In characters: the most of a call's arguments or result, of a file, and of a question that is not folded.
DETAIL_LIMIT, FILE_LIMIT, _LONG = 4_000, 100_000, 1_200
_LANES = 8  # more would leave a phone no room for the titles


def canvas_html(canvas: Canvas, name: str, only: Collection[str], contents: str) -> str:
    """`contents` tells the reader what the page holds."""
    ids = set(only or canvas.nodes)
    wires = [wire for wire in canvas.wires.values() if wire.source in ids and wire.target in ids]
    part = Canvas([node for id, node in canvas.nodes.items() if id in ids], wires, canvas.blobs)
    lanes = Lanes(part, limit=_LANES)
    numbers = {id: number for number, id in enumerate(lanes.order, 1)}
    thread = "\n".join(_article(canvas, canvas.nodes[id], numbers) for id in numbers)
    plain_wires = all(wire.on and wire.kind == "path" for wire in wires)
    legend = "" if plain_wires else _fact("A dashed wire is a reference. One with a cross is off.")
    return f"""<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escaped(name)}</title>
<style>
{files(__package__).joinpath("page.css").read_text("utf-8")}</style>
</head>
<body>
<header><h1 dir="auto">{escaped(name)}</h1>
{_fact(contents)}</header>
<nav id="graph"><details open><summary>Graph</summary>
{graph_html(lanes, numbers)}
{legend}</details></nav>
<main>
{thread}
</main>
<a class="back" href="#graph">↑ Graph</a>
</body>
</html>
"""


def _fact(text: str) -> str:
    return f'<p class="fact">{escaped(text)}</p>'


def _folded(summary: str, parts: Iterable[str], style: str = "") -> str:
    opening = f'<summary class="{style}">' if style else "<summary>"
    body = "\n".join(parts)
    return f"<details>{opening}{escaped(summary)}</summary>\n{body}</details>"


def _detail(text: str, limit: int) -> str:
    """A long text keeps its end too, since that is where a command says how it went."""
    if len(text) > limit:
        gap = f"[{count(len(text) - limit, 'character')} left out of this page]"
        text = f"{text[: limit // 2]}\n{gap}\n{text[-limit // 2 :]}"
    # A browser drops the first line end after the tag.
    return f'<pre class="detail">\n{escaped(text)}</pre>'


def _article(canvas: Canvas, node: Node, numbers: dict[str, int]) -> str:
    number = numbers[node.id]
    facts = [each for each in node_facts(canvas, node) if each and each != "turn"]
    if node.versions[1:]:
        facts.append(f"version {node.active + 1} of {len(node.versions)}")
    heading = [f'<a href="#n{number}">{number}</a>', *(link(each, each) for each in facts)]
    incoming, outgoing = canvas.incoming[node.id], canvas.outgoing[node.id]
    heading += _wired("from", [(wire, numbers.get(wire.source)) for wire in incoming], number - 1)
    if node.kind == "turn" and not incoming and number > 1:
        heading.append("starts a conversation")
    onward = _wired("to", [(wire, numbers.get(wire.target)) for wire in outgoing], number + 1)
    parts = list(_body(canvas, node))
    body = _folded(node.title or "Archived", parts) if node.archived else "\n".join(parts)
    footer = f'<p class="fact">{" · ".join(onward)}</p>' if onward else ""
    return f'<article id="n{number}"><h2>{" · ".join(heading)}</h2>\n{body}{footer}</article>'


def _wired(direction: str, ends: Sequence[tuple[Wire, int | None]], neighbour: int) -> list[str]:
    """One path to the neighbour on the page goes without saying."""
    if [(wire.kind, wire.on, number) for wire, number in ends] == [("path", True, neighbour)]:
        return []
    return [
        f'<a href="#n{number}">{KIND_NAMES[wire.kind]} {direction} {number}</a>{"" if wire.on else " (off)"}'
        for wire, number in ends
        if number
    ]


def _body(canvas: Canvas, node: Node) -> Iterator[str]:
    version = node.version
    if node.role:
        yield _folded("Role", [plain(node.role)])
    for item in recall_of(canvas, node.id).sent if node.recall else ():
        yield _folded(f"From memory: {item.title or item.kind}", [plain(item.text)])
    yield from (_file(canvas, each) for each in node.attachments if each.on)
    if node.passage:
        yield f"<blockquote>{plain(node.passage)}</blockquote>"
    if node.kind == "turn":
        yield _asked(node.question)
    elif node.kind == "link":
        yield _folded(node.title, [rendered(node.question)])
    else:
        yield rendered(node.question)
    if version.steps:
        yield from _steps(canvas, node)
    elif node.answer:
        yield rendered(node.answer)
    elif node.kind == "turn":
        yield _fact("There is no answer.")
    if version.notice:
        yield _fact(version.notice)
    for number, (address, title) in enumerate(version.cited, 1):
        yield f'<p class="fact">[{number}] {link(address, title or address)}</p>'
    if version.takeaway:
        yield _fact(f"Takeaway: {version.takeaway}")
    if version.highlights:
        quotes = (f"<blockquote>{plain(each)}</blockquote>" for each in version.highlights)
        yield _folded(count(len(version.highlights), "highlight"), quotes)


def _asked(text: str) -> str:
    if len(text) <= _LONG:
        return f'<div class="asked">{plain(text)}</div>'
    start = plain(one_line(text, _LONG // 4))
    whole = _folded(f"All {count(len(text), 'character')}", [plain(text)])
    return f'<div class="asked">{start}{whole}</div>'


def _file(canvas: Canvas, attachment: Attachment) -> str:
    address = address_of(attachment)
    parts = [f'<p class="fact">{link(address, address)}</p>'] if address else []
    if attachment.text:
        parts.append(_detail(canvas.blobs[attachment.text], FILE_LIMIT))
    if attachment.image or not attachment.text:
        parts.append(_fact("The file itself is not in this page."))
    return _folded(attachment.label if attachment.kind else f"File: {attachment.label}", parts)


def _steps(canvas: Canvas, node: Node) -> Iterator[str]:
    """The user's words stand, as does what the model said when it stopped. The work between them folds."""
    steps = node.version.steps
    last_text = next((each for each in reversed(steps) if each.kind == "text"), None)
    for stands, group in groupby(
        steps, lambda each: each.kind == "user" or each.account or each is last_text
    ):
        run = list(group)
        parts = [_step(canvas, node, each) for each in run]
        if stands or not (calls := [each for each in run if each.kind == "call"]):
            yield from parts
        else:
            failed = sum(each.outcome == "failed" for each in calls)
            summary = f"{count(len(calls), 'tool call')}: {tally(calls)}"
            yield _folded(f"{summary} · {failed:,} failed" if failed else summary, parts)


def _step(canvas: Canvas, node: Node, step: Step) -> str:
    if step.kind == "text":
        return f'<div class="step">{rendered(step.text)}</div>'
    if step.kind == "user":
        rejection = _fact(f"The user rejected {step.name}.") if step.name else ""
        return rejection + (_asked(step.text) if step.text else "")
    details = [_detail(each, DETAIL_LIMIT) for each in details_of(canvas.blobs, node, step) if each]
    caption = one_line(f"{step.name} {step.text}", 160)
    parts = details or [_fact("No arguments or result were recorded.")]
    if step.outcome == "ok":
        return _folded(caption, parts)
    return _folded(f"{caption} ({step.outcome})", parts, "bad")
