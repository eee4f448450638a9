"""These lines say what state a node is in, and which key changes that."""

from collections.abc import Callable

from ...core.base.text import count
from ...core.graph.canvas import Canvas
from ...core.graph.model import HighlightMode, Node, Reviewer, RoleMode
from ...core.graph.node_text import has_secrets
from ...core.models.pins import substitution
from ...themes.palette import Palette
from ..widgets.blocks import Block, paragraph
from .labels import STATUS_BADGES
from .state import CanvasState

HIGHLIGHT_MODES: dict[HighlightMode, str] = {
    "off": "Send the answer as it is",
    "tag": "Send the answer with its highlights tagged as important",
    "filter": "Send only the highlights",
}
ROLE_MODES: dict[RoleMode, str] = {
    "inherit": "for this turn and those after it",
    "set-next": "only for the turns after this one",
    "reset": "for this turn alone, with nothing inherited or passed on",
}


def state_blocks(state: CanvasState, node: Node, palette: Palette, key: Callable[[str], str]) -> list[Block]:
    version = node.version
    stale = node.id in state.canvas.stale and not node.archived
    status = (
        f"{STATUS_BADGES[version.status].capitalize()}. "
        if version.status in ("interrupted", "failed")
        else ""
    )
    notices = [
        (node.archived and f"× Archived: it sends nothing. {key('archive')} restores it.", palette.muted),
        (version.notice and f"! {status}{version.notice}", palette.error if status else palette.warning),
        (
            stale
            and node.condensed_from
            and f"↻ Stale: its run or its context changed. {key('regenerate')} distils again, "
            f"{key('keep')} keeps it.",
            palette.warning,
        ),
        (
            stale
            and not node.condensed_from
            and f"↻ Stale: the context changed after this answer. {key('regenerate')} asks again, "
            f"{key('replay')} replays, {key('keep')} keeps it.",
            palette.warning,
        ),
        (version.reworded and "! The question was edited after this answer was written.", palette.warning),
        (node.condensed_from and f"≡ It stands for a run. {key('twin')} opens those turns.", palette.good),
        (
            node.copied_from and f"A copy, in a condensed tree. {key('twin')} goes to the original.",
            palette.good,
        ),
        (node.lesson_of and "A lesson: the other branches of its fork are sent it.", palette.muted),
        (
            node.fan and f"One of several answers. {key('side_by_side')} shows them side by side.",
            palette.muted,
        ),
        (node.reviewer and _about_reviewer(node.reviewer, key), palette.muted),
        (node.pinned and "Pinned: it is never condensed.", palette.muted),
        (
            version.takeaway
            and node.kind == "turn"
            and not node.condensed_from
            and f"Takeaway, by a model: {version.takeaway}",
            palette.muted,
        ),
        (node.role and f"Role, {ROLE_MODES[node.role_mode]}: {node.role[:2000]}", palette.muted),
        (
            node.model and (substitution(state.services.connections, node) or f"Always asks {node.model}"),
            palette.muted,
        ),
    ]
    return [paragraph((text, style)) for text, style in notices if isinstance(text, str) and text]


def _about_reviewer(reviewer: Reviewer, key: Callable[[str], str]) -> str:
    switch = key("pause_reviewers")
    state = f"{switch} has it follow its branch."
    if reviewer.active:
        state = f"It follows for {count(reviewer.limit - reviewer.used, 'more round')}; {switch} pauses it."
    return f"A reviewer: its branch is not sent this until {key('review')} brings it in. {state}"


def citation_blocks(
    state: CanvasState, node: Node, palette: Palette, key: Callable[[str], str]
) -> list[Block]:
    anchor, blocks = node.anchor, []
    if node.running or not (anchor or "p." in node.answer.lower()):
        return []
    from ...core.answers import digests
    from ...core.materials import citations

    if anchor and anchor.digested:
        author = node.version.model or ("rule" if node.version.origin == "extract" else "you")
        blocks.append(
            paragraph((f"By {author}. {key('digest')} sends it in its document's place.", palette.muted))
        )
        if digests.is_outdated(state.canvas, node):
            blocks.append(paragraph(("! Its document has changed since this digest.", palette.warning)))
    elif anchor:
        where = f"p.{anchor.page} of its document" if anchor.page else "a document"
        blocks.append(paragraph((f"From {where}. The key {key('citation')} goes there.", palette.muted)))
    if unsent := citations.unsent_pages(state.canvas, node.id):
        blocks.append(paragraph((f"! {citations.unsent_warning(unsent)}", palette.warning)))
    return blocks


def file_blocks(
    state: CanvasState, canvas: Canvas, node: Node, here: bool, palette: Palette, key: Callable[[str], str]
) -> list[Block]:
    blocks = []
    if secret := [each for each in node.attachments if has_secrets(canvas.blobs, each)]:
        said = "Its secrets are sent as they are" if secret[0].lifted else "Secrets in it are [masked]"
        blocks.append(paragraph((f"! {said}. {key('mask')} changes that.", palette.warning)))
    if here and (change := state.changed_files.get(node.id)):
        again = key("refresh_material" if node.kind == "file" else "refresh_attachment")
        notice = f"Its file has changed since this snapshot. {again} reads it again, for earlier turns too."
        gone = "Its file is gone. The snapshot is still sent."
        blocks.append(paragraph((f"! {notice if change == 'changed' else gone}", palette.warning)))
    return blocks
