"""This turns a canvas file into a canvas. The whole file is checked before anything is stored."""

import math
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

import msgspec
from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE
from ...core.base.json_values import pick
from ...core.base.text import excerpt
from ...core.graph.blobs import digest_of, keep
from ...core.graph.canvas import Canvas, Change
from ...core.graph.model import (
    Anchor,
    Attachment,
    HighlightMode,
    Mark,
    Node,
    NodeKind,
    RoleMode,
    Step,
    Version,
    Wire,
    WireKind,
)
from ...core.graph.node_text import attachment_tokens
from ...core.graph.recall import Item, Recall, item_tokens
from ...core.graph.staleness import fingerprints
from ...core.graph.steps import priced
from ...core.materials.pages import in_our_markers
from ...core.store import receipts
from ...core.store.records import NewCanvas
from ..json_file import read_json
from . import schema

SIZE_LIMIT = 512 * MEGABYTE
_DEEPEST_HEADING = 32  # each level is an indent
_S = TypeVar("_S", bound=msgspec.Struct)


class _Fault(Exception):
    """What is wrong with the file, as the rest of a sentence."""


def read_canvas(path: Path) -> NewCanvas:
    table = read_json(path, SIZE_LIMIT)
    if pick(str, table, "kind") == schema.PARADIGM:
        raise Problem(
            f"{path} is a paradigm, a recipe of steps and not a conversation, and cannot be run here. "
            "Run it in ThoughtDAG, and export the canvas that it makes."
        )
    if not isinstance(table, dict) or not isinstance(table.get("nodes"), list):
        raise Problem(
            f"{path} is not a ThoughtDAG canvas: it has no list of nodes. Choose a *.thoughtdag.json."
        )
    # The versions come first, because a newer file would otherwise be called malformed.
    if _newer(table, schema.FORMAT_VERSION) or _newer(table.get(schema.OURS), schema.OUR_VERSION):
        raise Problem(f"{path} is in a newer version of the canvas format. Upgrade thoughtdag to read it.")
    try:
        file, foreign = _split(table, schema.File, "the canvas")
        content = _content(file)
    except _Fault as fault:
        raise Problem(
            f"Cannot import {path}: {excerpt(fault, 400)}. Mend the file, or export it again."
        ) from None
    name = file.name.strip() or re.sub(r"(?i)(\.thoughtdag)?\.json$", "", path.name)
    return NewCanvas(name, content, _json(foreign), imported=True)


def _newer(table: object, known: int) -> bool:
    try:
        return msgspec.convert(table, schema.Versioned, strict=False).version > known
    except msgspec.ValidationError:
        return False


def _split(table: dict[str, Any], kind: type[_S], what: str) -> tuple[_S, dict[str, Any]]:
    """The fields that we know, where null means absent, and all the others."""
    known = kind.__struct_encode_fields__
    try:
        fields = {key: table[key] for key in known if table.get(key) is not None}
        return msgspec.convert(fields, kind, strict=False), {k: v for k, v in table.items() if k not in known}
    except msgspec.ValidationError as error:
        raise _Fault(f"{what} is malformed ({error})") from None


def _json(fields: dict[str, Any]) -> str:
    return msgspec.json.encode(fields).decode() if fields else ""


def _choice(value: str | None, options: object, default: str) -> str:
    value = (value or "").strip().lower()
    return value if value in get_args(options) else default


