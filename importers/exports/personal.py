"""This takes memory and local paths out of a canvas, since they are the user's own and no part of the
conversation.
"""

import os
import re
from typing import Any

from msgspec.structs import replace

from ...core.graph.blobs import Blobs
from ...core.graph.canvas import Canvas
from ...core.graph.edits import recall_of, stored_recall
from ...core.graph.model import Attachment, Node
from ...core.graph.recall import HEADING
from ...core.models.bodies import messages_in, with_messages
from ...core.store import receipts

RECEIPT_NOTE = (
    "The profile and recalled text were left out on export, so this is not the request as it was sent."
)
# A provider may have had the messages joined, with a blank line between them.
_MEMORY = re.compile(
    rf"(?:\A|(?<=\n\n))(?:\[Memory\](?:\n.+)+|{re.escape(HEADING)}\n(`{{3,}})\n[\s\S]*?\n\1(?!`))(?:\n\n|\Z)"
)
_HISTORY_TOOL = "(?:why_check|why_file|find|recall_turn|brief)"
_HOME = re.compile(r"/(?:home|Users)/[^/]+")


def recalled_by_tools(canvas: Canvas) -> list[str]:
    """What our history tools answered, to a model or an agent, since it quotes other conversations."""
    found: set[str] = set()
    for node in canvas.nodes.values():
        # An agent may have a `find` of its own, but it names an MCP tool after its server.
        name = rf".*thoughtdag\W*_*{_HISTORY_TOOL}" if node.source else _HISTORY_TOOL
        for version in node.versions:
            for step in version.steps:
                if step.result and step.outcome == "ok" and re.fullmatch(name, step.name):
                    found.add(canvas.blobs[step.result])
    return sorted(filter(str.strip, found), key=len, reverse=True)


def without_memory(canvas: Canvas, with_receipts: bool) -> Canvas:
    blobs = Blobs(canvas.blobs.__getitem__)

    def stripped(node: Node) -> Node:
        return replace(_without_sent_memory(blobs, node) if with_receipts else node, recall="")

    return Canvas(map(stripped, canvas.nodes.values()), canvas.wires.values(), blobs, canvas.stale_notice)


def without_withdrawn(canvas: Canvas) -> Canvas:
    """A receipt holds recalled text as it was sent, even after its source has been forgotten or erased."""
    blobs = Blobs(canvas.blobs.__getitem__)

    def stripped(node: Node) -> Node:
        withdrawn = recall_of(canvas, node.id).sent != stored_recall(canvas, node.id).sent
        return _without_sent_memory(blobs, node) if withdrawn else node

    nodes = map(stripped, canvas.nodes.values())
    return Canvas(nodes, canvas.wires.values(), blobs, canvas.stale_notice, canvas.screened)


def _without_sent_memory(blobs: Blobs, node: Node) -> Node:
    if not node.recall:
        return node
    versions = (
        replace(each, receipt=each.receipt and _receipt(blobs, each.receipt)) for each in node.versions
    )
    return replace(node, versions=tuple(versions))


def _receipt(blobs: Blobs, digest: str) -> str:
    receipt = receipts.unpack(blobs, digest)
    sent = messages_in(receipt.request)
    messages = []
    for message in sent:
        if not message.get("content"):  # it is a call to a tool, or a result
            messages.append(message)
        elif content := _content(message["content"]):
            messages.append(message | {"content": content})
    if messages == sent:
        return digest
    # A hash of the whole would confirm a guess at what was left out.
    request, errors = with_messages(receipt.request, messages), [*receipt.errors, RECEIPT_NOTE]
    digest, more = receipts.pack(
        replace(receipt, request=request, hash="", context_hash="", errors=errors), blobs.get
    )
    blobs.update(more)
    return digest


def _content(content: Any) -> Any:
    if isinstance(content, str):
        return _MEMORY.sub("", content)
    return [part | {"text": _content(part["text"])} if "text" in part else part for part in content]


def without_paths(canvas: Canvas) -> Canvas:
    """It removes the paths of files and of agents' working folders.

    `folders_in` serves for those in texts.
    """

    def file(attachment: Attachment) -> Attachment:
        if (snapshot := attachment.snapshot) and snapshot.location.startswith("/"):
            return replace(attachment, snapshot=replace(snapshot, location=""))
        return attachment

    def stripped(node: Node) -> Node:
        if source := node.source:
            changed, read = (
                tuple(_relative(path, source.cwd) for path in paths)
                for paths in (source.changed, source.read)
            )
            source = replace(source, cwd="", changed=changed, read=read)
        return replace(node, source=source, attachments=tuple(map(file, node.attachments)))

    nodes = map(stripped, canvas.nodes.values())
    return Canvas(nodes, canvas.wires.values(), canvas.blobs, canvas.stale_notice, canvas.screened)


def _relative(path: str, cwd: str) -> str:
    inside = path.removeprefix(f"{cwd}/") if cwd else path
    return inside.rpartition("/")[2] if inside.startswith("/") else inside


def folders_in(canvas: Canvas, project: str) -> dict[str, str]:
    """The user's own folders, each with what stands for it. One such as /app gives nothing away."""
    worked_in = {project, *(node.source.cwd for node in canvas.nodes.values() if node.source)}
    # A session may have been recorded on another machine, under another home folder.
    homes = {os.path.expanduser("~"), *(home[0] for home in map(_HOME.match, worked_in) if home)}  # noqa: PTH111
    folders = dict.fromkeys(worked_in, ".") | dict.fromkeys(homes, "~")
    return {
        folder: name
        for folder, name in folders.items()
        if folder.count("/") > 1 or (name == "~" and folder[1:])
    }
