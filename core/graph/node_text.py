"""This module gives the text that one node adds to a request, with its size and its digest."""

from hashlib import blake2b

from msgspec.structs import replace

from ..text.tokens import estimate_message
from . import steps
from .blobs import Blobs
from .model import Attachment, Node, Step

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


def sent_answer(node: Node, blobs: Blobs | None = None) -> str:
    """Without `blobs`, the calls that are switched on are left out."""
    version = node.version
    if node.kind != "turn":
        return ""
    if node.highlight_mode == "filter" and version.highlights:
        return "\n\n".join(version.highlights)
    if not version.steps:
        return _tagged(node, version.answer)
    pieces = []
    for step in (each for each in version.steps if steps.is_on(node, each)):
        if step.kind != "call":
            pieces.append(steps.spoken(step))
        elif blobs is not None:
            pieces.append(steps.call_text(step, *steps.details_of(blobs, node, step)))
    return _tagged(node, "\n\n".join(filter(None, (*pieces, steps.calls_line(version.steps)))))


def _tagged(node: Node, text: str) -> str:
    if node.highlight_mode != "tag":
        return text
    pieces, position = [], 0
    for start, end in highlight_spans(text, node.version.highlights):
        pieces += [text[position:start], f"[Important] {text[start:end]} [/Important]"]
        position = end
    return "".join(pieces) + text[position:]


def _sent_calls(node: Node) -> list[Step]:
    if node.highlight_mode == "filter" and node.version.highlights:
        return []
    return [each for each in node.version.steps if each.kind == "call" and steps.is_on(node, each)]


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
    calls = _sent_calls(node)
    lifted = " lifted" if node.source and node.source.unmasked else ""
    called = [f"{each.id} {each.arguments} {each.result}{lifted}" for each in calls]
    choices = node.excluded or node.included or node.without
    extras = passage or node.role or node.role_from or node.attachments or choices
    return replace(
        node,
        digest=digest(identity, passage, question, answer, *called) if identity or question else 0,
        plain=node.kind == "turn" and node.role_mode != "reset" and not node.archived and not extras,
        question_tokens=estimate_message(question),
        # A blank answer is sent as none, since Anthropic refuses a message of white space.
        answer_tokens=0
        if answer.isspace()
        else estimate_message(answer) + sum(each.tokens for each in calls),
    )