def _content(file: schema.File) -> Change:
    content = Change("import")
    ours = file.tdag or schema.OurFile(schema.OUR_VERSION)
    for order, table in enumerate(file.nodes, 1):
        node = _node(table, order, content.blobs)
        if not node.id:
            raise _Fault(f"node {order} has an empty id")
        if node.id in content.nodes:
            raise _Fault(f"two nodes have the id '{node.id}'")
        content.put(node)

    edges = [(table, True) for table in file.edges]
    for off in sorted(ours.off_edges, key=lambda off: off.index):
        edges.insert(max(0, min(off.index, len(edges))), (off.edge, False))
    for wire in _in_context_order([_wire(table, order, on) for order, (table, on) in enumerate(edges, 1)]):
        missing = [end for end in (wire.source, wire.target) if end not in content.nodes]
        if missing and not wire.on:
            continue  # ThoughtDAG cannot see an off wire, so it leaves one behind when it deletes a node
        if missing:
            raise _Fault(f"the edge '{wire.id}' leads to a node that is not there, '{missing[0]}'")
        if wire.id in content.wires:
            raise _Fault(f"two edges have the id '{wire.id}'")
        content.put(wire)

    canvas = Canvas(filter(None, content.nodes.values()), filter(None, content.wires.values()))
    _refuse_cycle(canvas)
    _bring_receipts(canvas, ours.blobs, content.blobs)
    today = fingerprints(canvas)
    for id, node in canvas.nodes.items():
        fresh = (
            replace(each, fingerprint=today[id]) if each.fingerprint < 0 else each for each in node.versions
        )
        content.nodes[id] = replace(node, versions=tuple(fresh))
    return content


def _node(table: dict[str, Any], order: int, blobs: dict[str, str]) -> Node:
    outer, foreign = _split(table, schema.FileNode, f"node {order}")
    what = f"the node '{outer.id}'"
    data, others = _split(outer.data, schema.Data, what)
    others = {
        key: value for key, value in others.items() if (key, value) not in schema.SCREEN_DEFAULTS.items()
    }
    kind = cast(NodeKind, _choice(data.step_kind, NodeKind, "turn"))
    # We keep no highlight ids, no kinds of turn and no numeric times, so those travel as they are.
    if data.highlights:
        others["highlights"] = data.highlights
    if data.step_kind and kind == "turn":
        others["stepKind"] = data.step_kind
    if not isinstance(data.created_at, str):
        others["createdAt"] = outer.data["createdAt"]
    versions, active = _versions(data, schema.cited_in(others.get("references")), what, blobs)
    model = data.model or (data.tdag.model if data.tdag else "")
    recall = (data.tdag and data.tdag.recall) or _their_recall(others.pop("recallItems", None))
    if data.tdag:
        _check_numbers(data.tdag, what)
    return Node(
        str(outer.id),
        versions,
        active,
        kind,
        order,
        created=data.created_at if isinstance(data.created_at, str) else "",
        archived=data.archived,
        branch=data.tdag.branch if data.tdag else "",
        passage=data.branch_context,
        role=data.role_prompt,
        role_mode=cast(RoleMode, _choice(data.role_mode, RoleMode, "inherit")),
        role_from=data.role_source_node_id,
        model=model,
        server=data.tdag.server if data.tdag and model == data.tdag.model else "",
        model_suggested=bool(model) and not (data.tdag and model == data.tdag.model),
        highlight_mode=cast(HighlightMode, _choice(data.highlight_mode, HighlightMode, "off")),
        attachments=tuple(_attachment(each, f"an attachment of {what}", blobs) for each in data.attachments),
        excluded=data.excluded_attachment_ids,
        included=data.included_attachment_ids,
        without=data.tdag.without if data.tdag else (),
        signposted=bool(data.tdag and data.tdag.signposted),
        in_place=bool(data.tdag and data.tdag.in_place),
        lesson_of=data.tdag.lesson_of if data.tdag else "",
        switched=data.tdag.switched if data.tdag else (),
        url=data.link_url,
        fetched=data.link_fetched_at,
        pinned=bool(data.tdag and data.tdag.pinned),
        copied_from=data.tdag.copied_from if data.tdag else "",
        condensed_from=data.condensed_from,
        recall=keep(blobs, _priced(recall).encode()) if recall else "",
        source=replace(data.tdag.source, secret="") if data.tdag and data.tdag.source else None,
        anchor=(data.tdag and data.tdag.anchor) or _anchor(others.get("anchor")),
        foreign=_json(foreign | {"data": others}),
    )


