"""This makes and reads ThoughtDAG's share link, which holds a whole canvas after its `#`.

The link is a canvas file as raw DEFLATE in base64url. Nothing here touches the network.
"""

import base64
import re
import zlib
from typing import Any
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE
from ...core.graph.canvas import Canvas
from ...core.graph.model import Node
from ...core.store.records import NewCanvas
from ..canvases import parse_canvas, schema, write_canvas

VIEWER, MARKER = "https://app.thoughtdag.workers.dev/", "#view="
UNPACKED_LIMIT = 32 * MEGABYTE
LENGTH_LIMIT = 2 * UNPACKED_LIMIT  # it allows for base64 of what does not compress
_RAW = -15
_NAME = "Shared canvas"
# Raw DEFLATE has no checksum, so a changed letter would often pass. ThoughtDAG ignores this key.
# It is known by its place and shape, since the damage may be to its name.
_CHECKSUM = re.compile(rb'\{"(?!name")[^"]+":"([^"]{8})",')
_START = re.compile(r"""(?i)[\s\ufeff<("'`]*(?:https?://|[^\s#]*(?:#|%23)view=)""")
_AGAIN = "Copy all of it again, or ask for it in a file."
_DAMAGED = f"The link is damaged: some of its characters were changed or lost on the way. {_AGAIN}"


def is_link(text: str) -> bool:
    return bool(_START.match(text[:2000]))


def linkable(canvas: Canvas) -> Canvas:
    """It leaves out receipts and the originals of files, which are large, and which no viewer shows."""

    def lighter(node: Node) -> Node:
        return replace(
            node,
            versions=tuple(replace(each, receipt="") for each in node.versions),
            attachments=tuple(
                replace(each, original="", foreign=_without_pictures(each.foreign))
                for each in node.attachments
            ),
        )

    nodes = map(lighter, canvas.nodes.values())
    return Canvas(nodes, canvas.wires.values(), canvas.blobs, canvas.stale_notice, canvas.screened)


def _without_pictures(foreign: str) -> str:
    fields = msgspec.json.decode(foreign or "{}", type=dict[str, Any])
    kept = {
        key: value
        for key, value in fields.items()
        if key not in ("pageImages", "figures") and not str(value).startswith("data:")
    }
    return msgspec.json.encode(kept).decode() if kept else ""


def write_link(canvas: Canvas, name: str) -> str:
    file = msgspec.json.decode(write_canvas(canvas, name))
    body = msgspec.json.encode({key: file[key] for key in ("nodes", "edges", "name", schema.OURS)})
    data = b'{"tdagCrc":"%08x",' % zlib.crc32(body) + body[1:]
    if len(data) > UNPACKED_LIMIT:
        raise Problem(
            f"This canvas is over {UNPACKED_LIMIT // MEGABYTE} MB, the most that a link may unpack to. "
            "Export it as a page or a canvas file."
        )
    return VIEWER + MARKER + base64.urlsafe_b64encode(zlib.compress(data, 9, _RAW)).decode().rstrip("=")


def read_link(link: str) -> NewCanvas:
    """Any host will do, since people run the viewer themselves. It is never asked for anything."""
    data = _unpacked(_packed(link))
    if stated := _CHECKSUM.match(data):
        data = b"{" + data[stated.end() :]
        if stated[1] != b"%08x" % zlib.crc32(data):
            raise Problem(_DAMAGED)
    try:
        return parse_canvas(data.decode("utf-8-sig"), "its content", _NAME)
    except UnicodeDecodeError:
        raise Problem(f"The link is damaged: its content is not Unicode text. {_AGAIN}") from None
    except Problem as problem:
        cause = str(problem).rsplit(". ", 1)[0].rstrip(".")
        advice = "Upgrade thoughtdag." if "newer version" in cause else "Ask for a new link."
        raise Problem(f"The link cannot be imported: {cause[:1].lower()}{cause[1:]}. {advice}") from None


def _packed(link: str) -> bytes:
    if len(link) > LENGTH_LIMIT:
        raise Problem(f"The link is over the limit of {LENGTH_LIMIT // MEGABYTE} MB. Ask for a canvas file.")
    # Mail and chat programs wrap a long link, escape its signs and put punctuation around it.
    _, marker, code = "".join(unquote(link).split()).partition(MARKER)
    if not marker:
        raise Problem(f"That address has no {MARKER}, so it is no share link. `attach` reads a web page.")
    if code.endswith(("…", "...")):
        raise Problem(f"The link is cut short: it ends in an ellipsis. {_AGAIN}")
    code = code.rstrip("=>)\"'`.,;")
    if stray := re.search(r"[^A-Za-z0-9_-]", code):
        raise Problem(f"The link is damaged: it has {stray[0]!a} where only base64url may stand. {_AGAIN}")
    # One letter too many holds no whole byte, and what comes before it tells a cut from other damage.
    code = code[:-1] if len(code) % 4 == 1 else code
    return base64.urlsafe_b64decode(code + "=" * (-len(code) % 4))


def _unpacked(packed: bytes) -> bytes:
    stream = zlib.decompressobj(_RAW)
    try:
        data = stream.decompress(packed, UNPACKED_LIMIT + 1)
    except zlib.error:
        raise Problem(_DAMAGED) from None
    if len(data) > UNPACKED_LIMIT:
        raise Problem(
            f"The link unpacks to more than {UNPACKED_LIMIT // MEGABYTE} MB, which is the limit. "
            "Ask for a canvas file."
        )
    if not stream.eof:
        raise Problem(f"The link is cut short, as chat and mail programs often do to a long one. {_AGAIN}")
    if stream.unused_data:
        raise Problem(_DAMAGED)
    return data
