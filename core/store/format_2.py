"""This migration converts a store's contents from format 1 to format 2."""

import sqlite3
from functools import partial

import msgspec
from msgspec.structs import replace

from ..base.json_values import pick
from ..graph.model import Attachment, Node
from ..graph.node_text import attachment_tokens, measured
from ..models.endpoint import origin_of
from ..text.masking import mask
from .journal import Journal
from .records import decode_node, encode


def convert(connection: sqlite3.Connection) -> None:
    sql = connection.execute
    for (canvas,) in sql("SELECT id FROM canvases").fetchall():
        converter = _Converter(connection, canvas)
        rows = sql("SELECT id, body FROM records WHERE canvas = ? AND kind = 'node'", (canvas,)).fetchall()
        nodes = [decode_node(body) for _, body in rows if body]
        holds_secrets = any(converter.has_secret(each) for node in nodes for each in node.attachments)
        converted = partial(converter.node, holds_secrets=holds_secrets)
        for node in nodes:
            if (new := converted(node)) != node:
                update = "UPDATE records SET body = ? WHERE canvas = ? AND kind = 'node' AND id = ?"
                sql(update, (encode(new), canvas, node.id))
        for id, _ in rows:
            Journal(connection, canvas).rewrite(id, converted)  # which also folds its images
    # An imported chat had joined the repository that the import was run in.
    sql(
        """REPLACE INTO state SELECT DISTINCT scope, 'project', CAST('""' AS BLOB) FROM state
        WHERE scope IN (SELECT id FROM canvases) AND substr(key, 1, 5) = 'chat '"""
    )


def _with_topics(node: Node) -> Node:
    """Format 1 carried the topics of ThoughtDAG's takeaways among the fields that it did not know."""
    if '"summaryTopics"' not in node.foreign:
        return node
    foreign = msgspec.json.decode(node.foreign)
    topics = pick(list, foreign, "data", "summaryTopics")
    if topics is None:
        return node
    del foreign["data"]["summaryTopics"]
    for index, topic in enumerate(topics[: len(node.versions)]):
        node = node.with_version(index, topic=pick(str, topic) or "")
    return replace(node, foreign=msgspec.json.encode(foreign).decode())


class _Converter:
    def __init__(self, connection: sqlite3.Connection, canvas: str) -> None:
        self._sql, self._canvas = connection.execute, canvas

    def node(self, node: Node, holds_secrets: bool) -> Node:
        """It is priced anew, since the estimate for Chinese, Japanese and Korean has risen."""
        node = replace(
            node,
            attachments=tuple(map(self._priced, node.attachments)),
            server=self._server(node),
            sent_unmasked=holds_secrets and any(each.receipt for each in node.versions),
        )
        return measured(_with_topics(node))

    def has_secret(self, attachment: Attachment) -> bool:
        text = "" if attachment.kind else self._blob(attachment.text)
        return mask(text) != text

    def _priced(self, attachment: Attachment) -> Attachment:
        text = self._blob(attachment.text)
        if attachment.image or text.isascii():
            return attachment
        return replace(attachment, tokens=attachment_tokens(attachment, text))

    def _server(self, node: Node) -> str:
        """Where a pin led, by the first receipt that was made under it."""
        for version in node.versions:
            if version.receipt and version.model and node.model.partition("/")[2] == version.model:
                packed = msgspec.json.decode(self._blob(version.receipt) or "{}")
                if (endpoint := pick(str, packed, "receipt", "endpoint")) is not None:
                    return origin_of(endpoint)
        return ""

    def _blob(self, digest: str) -> str:
        found = self._sql("SELECT body FROM blobs WHERE canvas = ? AND digest = ?", (self._canvas, digest))
        return str((found.fetchone() or ("",))[0])