def _check_numbers(ours: schema.OurData, what: str) -> None:
    numbers = [item.turn for item in ours.recall.items] if ours.recall else []
    numbers += [ours.source.turn if ours.source else 0, ours.anchor.page if ours.anchor else 0]
    if not all(0 <= number < 2**31 for number in numbers):
        raise _Fault(f"{what} names a turn or a page that cannot exist")


def _priced(recall: Recall) -> Recall:
    """The price is shown and held against the window, so it comes from the texts and not from the file."""
    items = (replace(item, tokens=item_tokens(item.kind, item.text)) for item in recall.items)
    return replace(recall, items=tuple(items))


def _their_recall(items: Any) -> Recall | None:
    found = tuple(
        Item(
            f"imported {number}",
            "excerpt",
            pick(str, item, "title") or "",
            text,
            0,
            "struck" if pick(bool, item, "excluded") else "sent",
            "It came with the file.",
        )
        for number, item in enumerate(pick(list, items) or ())
        if (text := pick(str, item, "text"))
    )
    return Recall(found) if found else None


def _anchor(theirs: Any) -> Anchor | None:
    page, attachment = pick(int, theirs, "page"), pick(str, theirs, "attId")
    return Anchor("", attachment, page) if attachment and page and 0 < page < 10**6 else None


def _versions(
    data: schema.Data, cited: tuple[tuple[str, str], ...], what: str, blobs: dict[str, str]
) -> tuple[tuple[Version, ...], int]:
    answers = [answer or "" for answer in data.responses] or [data.response or ""]
    active = len(answers) - 1
    if data.response_index is not None and 0 <= data.response_index < len(answers):
        active = data.response_index
    # `response` is what ThoughtDAG sends. If the list disagrees, both texts are kept.
    if data.response is not None and data.response != answers[active]:
        if answers[active]:
            answers.append("")
            active = len(answers) - 1
        answers[active] = data.response
    highlights = tuple(
        _split(each, schema.Highlight, f"a highlight of {what}")[0].text for each in data.highlights
    )

    def at(values: list[str | None], index: int) -> str:
        return (values[index] if index < len(values) else None) or ""

    versions = []
    for index, answer in enumerate(answers):
        ours = (
            data.tdag.versions[index]
            if data.tdag and index < len(data.tdag.versions)
            else schema.OurVersion()
        )
        if ours.fingerprint and not re.fullmatch("[0-9a-f]{1,16}", ours.fingerprint):
            raise _Fault(f"{what} has a malformed fingerprint")
        version = Version(
            data.question if index == active else at(data.questions, index) or data.question,
            answer,
            at(data.reasonings, index),
            origin=ours.origin,
            model=at(data.generated_by, index),
            status="interrupted" if ours.status == "running" else ours.status,
            notice=ours.notice,
            reworded=ours.reworded,
            receipt=ours.receipt,
            fingerprint=int(ours.fingerprint or "-1", 16),
            mark="wrong" if ours.wrong else cast(Mark, _choice(at(data.summary_types, index), Mark, "")),
            takeaway=at(data.summaries, index),
            topic=at(data.summary_topics, index),
            highlights=tuple(filter(None, highlights if index == active else ours.highlights)),
            cited=cited if index == active else ours.cited,
            id=ours.id,
            steps=_steps(ours.steps, answer, blobs),
        )
        versions.append(version)
    return tuple(versions), active


def _steps(steps: tuple[Step, ...], answer: str, blobs: dict[str, str]) -> tuple[Step, ...]:
    """An answer that was edited in another program is no longer what its steps say, and then they go."""
    texts = "\n\n".join(each.text for each in steps if each.kind == "text")
    if texts != answer:
        return ()
    return tuple(
        replace(
            priced(each, each.arguments, each.result),
            arguments=each.arguments and keep(blobs, each.arguments),
            result=each.result and keep(blobs, each.result),
        )
        for each in steps
    )


