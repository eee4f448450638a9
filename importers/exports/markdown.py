"""This writes nodes, highlights and requests as Markdown, and a canvas's graph as Mermaid.

Texts are escaped or quoted, so that they cannot change the page around them.
"""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import groupby
from typing import NamedTuple

from ...core.base.text import fenced, visible
from ...core.graph.canvas import Canvas
from ...core.graph.context import Part, Request
from ...core.graph.model import Attachment, Node
from ...core.graph.wiring import KIND_NAMES
from ...core.layout.drawing import MARK_NAMES
from ...core.layout.lanes import LaneLayout
from ...core.materials.documents import document_of, holder_of, main_attachment
from ...core.materials.extract import AS_PAGE, PDF

_DEEPEST = 16


def in_order(canvas: Canvas, only: Collection[str]) -> list[str]:
    chosen = set(only or canvas.nodes)
    return [id for id in LaneLayout(canvas).order if id in chosen]


def request_markdown(request: Request, hide: Callable[[str], str] = str) -> str:
    return "\n".join("\n\n".join(_message(request.canvas, part, hide)) + "\n" for part in request.parts)


def _message(canvas: Canvas, part: Part, hide: Callable[[str], str]) -> Iterator[str]:
    yield f"## {part.role.title()}"
    for each in canvas.nodes[part.node].attachments if part.attachment else ():
        if each.id == part.attachment and (facts := _file_facts(each)):
            yield fact_line([each.name, *facts])
    yield fenced(hide(part.content))


def canvas_markdown(canvas: Canvas, name: str, only: Collection[str] = ()) -> str:
    numbers = {id: number for number, id in enumerate(in_order(canvas, only), 1)}
    blocks = [f"# {escaped(name)}"]
    for id, number in numbers.items():
        node = canvas.nodes[id]
        wires = [
            f"{KIND_NAMES[wire.kind]} from {numbers.get(wire.source, 'outside the selection')}"
            + ("" if wire.on else " (off)")
            for wire in canvas.incoming[id]
        ]
        blocks += [f"## {number}. {escaped(node.title)}", fact_line(node_facts(canvas, node) + wires)]
        blocks += _section("Role", node.role) + _section("Passage", node.passage)
        for each in node.attachments:
            blocks += _file(canvas, each) if each.on else []
        blocks += _section("Question" if node.kind == "turn" else "Text", node.question)
        blocks += _section("Answer", node.answer)
    return "\n\n".join(blocks) + "\n"


def _section(heading: str, text: str) -> list[str]:
    return [f"**{heading}**", contained(text)] if text else []


def _file(canvas: Canvas, attachment: Attachment) -> Iterator[str]:
    yield f"**{escaped(f'File: {attachment.name}')}**"
    facts = _file_facts(attachment)
    if not attachment.text:
        facts.append("no text")
    if facts:
        yield fact_line(facts)
    if attachment.text:
        yield contained(canvas.blobs[attachment.text])


def address_of(attachment: Attachment) -> str:
    """It gives only a URL. A local path would reveal the user's folders and not help a reader."""
    location = attachment.snapshot.location if attachment.snapshot else ""
    return location if location.lower().startswith(("http://", "https://")) else ""


def _file_facts(attachment: Attachment) -> list[str]:
    facts = [address_of(attachment)]
    if snapshot := attachment.snapshot:
        unit = "pages" if attachment.mime == PDF else "lines"
        if snapshot.selection not in ("", AS_PAGE):
            of_total = f" of {snapshot.total:,}" if snapshot.total else ""
            facts.append(f"{unit} {snapshot.selection}{of_total}")
        elif snapshot.total > 1 and attachment.mime == PDF:
            facts.append(f"all {snapshot.total:,} pages")
        facts.append(f"read on {snapshot.taken[:10]}")
    if attachment.image:
        facts.append("the image is sent to the model, and is not in this file")
    return [fact for fact in facts if fact]


def anchor_fact(canvas: Canvas, node: Node) -> str:
    """The place in a document that a question, a clipping or a digest came from."""
    if not (node.anchor and (holder := holder_of(canvas, node.anchor))):
        return ""
    names = [each.name for each in holder.attachments if each.id == node.anchor.attachment]
    source = names[0] if names else holder.url
    page = f", p.{node.anchor.page}" if node.anchor.page else ""
    return source and f"from {source}{page}"


