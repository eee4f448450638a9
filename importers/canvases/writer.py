"""This turns a canvas into a canvas file that ThoughtDAG can open too."""

from typing import Any

import msgspec

from ...core.graph.canvas import Canvas
from ...core.graph.edits import recall_of
from ...core.graph.model import Attachment, Node, Step, Wire, now
from ...core.graph.node_text import attachment_tokens
from ...core.graph.recall import Recall
from ...core.graph.steps import details_of
from ...core.layout.lanes import LaneLayout
from ...core.materials.extract import PDF, Heading
from ...core.materials.pages import in_their_markers
from ...core.store import receipts
from . import schema, watches

# The room that ThoughtDAG's cards need, for nodes that have never had a position.
_COLUMN, _ROW = 640, 360


def write_canvas(canvas: Canvas, name: str, foreign: str = "") -> str:
    nodes = sorted(canvas.nodes.values(), key=lambda node: node.order)
    wires = sorted(canvas.wires.values(), key=lambda wire: wire.order)
    ours = schema.OurFile(schema.OUR_VERSION)
    ours.off_edges = [
        schema.OffEdge(index, _edge(canvas, wire)) for index, wire in enumerate(wires) if not wire.on
    ]
    for node in nodes:
        for version in node.versions:
            if version.receipt:
                receipts.gather(canvas.blobs, version.receipt, ours.blobs)
    layout = LaneLayout(canvas)
    positions = {
        id: {"x": layout.place[id][1] * _COLUMN, "y": row * _ROW} for row, id in enumerate(layout.order)
    }
    file = {
        "version": schema.FORMAT_VERSION,
        "name": name,
        "exportedAt": now(),
        "nodes": [_node(canvas, node, positions[node.id]) for node in nodes],
        "edges": [_edge(canvas, wire) for wire in wires if wire.on],
        "events": [],
        **_fields(foreign),
        schema.OURS: ours,
    }
    return msgspec.json.format(msgspec.json.encode(file)).decode() + "\n"


def _fields(foreign: str) -> dict[str, Any]:
    return msgspec.json.decode(foreign, type=dict[str, Any]) if foreign else {}


def _node(canvas: Canvas, node: Node, position: dict[str, int]) -> dict[str, Any]:
    foreign = _fields(node.foreign)
    others = foreign.pop("data", {})
    placed = foreign.pop("position", None)
    if isinstance(placed, dict) and all(isinstance(placed.get(axis), int | float) for axis in "xy"):
        position = placed
    known = {each["text"]: each for each in others.pop("highlights", ())}
    if schema.cited_in(others.get("references")) != node.version.cited and node.version.origin != "import":
        others.pop("references", None)
    versions = node.versions
    data = {
        "question": node.question,
        "response": node.answer,
        "responses": [version.answer for version in versions],
        "responseIndex": node.active,
        **schema.SCREEN_DEFAULTS,
        "isRoot": node.kind == "turn" and not canvas.incoming[node.id],
        "highlights": [
            known.get(text) or {"id": f"{node.id}-h{index}", "text": text}
            for index, text in enumerate(node.version.highlights)
        ],
        "highlightMode": node.highlight_mode,
        "roleMode": node.role_mode,
        "attachments": [_attachment(canvas, each) for each in node.attachments],
        "excludedAttachmentIds": [*node.excluded, *(each.id for each in node.attachments if not each.on)],
        "includedAttachmentIds": node.included,
    }
    per_version: dict[str, list[str | None]] = {
        "generatedBy": [version.model or None for version in versions],
        "reasonings": [version.reasoning or None for version in versions],
        "summaries": [version.takeaway or None for version in versions],
        "summaryTopics": [version.topic or None for version in versions],
        "summaryTypes": [
            "ruleout" if version.mark == "wrong" else version.mark or None for version in versions
        ],
    }
    questions = [version.question for version in versions]
    optional = {
        "questions": len(set(questions)) > 1 and questions,
        **{key: any(values) and values for key, values in per_version.items()},
        "stepKind": node.kind != "turn" and node.kind,
        "linkUrl": node.url,
        "linkFetchedAt": node.fetched,
        "archived": node.archived,
        "rolePrompt": node.role,
        "roleSourceNodeId": node.role_from,
        "model": node.model,
        "references": [{"title": title, "url": url} for url, title in node.version.cited],
        "branchContext": node.passage,
        "condensedFrom": node.condensed_from,
        "createdAt": node.created,
        "anchor": node.anchor
        and node.anchor.page
        and {"page": node.anchor.page, "attId": node.anchor.attachment},
    }
    if node.reviewer:
        others |= watches.node_fields(node.reviewer)
    if node.model:
        others.pop("model", None)
    data |= (
        {key: value for key, value in optional.items() if value} | others | {schema.OURS: _ours(canvas, node)}
    )
    return {"id": node.id, "type": "thought", "position": position, **foreign, "data": data}


