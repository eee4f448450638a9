"""This copies a canvas without its secrets, in such a way that masking makes no answer stale."""

import base64
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from ...core.answers.digests import is_outdated
from ...core.graph.blobs import Blobs, digest_of, keep
from ...core.graph.canvas import Canvas
from ...core.graph.edits import recall_of
from ...core.graph.model import Attachment, Node, Version
from ...core.graph.node_text import attachment_tokens, measured
from ...core.graph.recall import Recall
from ...core.graph.staleness import fingerprints
from ...core.graph.steps import step_blobs
from ...core.graph.toolset import Description, Toolset, toolset_of
from ...core.materials.documents import document_of, main_attachment
from ...core.materials.pages import join_pages
from ...core.store import receipts
from .secrets import Secrets

RECEIPT_NOTE = "Secrets or paths were masked on export, so this is not the request as it was sent."

# Ids, the digests of blobs and our own words. Every other field is text, those added later too.
_NOT_TEXT = frozenset(
    {"id", "excluded", "included", "condensed_from", "copied_from", "role_from", "anchor", "node"}
    | {"without", "lesson_of", "switched", "arguments", "result", "subthread", "outcome"}
    | {"original", "secret", "outline", "recall", "tools", "receipt", "foreign", "sha256"}
    | {"kind", "origin", "status", "mark", "role_mode", "highlight_mode", "state"}
)
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def _with_texts(record: Any, change: Callable[[str], str]) -> Any:
    if isinstance(record, str):
        return record and change(record)
    if isinstance(record, tuple):
        return record and tuple([_with_texts(each, change) for each in record])
    if not isinstance(record, msgspec.Struct):
        return record
    return replace(
        record,
        **{
            name: _with_texts(value, change)
            for name in record.__struct_fields__
            if name not in _NOT_TEXT
            and (value := getattr(record, name))
            and not (name == "text" and isinstance(record, Attachment))
        },
    )


def _recall(canvas: Canvas, node: Node) -> Recall:
    """What was only offered is in no export."""
    return Recall(recall_of(canvas, node.id).sent)


def _is_picture(attachment: Attachment) -> bool:
    return attachment.image or attachment.mime in _PICTURES


def learn_node(secrets: Secrets, canvas: Canvas, node: Node, spare_lifted: bool = False) -> None:
    def learned(text: str) -> str:
        unmasked = spare_lifted and node.source and node.source.unmasked
        (secrets.spare if unmasked else secrets.learn)(text)
        return text

    _with_texts((node, node.recall and _recall(canvas, node)), learned)
    for each in node.attachments:
        if each.text:
            (secrets.spare if spare_lifted and each.lifted else learned)(canvas.blobs[each.text])
    for description in toolset_of(canvas.blobs, node).tools:
        learned(description.text)
    for blob in step_blobs(node):
        learned(canvas.blobs[blob])


def learn_canvas(secrets: Secrets, canvas: Canvas, whole: bool, spare_lifted: bool) -> None:
    """With `whole`, also from what only a canvas file holds."""
    for node in canvas.nodes.values():
        learn_node(secrets, canvas, node, spare_lifted)
        for each in node.attachments:
            if whole and each.original and not _is_picture(each):
                secrets.learn(_readable(canvas.blobs[each.original]))
    for text in _json_texts(canvas) if whole else ():
        secrets.learn_json(text)


def _readable(original: str) -> str:
    """A file's own text, whether or not it is kept in base64. Empty if it is binary."""
    with suppress(ValueError):
        data = base64.b64decode(original, validate=True)
        return "" if b"\0" in data or data.startswith(b"%PDF") else data.decode(errors="replace")
    return original


def _json_texts(canvas: Canvas) -> Iterator[str]:
    kept: dict[str, str] = {}
    for node in canvas.nodes.values():
        yield node.foreign
        for each in node.attachments:
            yield each.foreign
            yield canvas.blobs[each.snapshot.outline] if each.snapshot and each.snapshot.outline else ""
        for version in node.versions:
            if version.receipt:
                receipts.gather(canvas.blobs, version.receipt, kept)
    yield from (wire.foreign for wire in canvas.wires.values())
    yield from (text for text in kept.values() if text.startswith("{"))  # the rest are links and ids


def masked_canvas(secrets: Secrets, canvas: Canvas, whole: bool, originals: bool) -> Canvas:
    """With `originals`, an attachment keeps its original unless a secret was found."""
    return _Masker(secrets, canvas, whole, originals and not secrets.found).masked()


