"""This shows one turn in the thread: its question, a line of facts, and its answer."""

from collections.abc import Callable

from ...core.answers.generation import Generation
from ...core.base.text import count
from ...core.graph.canvas import Canvas
from ...core.graph.model import Node
from ...core.layout.drawing import MARK_GLYPHS, MARK_NAMES
from ...core.materials.citations import numbered
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, markdown, paragraph, plain, ruled
from ..widgets.cells import Piece, short
from .labels import badges
from .material_text import attachment_blocks
from .mirror_text import boundary_blocks, source_blocks
from .notices import HIGHLIGHT_MODES, citation_blocks, file_blocks, state_blocks
from .state import CanvasState
from .step_text import calls_block, step_blocks

QUESTION_LINES, QUESTION_CHARACTERS = 12, 1500  # a longer question would hide its answer
_THINKING_LINES = 6
_AUTHORS = {
    "user": "written by you",
    "example": "an example, not from a model",
    "import": "imported",
    "agent": "≈ the agent's own account",
    "extract": "made with no model",
}


def turn_blocks(
    state: CanvasState, canvas: Canvas, node: Node, here: bool, palette: Palette, key: Callable[[str], str]
) -> list[Block]:
    """Only the turn under the cursor, `here`, says which keys act on it."""
    version = node.version
    marks: tuple[str, ...] = (state.phrase,) if state.phrase else ()
    blocks = boundary_blocks(canvas, node, palette, key)
    if node.passage:
        blocks += plain(f"About “{node.passage}”", palette.muted, ("▍ ", palette.reference))
    blocks += _question_blocks(node.question, here and not state.composing, marks, palette)
    blocks += attachment_blocks(state, node, palette)
    blocks += file_blocks(state, canvas, node, here, palette, key)
    blocks += source_blocks(node, here, state.gauge, palette, key)
    blocks.append(_facts(state, node, palette))
    if here:
        notices = state_blocks(state, node, palette, key) + citation_blocks(state, node, palette, key)
        blocks += [*notices, BLANK] if notices else []
    elif version.notice:
        blocks.append(paragraph((f"! {version.notice}", palette.warning)))

    generation = state.jobs.generations.get(node.id) if version.status == "running" else None
    answer = generation.text if generation else version.answer
    reasoning = (generation.reasoning if generation else version.reasoning).strip()
    if generation and reasoning and not answer:
        latest = "\n".join(reasoning[-600:].split("\n")[-_THINKING_LINES:])
        blocks += plain(latest, palette.dim, ("┊ ", palette.dim))
    marks += version.highlights
    shown = node.with_version(node.active, steps=generation.steps) if generation else node
    if shown.version.steps:
        blocks += step_blocks(shown, marks, palette)
    else:
        blocks += markdown(answer, marks, first=1)
    if generation:
        return [*blocks, _activity(state, generation, palette, key)]
    if here and not (answer or version.steps) and version.status != "running":
        offer = f"No answer yet. {key('regenerate')} asks the model; {key('edit_answer')} lets you write one."
        blocks.append(paragraph((offer, palette.dim)))
    if cited := numbered(version):
        blocks += [BLANK, ruled(("Cited", palette.muted))]
        blocks += plain("\n".join(cited), palette.muted)
    if version.steps and not node.source:
        blocks.append(calls_block(node, here, palette, key))
    if here and version.highlights:
        mode = HIGHLIGHT_MODES[node.highlight_mode]
        blocks += [BLANK, ruled(("Highlights", palette.muted), (mode, palette.dim))]
        for text in version.highlights:
            blocks += plain(text, palette.text, ("¶ ", palette.warning))
    if here and reasoning and not state.composing:
        blocks += [BLANK, ruled(("Reasoning", palette.muted), ("never sent on", palette.dim))]
        blocks += plain(reasoning, palette.dim, ("┊ ", palette.dim))
    return blocks


def _activity(
    state: CanvasState, generation: Generation, palette: Palette, key: Callable[[str], str]
) -> Block:
    call, rounds = generation.call, generation.rounds
    if call and call.calls and (permission := next(iter(state.jobs.waiting.values()), None)):
        return paragraph(
            (f"▌ {permission.title} {key('decide')} decides · {key('stop')} stops", palette.warning)
        )
    if call is None:
        doing = "waiting for the model"
    elif call.calls:
        doing = "calling tools"
    else:
        doing = call.status or (
            "answering" if call.text else "thinking" if call.reasoning else "waiting for the model"
        )
    if rounds.done:
        doing += f" · round {rounds.done if call and call.calls else rounds.done + 1}"
    return paragraph((f"▌ {doing} · {key('stop')} stops", palette.accent))


def _question_blocks(question: str, whole: bool, marks: tuple[str, ...], palette: Palette) -> list[Block]:
    bar = ("▍ ", palette.accent)
    opening = "\n".join(question[:QUESTION_CHARACTERS].split("\n")[:QUESTION_LINES])
    if whole or len(opening) >= len(question.rstrip()):
        return plain(question, palette.strong, bar, marks)
    more = f"… {count(len(question) - len(opening), 'more character')}, all sent"
    return [*plain(opening, palette.strong, bar, marks), paragraph((more, palette.dim), margin=bar)]


def _facts(state: CanvasState, node: Node, palette: Palette) -> Block:
    version = node.version
    left: list[Piece] = [("Distillate ", palette.good)] if node.condensed_from else []
    if version.mark:
        left.append((f"{MARK_GLYPHS[version.mark]} {MARK_NAMES[version.mark]} ", palette.warning))
    if node.branch:
        left.append((f"[{node.branch}] ", palette.reference))
    authors = (version.model.rpartition("/")[2], _AUTHORS.get(version.origin)) if version.answer else ()
    facts = " · ".join(filter(None, (*authors, node.id[:8], short(state.gauge.price(node.tokens)))))
    right = (*badges(node, node.id in state.stale, palette), (f"  {facts}", palette.dim))
    return Block(tuple(left), right=right)
