"""This module gives the text that one node adds to a request, with its size and its digest."""

from hashlib import blake2b

from msgspec.structs import replace

from ..text.tokens import estimate_message
from .blobs import Blobs
from .model import Attachment, Node

STALE_NOTICE = "[This answer was written before a change earlier in the conversation.]"


def sent_question(node: Node) -> str:
    """A turn's question or a material's text; empty if it sends none."""
    text = node.question
    if node.kind == "turn" or not text:
        return text
    if node.kind == "link":
        return f"[Link snapshot: {node.url} @ {node.fetched[:10]}]\n{text}"
    return "" if node.kind == "frame" else f"[Note]\n{text}"


def sent_passage(node: Node) -> str:
    return f'[Regarding this passage: "{node.passage}"]' if node.passage else ""


def sent_answer(node: Node) -> str:
    version = node.version
    if node.kind != "turn" or not version.answer:
        return ""
    if node.highlight_mode == "off" or not version.highlights:
        return version.answer
    if node.highlight_mode == "filter":
        return "\n\n".join(version.highlights)
    pieces, position = [], 0
    for start, end in highlight_spans(version.answer, version.highlights):
        pieces += [version.answer[position:start], f"[Important] {version.answer[start:end]} [/Important]"]
        position = end
    return "".join(pieces) + version.answer[position:]


def highlight_spans(text: str, highlights: tuple[str, ...]) -> list[tuple[int, int]]:
    """Where each highlight first stands. Those that overlap become one, so tags never nest."""
    spans: list[tuple[int, int]] = []
    for start, length in sorted((text.find(each), len(each)) for each in highlights if each in text):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(spans[-1][1], start + length))
        else:
            spans.append((start, start + length))
    return spans


def attachment_heading(attachment: Attachment) -> str:
    return f"[{'PDF' if attachment.mime == 'application/pdf' else 'File'}: {attachment.name}]"


def sent_text(blobs: Blobs, attachment: Attachment) -> str:
    """Returns an attachment's text as it is sent. A mirror's attachments are stored already masked."""
    if not attachment.text:
        return ""
    return blobs[attachment.text] if attachment.lifted or attachment.kind else blobs.masked(attachment.text)


def has_secrets(blobs: Blobs, attachment: Attachment) -> bool:
    """Tells whether an attachment holds a secret, whether or not its mask is lifted."""
    digest = attachment.text
    return bool(digest) and not attachment.kind and blobs.masked(digest) is not blobs[digest]


def attachment_tokens(attachment: Attachment, text: str) -> int:
    return estimate_message(f"{attachment_heading(attachment)}\n{text}") if text else 0


def digest(*texts: str) -> int:
    data = "".join(f"{len(text)}:{text}" for text in texts).encode()
    return int.from_bytes(blake2b(data, digest_size=7).digest())


def measured(node: Node) -> Node:
    """The node with the digest and the prices of what it now sends."""
    passage, question, answer = sent_passage(node), sent_question(node), sent_answer(node)
    # Twins do not stand in for each other: a reference leaves out the very turns that were walked.
    identity = node.id if node.kind == "turn" else ""
    choices = node.excluded or node.included or node.without
    extras = passage or node.role or node.role_from or node.attachments or choices
    return replace(
        node,
        digest=digest(identity, passage, question, answer) if identity or question else 0,
        plain=node.kind == "turn" and node.role_mode != "reset" and not node.archived and not extras,
        question_tokens=estimate_message(question),
        # A blank answer is sent as none, since Anthropic refuses a message of white space.
        answer_tokens=0 if answer.isspace() else estimate_message(answer),
    )