class _Masker:
    def __init__(self, secrets: Secrets, canvas: Canvas, whole: bool, originals: bool) -> None:
        self._secrets, self._canvas, self._whole, self._originals = secrets, canvas, whole, originals
        self._blobs = Blobs(canvas.blobs.__getitem__)

    def masked(self) -> Canvas:
        old, hide_json = self._canvas, self._secrets.hide_json
        nodes = {id: self._node(node) for id, node in old.nodes.items()}
        wires = [replace(wire, foreign=hide_json(wire.foreign)) for wire in old.wires.values()]
        if self._secrets.hides:
            self._keep_fresh(Canvas(nodes.values(), wires, self._blobs), nodes)
        return Canvas(nodes.values(), wires, self._blobs, old.stale_notice)

    def _keep_fresh(self, new: Canvas, nodes: dict[str, Node]) -> None:
        old = self._canvas
        before, after = fingerprints(old), fingerprints(new)
        for id, node in nodes.items():
            for index, version in enumerate(node.versions):
                if version.fingerprint == before[id] != after[id]:
                    node = node.with_version(index, fingerprint=after[id])
            anchor = node.anchor
            if anchor and anchor.digested and anchor.node in nodes and not is_outdated(old, node):
                basis = digest_of(join_pages(document_of(new, anchor.node).pages))
                node = replace(node, anchor=replace(anchor, digested=basis))
            nodes[id] = node

    def _node(self, node: Node) -> Node:
        secrets, canvas = self._secrets, self._canvas
        hidden: Node = _with_texts(replace(node, versions=(), attachments=()), secrets.hide)
        recall: Recall | None = _with_texts(_recall(canvas, node), secrets.hide) if node.recall else None
        sources = (_quotable(canvas, canvas.nodes[wire.source]) for wire in canvas.incoming[node.id])
        quoted = next((text for text in sources if node.passage in text), "") if node.passage else ""
        return measured(
            replace(
                hidden,
                versions=tuple(self._version(node, each) for each in node.versions),
                attachments=tuple(map(self._attachment, node.attachments)),
                passage=secrets.hide_excerpt(node.passage, quoted),
                recall=keep(self._blobs, recall.encode()) if recall else "",
                tools=node.tools and self._tools(toolset_of(canvas.blobs, node)),
                foreign=secrets.hide_json(node.foreign),
            )
        )

    def _version(self, node: Node, version: Version) -> Version:
        hidden: Version = _with_texts(version, self._secrets.hide)
        whole = _quotable(self._canvas, node, version) if version.highlights else ""
        highlights = dict.fromkeys(self._secrets.hide_excerpt(each, whole) for each in version.highlights)
        receipt = self._receipt(version.receipt) if self._whole and version.receipt else ""
        steps = tuple(
            replace(each, arguments=self._blob(each.arguments), result=self._blob(each.result))
            for each in hidden.steps
        )
        return replace(hidden, highlights=tuple(highlights), receipt=receipt, steps=steps)

    def _tools(self, toolset: Toolset) -> str:
        hide, hide_json = self._secrets.hide, self._secrets.hide_json
        tools = (
            Description(hide(each.name), hide(each.purpose), hide_json(each.parameters))
            for each in toolset.tools
        )
        return keep(self._blobs, replace(toolset, tools=tuple(tools)).encode())

    def _blob(self, digest: str) -> str:
        return digest and keep(self._blobs, self._secrets.hide(self._blobs[digest]))

    def _attachment(self, attachment: Attachment) -> Attachment:
        secrets, blobs = self._secrets, self._blobs
        hidden: Attachment = _with_texts(attachment, secrets.hide)
        text = blobs[attachment.text] if attachment.text else ""
        masked = secrets.hide(text)
        if (snapshot := hidden.snapshot) and snapshot.outline:
            snapshot = replace(snapshot, outline=keep(blobs, secrets.hide_json(blobs[snapshot.outline])))
        if snapshot and masked != text:
            # With the rest of the file known, its checksum would confirm a guess at the secret.
            snapshot = replace(snapshot, sha256=digest_of(masked))
        return replace(
            hidden,
            text=attachment.text if masked == text else keep(blobs, masked),
            tokens=attachment.tokens
            - attachment_tokens(attachment, text)
            + attachment_tokens(hidden, masked),
            # Nobody can vouch for the inside of a PDF. Only its text is ever sent, and that stays.
            original=attachment.original if self._originals or _is_picture(attachment) else "",
            # ThoughtDAG keeps pictures of the pages there.
            foreign=secrets.hide_json(attachment.foreign) if masked == text else "",
            snapshot=snapshot,
        )

    def _receipt(self, digest: str) -> str:
        if not self._secrets.hides:
            return digest
        receipt = receipts.unpack(self._blobs, digest)
        texts = {name: getattr(receipt, name) for name in ("request", "endpoint", "model", "usage", "errors")}
        hidden = replace(receipt, **self._secrets.hide_value(texts))
        if hidden.request != receipt.request:
            hidden = replace(hidden, hash="", context_hash="", errors=[*hidden.errors, RECEIPT_NOTE])
        hidden = replace(hidden, earlier=[self._receipt(each) for each in receipt.earlier])
        if hidden == receipt:
            return digest
        digest, blobs = receipts.pack(hidden, self._blobs.get)
        self._blobs.update(blobs)
        return digest


def _quotable(canvas: Canvas, node: Node, version: Version | None = None) -> str:
    """The text that a node's highlights and passages are taken from."""
    file, version = main_attachment(node), version or node.version
    return canvas.blobs[file.text] if file and file.text else version.answer or version.question
