"""This gives a node its heading, gist and badges, for the graph and for other lists."""

from ...core.base.text import count, one_line
from ...core.graph.model import Node, Status, Version
from ...core.layout.drawing import MARK_GLYPHS, glyph_of
from ...themes.palette import Palette
from ..widgets.cells import Piece, opening

STATUS_BADGES: dict[Status, str] = {
    "running": "answering",
    "stopped": "stopped",
    "interrupted": "interrupted",
    "capped": "cut short",
    "failed": "failed",
}


def heading(node: Node) -> str:
    if node.kind == "link":
        return node.title
    text = (node.version.takeaway or node.question)[:600].strip()
    # A material's first paragraph is usually its title, and a fan-out's last is the role.
    return (
        one_line(text if node.kind == "turn" and not node.fan else text.partition("\n\n")[0], 200)
        or node.title
    )


def gist(version: Version) -> str:
    """Steps open with what will be done, so their account or their last words stand for them."""
    said = [step for step in version.steps if step.kind == "text" and step.text.strip()]
    closing = [step for step in said if step.account] or said
    return opening(closing[-1].text if closing else version.answer, 160)


def label(node: Node, palette: Palette) -> list[Piece]:
    """Label a node for a list outside the graph."""
    mark = [(f"{MARK_GLYPHS[node.version.mark]} ", palette.warning)] if node.version.mark else []
    branch = [(f"[{node.branch}] ", palette.reference)] if node.branch else []
    return [
        (f"{glyph_of(node)} ", palette.muted),
        *mark,
        *branch,
        (node.title, palette.dim if node.archived else palette.text),
        (f"  {gist(node.version)}", palette.dim),
    ]


def badges(node: Node, stale: bool, palette: Palette) -> list[Piece]:
    version, source = node.version, node.source
    unanswered = version.status == "done" and node.kind == "turn" and not (version.answer or version.steps)
    page = node.anchor.page if node.anchor else 0
    files = 0
    if node.kind == "turn" and not source:
        files = len(node.attachments) - 1 if page else len(node.attachments)
    shown = [
        (STATUS_BADGES.get(version.status), palette.accent if version.status == "running" else palette.error),
        (version.status == "done" and version.notice and "! check", palette.warning),
        (
            "interrupted" if source and "interrupted" in source.flags else unanswered and "unanswered",
            palette.dim,
        ),
        (stale and not node.archived and "↻ stale", palette.warning),
        (node.condensed_from and count(len(node.condensed_from), "turn"), palette.good),
        (version.origin == "extract" and ("brief" if node.condensed_from else "extract"), palette.good),
        (node.copied_from and not node.condensed_from and "copy", palette.dim),
        (node.pinned and "pinned", palette.muted),
        (node.reviewer and node.reviewer.state, palette.reference),
        (node.role and not node.reviewer and "role", palette.dim),
        (node.model and one_line(node.model.rpartition("/")[2], 14), palette.dim),
        (source and node.has_secrets and ("unmasked" if source.unmasked else "masked"), palette.warning),
        (source and source.changed and f"Δ{len(source.changed)}", palette.good),
        (page and f"p.{page}", palette.reference),
        (files > 0 and f"+{files}■", palette.dim),
        (version.highlights and f"¶{len(version.highlights)}", palette.dim),
        (len(node.versions) > 1 and f"v{node.active + 1}/{len(node.versions)}", palette.muted),
    ]
    return [(f" {text}", style) for text, style in shown if text]