def _attachment(table: dict[str, Any], what: str, blobs: dict[str, str]) -> Attachment:
    file, foreign = _split(table, schema.FileAttachment, what)
    mime = file.type.lower()
    text = file.extracted_text or ("" if schema.is_binary(mime) else file.content)
    ours = file.tdag or schema.OurAttachment()
    text = in_our_markers(text) if ours.remarked else text
    headings = [replace(each, level=min(max(each.level, 1), _DEEPEST_HEADING)) for each in ours.outline]
    outline = keep(blobs, msgspec.json.encode(headings).decode()) if headings else ""
    image = bool(ours.image_tokens and text and file.content not in ("", text)) and mime.startswith("image/")
    attachment = Attachment(
        file.id,
        file.name,
        mime,
        text=keep(blobs, text) if text else "",
        original=keep(blobs, file.content) if file.content not in ("", text) else "",
        foreign=_json(foreign),
        image=image,
        snapshot=ours.snapshot and replace(ours.snapshot, outline=outline),
    )
    image_tokens = ours.image_tokens if image else 0
    return replace(attachment, tokens=attachment_tokens(attachment, text) + image_tokens)


def _wire(table: dict[str, Any], order: int, on: bool) -> tuple[Wire, float]:
    """The wire, and its rank among those into its target."""
    edge, foreign = _split(table, schema.Edge, f"edge {order}")
    data, others = _split(edge.data, schema.EdgeData, f"edge {order}")
    kind: WireKind = "path"
    if data.is_cross_link:
        kind = "full" if data.context_depth.lower() == "full" else "quote"
    id = str(edge.id) or f"edge-{order}"
    wire = Wire(id, str(edge.source), str(edge.target), order, kind, on, _json(foreign | {"data": others}))
    return wire, math.inf if data.context_order is None else data.context_order


def _in_context_order(ranked: list[tuple[Wire, float]]) -> list[Wire]:
    """The wires into one node trade places among themselves. Those of equal rank keep the file's order."""
    into: dict[str, list[tuple[Wire, float]]] = {}
    for wire, rank in ranked:
        into.setdefault(wire.target, []).append((wire, rank))
    return [
        replace(wire, order=place.order)
        for wires in into.values()
        for (place, _), (wire, _) in zip(wires, sorted(wires, key=lambda each: each[1]), strict=True)
    ]


def _refuse_cycle(canvas: Canvas) -> None:
    """Only paths can form a cycle, since a reference brings no references of its own."""
    edges = [
        (each.source, each.target)
        for each in canvas.wires.values()
        if each.kind == "path" or each.source == each.target
    ]
    order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(canvas.nodes, ()))
    for source, target in edges:
        order.add(target, source)
    try:
        order.prepare()
    except CycleError as error:
        cycle = error.args[1][:-1]
        shown = cycle if len(cycle) <= 6 else [*cycle[:5], "…"]
        raise _Fault(f"its edges make a cycle, {' → '.join([*shown, cycle[0]])}") from None


def _bring_receipts(canvas: Canvas, offered: dict[str, str], blobs: dict[str, str]) -> None:
    intact = {digest: text for digest, text in offered.items() if digest_of(text) == digest}
    for node in canvas.nodes.values():
        for index, version in enumerate(node.versions):
            if version.receipt and not offered:
                # ThoughtDAG keeps a node's unknown fields, but not the file's, so the texts are gone.
                node = canvas.nodes[node.id] = node.with_version(index, receipt="")
            elif version.receipt:
                try:
                    receipts.gather(intact, version.receipt, blobs)
                except (KeyError, msgspec.DecodeError):
                    raise _Fault(f"the receipt of the node '{node.id}' is damaged") from None
