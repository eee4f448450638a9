"""This module converts nodes and wires to the store's rows and back, and writes those rows."""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

from ..base.sqlite_failures import Damaged
from ..graph.canvas import Change
from ..graph.model import Node, Wire, now

# The kind ("node" or "wire"), the id, and the JSON; no JSON for one that does not exist.
Row = tuple[str, str, bytes | None]

_NODE = msgspec.json.Decoder(Node)
_WIRE = msgspec.json.Decoder(Wire)
_UNDECODABLE = (msgspec.DecodeError, UnicodeError, TypeError)


def encode(record: Node | Wire | None) -> bytes | None:
    return None if record is None else msgspec.json.encode(record)


def decode_node(body: bytes) -> Node:
    try:
        return _NODE.decode(body)
    except _UNDECODABLE as error:
        raise Damaged(f"A stored node is damaged ({error}).") from None


def rows_of(change: Change) -> list[Row]:
    nodes = [("node", id, encode(node)) for id, node in change.nodes.items()]
    return nodes + [("wire", id, encode(wire)) for id, wire in change.wires.items()]


def change_of(rows: Iterable[Row]) -> Change:
    change = Change("")
    for kind, id, body in rows:
        try:
            if kind == "node":
                change.nodes[id] = None if body is None else _NODE.decode(body)
            else:
                change.wires[id] = None if body is None else _WIRE.decode(body)
        except _UNDECODABLE as error:
            raise Damaged(f"The stored {kind} {id} is damaged ({error}).") from None
    return change


def write(connection: sqlite3.Connection, canvas: str, rows: Iterable[Row]) -> int:
    """Write the rows as the canvas's next revision, and return its number."""
    connection.execute(
        "UPDATE canvases SET revision = revision + 1, updated = ? WHERE id = ?", (now(), canvas)
    )
    (revision,) = connection.execute("SELECT revision FROM canvases WHERE id = ?", (canvas,)).fetchone()
    connection.executemany(
        "INSERT INTO records VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (canvas, kind, id) DO UPDATE SET revision = excluded.revision, body = excluded.body",
        ((canvas, kind, id, revision, body) for kind, id, body in rows),
    )
    return int(revision)


def write_blobs(connection: sqlite3.Connection, canvas: str, blobs: Mapping[str, str]) -> None:
    rows = ((canvas, digest, text) for digest, text in blobs.items())
    connection.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", rows)


class CanvasEntry(NamedTuple):
    id: str
    name: str
    updated: str


class NewCanvas(NamedTuple):
    name: str
    content: Change
    foreign: str = ""  # an imported file's other top-level fields, as JSON
    project: str | None = None  # see `Store.project`
    imported: bool = False  # from a canvas file
