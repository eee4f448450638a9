"""This says what a page or a link holds, so that the user knows it before handing one over."""

from collections.abc import Sequence

from ...core.base.text import count
from ...core.graph.model import Attachment, Node, Version

_LONG_LINK = 100_000  # characters; Linux takes an argument of 131,072 at most


def page_contents(nodes: Sequence[Node]) -> str:
    files = [each for node in nodes for each in node.attachments if each.on]
    held = _listed(nodes, [node.version for node in nodes], files)
    others = (
        " Only the version in use of each turn is in it." if any(node.versions[1:] for node in nodes) else ""
    )
    return f"The page holds {held}.{others}"


def link_contents(nodes: Sequence[Node], length: int) -> str:
    versions = [each for node in nodes for each in node.versions]
    held = _listed(nodes, versions, [each for node in nodes for each in node.attachments])
    sentences = [
        f"The link holds {held}, in {count(length, 'character')}.",
        "It has no receipts, images or original files.",
        "Nothing was uploaded, but whoever has the link can read it all.",
    ]
    if length > _LONG_LINK:
        sentences.append("It is too long for most chats, so send it in a file.")
    return " ".join(sentences)


def _listed(nodes: Sequence[Node], versions: Sequence[Version], files: Sequence[Attachment]) -> str:
    archived = sum(node.archived for node in nodes)
    calls = sum(step.kind == "call" for each in versions for step in each.steps)
    texts = sum(bool(each.text) for each in files)
    parts = [count(len(nodes), "node") + (f" ({archived:,} archived)" if archived else "")]
    if others := len(versions) - len(nodes):
        parts.append(count(others, "other version"))
    if calls:
        parts.append(f"{count(calls, 'tool call')} with arguments and results")
    if texts:
        parts.append(f"the text of {count(texts, 'file')}")
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else parts[0]