def _ours(canvas: Canvas, node: Node) -> schema.OurData:
    versions = [
        schema.OurVersion(
            version.origin,
            version.status,
            version.notice,
            version.reworded,
            version.receipt,
            f"{version.fingerprint:x}",
            () if index == node.active else version.highlights,
            version.mark == "wrong",
            () if index == node.active else version.cited,
            version.id if version.steps else "",
            tuple(_step(canvas, node, each) for each in version.steps),
        )
        for index, version in enumerate(node.versions)
    ]
    # What is masked on the canvas is left out of the file.
    source = node.source and msgspec.structs.replace(node.source, secret="")
    # History that recall offered but did not send is left out too.
    recall = Recall(recall_of(canvas, node.id).sent) if node.recall else None
    model = "" if node.model_suggested else node.model
    return schema.OurData(
        node.branch,
        model,
        versions,
        node.pinned,
        node.copied_from,
        source,
        recall,
        node.anchor,
        node.server,
        node.without,
        node.signposted,
        node.in_place,
        node.lesson_of,
        node.switched,
        fan=node.fan,
        reviewer=node.reviewer,
        supplied=node.supplied,
    )


def _step(canvas: Canvas, node: Node, step: Step) -> Step:
    arguments, result = details_of(canvas.blobs, node, step)
    return msgspec.structs.replace(step, arguments=arguments, result=result if step.result else "")


def _attachment(canvas: Canvas, attachment: Attachment) -> dict[str, Any]:
    text = canvas.blobs[attachment.text] if attachment.text else ""
    original = canvas.blobs[attachment.original] if attachment.original else ""
    fields: dict[str, Any] = {"id": attachment.id, "name": attachment.name, "type": attachment.mime}
    marked = in_their_markers(text) if attachment.mime == PDF else text
    if original or schema.is_binary(attachment.mime):
        fields |= {"content": original} | ({"extractedText": marked} if text else {})
    else:
        fields["content"] = text
    if snapshot := attachment.snapshot:
        outline = canvas.blobs[snapshot.outline] if snapshot.outline else "[]"
        fields[schema.OURS] = schema.OurAttachment(
            msgspec.structs.replace(snapshot, outline=""),
            msgspec.json.decode(outline, type=tuple[Heading, ...]),
            attachment.tokens - attachment_tokens(attachment, text) if attachment.image else 0,
            marked != text,
        )
    elif marked != text:
        fields[schema.OURS] = schema.OurAttachment(remarked=True)
    return fields | {"size": len((original or text).encode())} | _fields(attachment.foreign)


def _edge(canvas: Canvas, wire: Wire) -> dict[str, Any]:
    foreign = _fields(wire.foreign)
    data = foreign.pop("data", {})
    data.pop("contextOrder", None)
    if len(into := canvas.incoming[wire.target]) > 1:
        data["contextOrder"] = into.index(wire)
    if wire.kind != "path":
        data["isCrossLink"] = True
        if wire.watch:
            data = watches.edge_fields(canvas.nodes[wire.target].reviewer, data)
    if wire.kind == "full":
        data["contextDepth"] = "full"
    edge = {"id": wire.id, "source": wire.source, "target": wire.target, "type": "smoothstep", **foreign}
    return edge | ({"data": data} if data else {})