def node_facts(canvas: Canvas, node: Node) -> list[str]:
    version = node.version
    return [
        node.kind,
        node.url,
        node.fetched and f"read on {node.fetched[:10]}",
        anchor_fact(canvas, node),
        node.branch,
        MARK_NAMES.get(version.mark, ""),
        "example answer" if version.origin == "example" else version.model,
        "" if version.status == "done" else version.status,
        "archived" if node.archived else "",
        "stale" if node.id in canvas.stale else "",
    ]


def fact_line(facts: list[str]) -> str:
    return f"*{escaped(' · '.join(filter(None, facts)))}*"


def escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#|~!]", r"\\\g<0>", visible(" ".join(text.split())))


def contained(text: str) -> str:
    """A quote keeps a text's own Markdown, and ends any heading or fence that it leaves open."""
    text = visible(text.replace("\r\n", "\n"))
    quote = "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))
    return fenced(text) if _reaches_out(quote) else quote


def _reaches_out(markdown: str) -> bool:
    """Whether a viewer would run it, fetch for it, or let it define the links of the whole page."""
    if not re.search(r"<|!\[|\]:", markdown):
        return False
    from markdown_it import MarkdownIt

    definitions: dict[str, object] = {}
    blocks = MarkdownIt("commonmark").enable("table").parse(markdown, definitions)
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    # The parser stops looking at a certain depth, and other parsers do not.
    return bool(definitions) or any(
        token.type in ("html_block", "html_inline", "image") or token.level >= _DEEPEST for token in tokens
    )


def canvas_mermaid(canvas: Canvas, only: Collection[str] = ()) -> str:
    names = {id: f"n{number}" for number, id in enumerate(in_order(canvas, only), 1)}
    lines = ["flowchart TD"]
    for id, name in names.items():
        node = canvas.nodes[id]
        # Mermaid reads markup even between quotes, but not in its numeric entities.
        title = re.sub(r"[^\w ,.?!'…-]|_", lambda found: f"#{ord(found[0])};", visible(node.title)) or " "
        shape = f'["{title}"]' if node.kind == "turn" else f'[/"{title}"/]'
        lines.append(f"    {name}{shape}{':::archived' if node.archived else ''}")
    for wire in sorted(canvas.wires.values(), key=lambda wire: wire.order):
        if wire.source in names and wire.target in names:
            arrow = "-.-x|off|" if not wire.on else "-->" if wire.kind == "path" else f"-.->|{wire.kind}|"
            lines.append(f"    {names[wire.source]} {arrow} {names[wire.target]}")
    lines.append("    classDef archived stroke-dasharray: 4 4, opacity: 0.5")
    return "\n".join(lines) + "\n"


class Highlight(NamedTuple):
    text: str
    node: str
    title: str
    version: int  # counted from 1
    source: str  # a material's file name or URL
    page: int | None


def highlights_of(canvas: Canvas, only: Collection[str] = ()) -> list[Highlight]:
    """It includes the highlights of versions that are not in use."""
    return [each for id in in_order(canvas, only) for each in _of_node(canvas, canvas.nodes[id])]


def _of_node(canvas: Canvas, node: Node) -> Iterator[Highlight]:
    texts = [(number, text) for number, each in enumerate(node.versions, 1) for text in each.highlights]
    file = main_attachment(node)
    source = address_of(file) or file.name if file else node.url
    document = document_of(canvas, node.id) if file and texts else None
    for number, text in texts:
        page = document.page_of(text) if document else None
        yield Highlight(text, node.id, node.title, number, source, page or None)


def highlights_markdown(canvas: Canvas, name: str, only: Collection[str] = ()) -> str:
    found = highlights_of(canvas, only)
    blocks = [f"# Highlights: {escaped(name)}"]
    if not found:
        blocks.append("There are none.")
    for id, group in groupby(found, key=lambda each: each.node):
        node = canvas.nodes[id]
        blocks.append(f"## {escaped(node.title)}")
        for each in group:
            facts = [
                each.source,
                f"p.{each.page}" if each.page else "",
                f"{node.kind} {id}",
                f"version {each.version} of {len(node.versions)}"
                + ("" if each.version == node.active + 1 else ", not in use"),
                anchor_fact(canvas, node),
            ]
            blocks += [contained(each.text), fact_line(facts)]
    return "\n\n".join(blocks) + "\n"
