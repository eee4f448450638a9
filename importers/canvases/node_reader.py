"""This turns one node of a canvas file into a node, with its versions and attachments."""

import re
from typing import Any, cast, get_args

import msgspec
from msgspec.structs import replace

from ...core.base.json_values import pick
from ...core.graph.blobs import keep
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
)
from ...core.graph.node_text import attachment_tokens
from ...core.graph.recall import Item, Recall, item_tokens
from ...core.graph.steps import priced
from ...core.materials.pages import in_our_markers
from . import schema, watches
from .fields import Fault, as_foreign, split

_DEEPEST_HEADING = 32  # each level is an indent


def read_node(table: dict[str, Any], order: int, blobs: dict[str, str]) -> Node:
    outer, foreign = split(table, schema.FileNode, f"node {order}")
    what = f"the node '{outer.id}'"
    data, others = split(outer.data, schema.Data, what)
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
        fan=data.tdag.fan if data.tdag else "",
        reviewer=watches.reviewer_in(others, data.tdag.reviewer if data.tdag else None),
        supplied=data.tdag.supplied if data.tdag else data.question if others.get("isEvaluator") else "",
        url=data.link_url,
        fetched=data.link_fetched_at,
        pinned=bool(data.tdag and data.tdag.pinned),
        copied_from=data.tdag.copied_from if data.tdag else "",
        condensed_from=data.condensed_from,
        recall=keep(blobs, _priced(recall).encode()) if recall else "",
        source=replace(data.tdag.source, secret="") if data.tdag and data.tdag.source else None,
        anchor=(data.tdag and data.tdag.anchor) or _anchor(others.get("anchor")),
        foreign=as_foreign(foreign | {"data": others}),
    )


def _check_numbers(ours: schema.OurData, what: str) -> None:
    numbers = [item.turn for item in ours.recall.items] if ours.recall else []
    numbers += [ours.source.turn if ours.source else 0, ours.anchor.page if ours.anchor else 0]
    if not all(0 <= number < 2**31 for number in numbers):
        raise Fault(f"{what} names a turn or a page that cannot exist")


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
        split(each, schema.Highlight, f"a highlight of {what}")[0].text for each in data.highlights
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
            raise Fault(f"{what} has a malformed fingerprint")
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
    file, foreign = split(table, schema.FileAttachment, what)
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
        foreign=as_foreign(foreign),
        image=image,
        snapshot=ours.snapshot and replace(ours.snapshot, outline=outline),
    )
    image_tokens = ours.image_tokens if image else 0
    return replace(attachment, tokens=attachment_tokens(attachment, text) + image_tokens)


def _choice(value: str | None, options: object, default: str) -> str:
    value = (value or "").strip().lower()
    return value if value in get_args(options) else default
