"""This builds the inspector's Turn tab, which shows a node's text, attachments, citations and source."""

from collections.abc import Callable

from ...core.base.text import count
from ...core.graph.canvas import Canvas
from ...core.graph.model import Attachment, HighlightMode, Node, RoleMode
from ...core.graph.node_text import has_secrets, sent_text
from ...core.jobs.gauge import Gauge
from ...core.layout.drawing import MARK_GLYPHS, MARK_NAMES
from ...core.materials.citations import numbered
from ...core.models.pins import substitution
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, markdown, paragraph, plain, ruled
from ..widgets.cells import short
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


PREVIEW = 3000  # characters


def attachment_blocks(
    state: CanvasState, node: Node, palette: Palette, key: Callable[[str], str]
) -> list[Block]:
    blocks = []
    for each in (each for each in node.attachments if not each.kind):
        price = short(state.gauge.price(each.tokens)) if each.text else "no text to send"
        blocks.append(ruled((f"■ {each.label}", palette.muted), (price, palette.dim)))
        if node.kind == "file":
            blocks += _facts(each, palette)
        if has_secrets(state.canvas.blobs, each):
            said = "Its secrets are sent as they are" if each.lifted else "Secrets in it are [masked]"
            blocks.append(paragraph((f"! {said}. {key('mask')} changes that.", palette.warning)))
    if change := state.changed_files.get(node.id):
        again = key("refresh_material" if node.kind == "file" else "refresh_attachment")
        notice = f"Its file has changed. The snapshot is what is sent; {again} reads it again."
        gone = "Its file is gone. The snapshot is still sent."
        blocks.append(paragraph((f"! {notice if change == 'changed' else gone}", palette.warning)))
    if (
        node.kind == "file"
        and node.attachments
        and (text := sent_text(state.canvas.blobs, node.attachments[0]))
    ):
        blocks += [BLANK, *opening_blocks(text, node.version.highlights, palette, key)]
    return blocks


def opening_blocks(
    text: str, marks: tuple[str, ...], palette: Palette, key: Callable[[str], str]
) -> list[Block]:
    more = paragraph((f"… {key('read_material')} opens all of it in the reader.", palette.dim))
    blocks = plain(text[:PREVIEW], palette.text, marks=marks)
    return [*blocks, more] if len(text) > PREVIEW else blocks


def _facts(attachment: Attachment, palette: Palette) -> list[Block]:
    if (snapshot := attachment.snapshot) is None:
        return []
    unit = "page" if attachment.mime == "application/pdf" else "line"
    size = count(snapshot.total, unit) if snapshot.total else ""
    facts = (snapshot.location or "from stdin", size, f"read on {snapshot.taken[:10]}")
    return [paragraph((" · ".join(filter(None, facts)), palette.dim))]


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


_LISTED_FILES, _SUMMARY_LINES = 8, 6
_FLAGS = {
    "inherited": "copied by a fork",
    "interrupted": "interrupted",
    "mid_turn": "typed while the agent worked",
    "truncated": "cut short in the log",
}


def boundary_blocks(canvas: Canvas, node: Node, palette: Palette, key: Callable[[str], str]) -> list[Block]:
    if not (node.source and "compacted" in node.source.flags):
        return []
    blocks = [ruled(("═ The agent compacted its context here", palette.warning))]
    if not (summary := next((each for each in node.attachments if each.kind == "summary"), None)):
        return [
            *blocks,
            paragraph(("Its log does not hold the summary in a readable form.", palette.dim)),
            BLANK,
        ]
    lines = plain(canvas.blobs[summary.text][:1000], palette.muted, ("║ ", palette.warning))[:_SUMMARY_LINES]
    about = f"Its summary, which is {'' if summary.on else 'not '}sent. {key('attachments')} has all of it."
    return [*blocks, *lines, paragraph((about, palette.dim)), BLANK]


def source_blocks(node: Node, gauge: Gauge, palette: Palette, key: Callable[[str], str]) -> list[Block]:
    if (source := node.source) is None:
        return []
    facts = [source.runner, f"turn {source.turn}", node.created[:16].replace("T", " ")]
    facts += [_FLAGS[flag] for flag in source.flags if flag in _FLAGS]
    blocks = [
        BLANK,
        ruled((" · ".join(filter(None, facts)), palette.muted), (source.session[:13], palette.dim)),
    ]
    for sign, files, style in (("Δ", source.changed, palette.good), ("read", source.read, palette.dim)):
        names = [
            path.removeprefix(f"{source.cwd}/") if source.cwd else path for path in files[:_LISTED_FILES]
        ]
        more = [f"and {len(files) - len(names):,} more"] if len(files) > len(names) else []
        if names:
            blocks.append(
                Block((("  ".join(names + more), style),), margin=(f"{sign} ", style), hanging=True)
            )
    if calls := [each for each in node.attachments if each.kind == "call"]:
        sent = [each for each in node.attachments if each.on and each.kind in ("trail", "call")]
        whole = sum(each.kind == "call" for each in sent)
        parts = ["the trail"] if len(sent) > whole else []
        if whole:
            parts.append(f"{whole} in full")
        sends = " and ".join(parts) or "none"
        line = f"■ {count(len(calls), 'tool call')} · sends {sends} · {key('attachments')} chooses"
        blocks.append(
            ruled((line, palette.muted), (short(gauge.price(sum(each.tokens for each in sent))), palette.dim))
        )
    if node.has_secrets:
        state = "Its secrets are sent as they are" if source.unmasked else "Secrets in it are [masked]"
        blocks.append(paragraph((f"! {state}. {key('mask')} changes that.", palette.warning)))
    return blocks
