"""This module lifts the mask from the secrets in attachments and mirrored turns, and puts it back."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from ..base.errors import Problem
from ..graph.blobs import keep
from ..graph.canvas import Canvas, Change
from ..graph.edits import describe
from ..graph.model import Node
from ..graph.node_text import has_secrets
from ..graph.steps import step_blobs
from ..text.masking import mask
from .turns import with_text, with_texts


def is_maskable(canvas: Canvas, node: Node) -> bool:
    blobs = canvas.blobs
    return (
        node.has_secrets
        or any(has_secrets(blobs, each) for each in node.attachments)
        or any(blobs.masked(each) is not blobs[each] for each in step_blobs(node))
    )


def is_lifted(node: Node) -> bool:
    return bool(node.source and node.source.unmasked) or any(each.lifted for each in node.attachments)


def set_masking(canvas: Canvas, ids: Iterable[str], masked: bool) -> Change:
    nodes = [node for node in map(canvas.node, ids) if is_maskable(canvas, node)]
    if not nodes:
        raise Problem("Nothing there is masked. Only a file or a mirrored turn with a secret in it is.")
    change = Change(f"{'mask' if masked else 'unmask'} the secrets in {describe(nodes)}", nodes[0].id)
    return change.put(*(_switched(canvas, node, masked, change.blobs) for node in nodes))


def _switched(canvas: Canvas, node: Node, masked: bool, blobs: dict[str, str]) -> Node:
    files = (
        replace(each, lifted=not masked) if has_secrets(canvas.blobs, each) else each
        for each in node.attachments
    )
    node = replace(node, attachments=tuple(files))
    if (source := node.source) is None:
        return node
    # A mirrored turn's own text is changed, so that every view agrees.
    plain = msgspec.json.decode(canvas.blobs[source.secret], type=list[str]) if source.secret else []
    # A text that the user has edited is theirs, and matches neither form.
    swaps = {text: mask(text) for text in plain} if masked else {mask(text): text for text in plain}
    versions = tuple(
        replace(
            each,
            question=swaps.get(each.question, each.question),
            answer=swaps.get(each.answer, each.answer),
            highlights=tuple(map(mask, each.highlights)) if masked else each.highlights,
            steps=tuple(with_texts(step, swaps) for step in each.steps),
        )
        for each in node.versions
    )
    attachments = []
    for each in node.attachments:
        if each.secret:
            text = mask(canvas.blobs[each.secret]) if masked else canvas.blobs[each.secret]
            each = with_text(each, keep(blobs, text), text)
        attachments.append(each)
    return replace(
        node, versions=versions, attachments=tuple(attachments), source=replace(source, unmasked=not masked)
    )
