"""The inspector's Turn tab."""

from collections.abc import Callable

from ...core.graph.model import HighlightMode, Node, RoleMode
from ...core.layout.drawing import MARK_GLYPHS, MARK_NAMES
from ...core.materials.citations import numbered
from ...core.models.pins import substitution
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, markdown, paragraph, plain, ruled
from .labels import STATUS_BADGES
from .material_text import attachment_blocks, citation_blocks, opening_blocks
from .source_text import boundary_blocks, source_blocks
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
_AUTHORS = {
    "user": "written by you",
    "example": "an example, not from a model",
    "import": "imported",
    "agent": "≈ the agent's own account",
    "extract": "picked by rule, with no model",
}


def turn_blocks(state: CanvasState, node: Node, palette: Palette, key: Callable[[str], str]) -> list[Block]:
    version = node.version
    marks = (state.phrase,) if state.phrase else ()
    bar = ("▍ ", palette.accent)
    versions = f"version {node.active + 1} of {len(node.versions)} · " if len(node.versions) > 1 else ""
    title = "Question" if node.kind == "turn" else node.kind.title()
    blocks = boundary_blocks(state.canvas, node, palette, key)
    blocks.append(ruled((title, palette.heading), (versions, palette.muted), (node.id, palette.dim)))
    if node.url:
        blocks.append(paragraph((f"{node.url} @ {node.fetched[:10]}", palette.muted)))
    if node.passage:
        blocks += plain(f"About “{node.passage}”", palette.muted, ("▍ ", palette.reference))
    if node.kind == "link":
        blocks += opening_blocks(node.question, marks + version.highlights, palette, key)
    elif node.question or node.kind != "file":
        own = marks if node.kind == "turn" else marks + version.highlights
        blocks += plain(node.question, palette.text, bar if node.kind == "turn" else None, own)
    blocks += attachment_blocks(state, node, palette, key)
    blocks += source_blocks(node, state.gauge, palette, key)
    if notices := _notices(state, node, palette, key) + citation_blocks(state, node, palette, key):
        blocks += [BLANK, *notices]
    if node.kind != "turn":
        return blocks

    generation = state.jobs.generations.get(node.id) if version.status == "running" else None
    answer, reasoning = (
        (generation.text, generation.reasoning) if generation else (version.answer, version.reasoning)
    )
    thoughts = [
        BLANK,
        ruled(("Reasoning", palette.muted), ("never sent on", palette.dim)),
        *plain(reasoning.strip(), palette.dim, ("┊ ", palette.dim)),
    ]
    # While it streams the reasoning leads; afterwards the answer does.
    leads = bool(generation) or not answer
    author = " · ".join(filter(None, (version.model.rpartition("/")[2], _AUTHORS.get(version.origin))))
    blocks += thoughts if reasoning and leads else []
    blocks += [
        BLANK,
        ruled(
            ("Distillate" if node.condensed_from else "Answer", palette.heading),
            (author if answer or generation else "", palette.dim),
        ),
    ]
    blocks += markdown(answer, version.highlights + marks)
    if generation:
        waiting = generation.call.status if generation.call else ""
        doing = waiting or ("answering" if answer else "thinking" if reasoning else "waiting for the model")
        blocks.append(paragraph((f"▌ {doing} · {key('stop')} stops", palette.accent)))
    elif not answer and version.status != "running":
        offer = f"None yet. {key('regenerate')} asks the model; {key('edit_answer')} lets you write one."
        blocks.append(paragraph((offer, palette.dim)))
    if version.cited:
        blocks += [BLANK, ruled(("Cited", palette.muted))]
        blocks += plain("\n".join(numbered(version.cited)), palette.muted)
    if version.highlights:
        blocks += [
            BLANK,
            ruled(("Highlights", palette.muted), (HIGHLIGHT_MODES[node.highlight_mode], palette.dim)),
        ]
        for text in version.highlights:
            blocks += plain(text, palette.text, ("¶ ", palette.warning))
    return blocks + (thoughts if reasoning and not leads else [])


def _notices(state: CanvasState, node: Node, palette: Palette, key: Callable[[str], str]) -> list[Block]:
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
            f"{key('replay')} replays all, {key('keep')} keeps it.",
            palette.warning,
        ),
        (version.reworded and "! The question was edited after this answer was written.", palette.warning),
        (version.mark and f"{MARK_GLYPHS[version.mark]} Marked {MARK_NAMES[version.mark]}", palette.muted),
        (node.condensed_from and f"≡ It stands for a run. {key('twin')} opens those turns.", palette.good),
        (
            node.copied_from and f"A copy, in a condensed tree. {key('twin')} goes to the original.",
            palette.good,
        ),
        (node.pinned and "Pinned: it is never condensed.", palette.muted),
        (
            version.takeaway and not node.condensed_from and f"Takeaway, by a model: {version.takeaway}",
            palette.muted,
        ),
        (node.role and f"Role, {ROLE_MODES[node.role_mode]}: {node.role[:2000]}", palette.muted),
        (
            node.model and (substitution(state.services.connections, node) or f"Always asks {node.model}"),
            palette.muted,
        ),
    ]
    return [paragraph((text, style)) for text, style in notices if isinstance(text, str) and text]
