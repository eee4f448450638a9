"""These commands show and search what a canvas holds."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ...core.base.errors import Problem
from ...core.base.text import common_start, count
from ...core.graph import edits
from ...core.graph.canvas import Canvas
from ...core.graph.model import Node, Wire
from ...core.graph.wiring import KIND_NAMES
from ...core.layout.drawing import MARK_GLYPHS, MARK_NAMES, Drawing, glyph_of
from ...core.layout.lanes import Lanes
from ...core.layout.tree import Tree, TreeLayout
from ...core.materials.citations import numbered, unsent_pages, unsent_warning
from .. import output
from ..grammar import CANVAS, NODE, VERSION, Args, command, flag, one_of, value
from ..invocation import Invocation
from .steps import step_json, step_lines


@command(CANVAS, flag("--tree", "draw an outline in place of the lanes"))
def run_log(run: Invocation, args: Args) -> None:
    canvas = run.workspace(args.canvas).canvas
    if run.json:
        nodes = sorted(canvas.nodes.values(), key=lambda node: node.order)
        wires = sorted(canvas.wires.values(), key=lambda wire: wire.order)
        output.write_json(
            {"nodes": [_node_json(canvas, node) for node in nodes], "wires": list(map(_wire_json, wires))}
        )
    elif canvas.nodes:
        drawing = Tree(canvas, TreeLayout(canvas)) if args.tree else Lanes(canvas)
        output.write_lines(*drawn(canvas, drawing))
    else:
        output.tell("This canvas is empty. `thoughtdag ask` starts it.")


@command(
    CANVAS,
    NODE,
    VERSION,
    one_of(
        value("--attachment", "print this attachment's text instead", metavar="ID"),
        value("--code", "print only this code block of the answer, counted from 1", type=int, metavar="N"),
    ),
)
def run_show(run: Invocation, args: Args) -> None:
    canvas = run.workspace(args.canvas).canvas
    id = canvas.resolve(args.node)
    if args.attachment is not None:
        found = [each for each in canvas.nodes[id].attachments if each.id == args.attachment]
        if not found:
            raise Problem(
                f"That node has no attachment '{args.attachment}'. `thoughtdag show` lists its own."
            )
        text = canvas.blobs[found[0].text] if found[0].text else ""
        run.report({"id": found[0].id, "name": found[0].name, "text": text}, text)
        return
    if args.version is not None:
        canvas = canvas.apply(edits.show_version(canvas, id, args.version))  # this is not saved
    node = canvas.nodes[id]
    if args.code is not None:
        _show_code(run, node, args.code)
        return
    document = _node_json(canvas, node) | {
        "reasoning": node.version.reasoning,
        "citations": [{"url": url, "title": title} for url, title in node.version.cited],
        "passage": node.passage,
        "role": node.role,
        "role_mode": node.role_mode,
        "highlights": node.version.highlights,
        "highlight_mode": node.highlight_mode,
        "attachments": [
            {"id": each.id, "name": each.name, "tokens": each.tokens, "on": each.on}
            for each in node.attachments
        ],
        "page": (node.anchor and node.anchor.page) or None,
        "unsent_pages": unsent_pages(canvas, id),
        "excluded": node.excluded,
        "included": node.included,
        "without": node.without,
        "steps": [step_json(canvas, node, each) for each in node.version.steps],
        "wires": list(map(_wire_json, canvas.incoming[id] + canvas.outgoing[id])),
    }
    run.report(document, *_in_full(canvas, node))


@command(CANVAS, value("text", "what to look for, in any case"))
def run_search(run: Invocation, args: Args) -> None:
    from ...core.graph.compare import search

    canvas = run.workspace(args.canvas).canvas
    found = search(canvas, edits.require_text(args.text, "text to look for"))
    nodes = sorted((canvas.nodes[id] for id in found), key=lambda node: node.order)
    short = short_ids(canvas.nodes)
    run.report(
        {"nodes": [_node_json(canvas, node) for node in nodes]},
        *output.table([(short[node.id], caption(canvas, node)) for node in nodes]),
    )
    if not (nodes or run.json):
        output.tell("No node holds that text.")


def _show_code(run: Invocation, node: Node, number: int) -> None:
    from ...services.code import block_of

    block = block_of(node, number)
    if run.json:
        output.write_json({"id": node.id, **block._asdict()})
    else:
        output.write_exact(block.text)


def _node_json(canvas: Canvas, node: Node) -> dict[str, Any]:
    version = node.version
    return {
        "id": node.id,
        "kind": node.kind,
        "pinned": node.pinned,
        "copied_from": node.copied_from or None,
        "question": version.question,
        "answer": version.answer,
        "versions": len(node.versions),
        "archived": node.archived,
        "stale": node.id in canvas.stale,
        "condensed_from": node.condensed_from,
        "version": node.active + 1,
        "status": version.status,
        "notice": version.notice,
        "origin": version.origin,
        "model": version.model or node.model,
        "asks": node.model,
        "mark": version.mark,
        "branch": node.branch,
        "fan": node.fan or None,
        "reviewer": node.reviewer and msgspec.structs.asdict(node.reviewer),
        "source": msgspec.to_builtins(node.source),
    }


def _wire_json(wire: Wire) -> dict[str, Any]:
    return {"source": wire.source, "target": wire.target, "kind": wire.kind, "on": wire.on}


def _in_full(canvas: Canvas, node: Node) -> list[str]:
    version, source = node.version, node.source

    def wired(wire: Wire, other: str) -> str:
        return f"{other} {edits.quoted(canvas.nodes[other])} ({wire_state(wire)})"

    facts: list[tuple[str, ...]] = [
        ("id", node.id),
        ("state", ", ".join(badges(canvas, node))),
        ("notice", version.notice),
        ("citations", unsent_warning(unsent) if (unsent := unsent_pages(canvas, node.id)) else ""),
        ("came from", f"{node.anchor.node} p.{node.anchor.page}" if node.anchor and node.anchor.page else ""),
        ("answered by", "you" if version.origin == "user" and version.answer else version.model),
        ("asks", node.model),
        ("url", node.url),
        *(("from", wired(wire, wire.source)) for wire in canvas.incoming[node.id]),
        *(("to", wired(wire, wire.target)) for wire in canvas.outgoing[node.id]),
        ("mirrors", f"{source.runner} {source.session} turn {source.turn}" if source else ""),
        *(("Δ", path) for path in (source.changed if source else ())),
        *(
            ("attachment", f"{each.id} [{'x' if each.on else ' '}] ≈{each.tokens:,} {each.label}")
            for each in node.attachments
        ),
        ("leaves out", ", ".join(node.without)),
        ("lesson of", node.lesson_of),
        ("excludes", ", ".join(node.excluded)),
        ("includes", ", ".join(node.included)),
    ]
    return [
        *output.table([fact for fact in facts if fact[1]]),
        *output.section(f"Role ({node.role_mode})", node.role),
        *output.section("Passage", node.passage),
        *output.section("Question" if node.kind == "turn" else "Text", version.question),
        *output.section("Reasoning", version.reasoning),
        *output.section("Answer", version.answer),
        *output.section("Steps", "\n".join(step_lines(node))),
        *output.section("Cited", "\n".join(numbered(version))),
        *output.section(f"Highlights ({node.highlight_mode})", "\n".join(version.highlights)),
    ]


_SHORTEST = 8
_WHOLE = 12  # an id up to this long may be a word, and is not cut


def short_ids(ids: Iterable[str]) -> dict[str, str]:
    """It shortens each id to a prefix that no other id has."""
    ordered = sorted(ids)
    short = {}
    for index, id in enumerate(ordered):
        if len(id) <= _WHOLE:
            short[id] = id
        else:
            neighbours = ordered[max(0, index - 1) : index] + ordered[index + 1 : index + 2]
            shared = max((len(common_start(id, other)) for other in neighbours), default=0)
            short[id] = id[: max(_SHORTEST, shared + 1)]
    return short


def badges(canvas: Canvas, node: Node) -> list[str]:
    version = node.version
    found = [
        f"{MARK_GLYPHS[version.mark]} {MARK_NAMES[version.mark]}" if version.mark else "",
        f"branch {node.branch}" if node.branch else "",
        node.kind if node.kind != "turn" else "",
        f"distils {count(len(node.condensed_from), 'turn')}" if node.condensed_from else "",
        "extract" if version.origin == "extract" else "",
        "copy" if node.copied_from else "",
        "after a compaction" if node.source and "compacted" in node.source.flags else "",
        "pinned" if node.pinned else "",
        node.reviewer.state if node.reviewer else "",
        "archived" if node.archived else "",
        "stale" if node.id in canvas.stale else "",
        version.status if version.status != "done" else "",
        "unanswered" if node.kind == "turn" and version.status == "done" and not node.answer_tokens else "",
        "question edited" if version.reworded else "",
        "warning" if version.notice and version.status == "done" else "",
        "example" if version.origin == "example" else "",
        f"v{node.active + 1}/{len(node.versions)}" if len(node.versions) > 1 else "",
    ]
    return [badge for badge in found if badge]


def caption(canvas: Canvas, node: Node) -> str:
    shown = badges(canvas, node)
    return f"{node.title}  [{', '.join(shown)}]" if shown else node.title


def wire_state(wire: Wire) -> str:
    return KIND_NAMES[wire.kind] + ("" if wire.on else ", off")


def drawn(canvas: Canvas, drawing: Drawing) -> Iterator[str]:
    """The ids stand in a column of their own, to the left of the graph."""
    short = short_ids(canvas.nodes)
    width = max(map(len, short.values()), default=0)
    for y in range(drawing.height):
        line = drawing.line(y)
        text = "".join(glyph_of(canvas.nodes[each.node]) if each.node else each.text for each in line.strokes)
        if line.node:
            text += f" {caption(canvas, canvas.nodes[line.node])}"
        elif wire := line.pointer:
            text += f" {short[wire.target]} ({wire_state(wire)})"
        yield f"{short.get(line.node, ''):<{width}}  {text}".rstrip()
