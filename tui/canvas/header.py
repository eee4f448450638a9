"""The canvas page's top line: its name, what is going on, and the model."""

from typing import TYPE_CHECKING

from ...core.base.text import count
from ..tabs import with_tabs
from ..widgets.cells import Piece, Pieces

if TYPE_CHECKING:
    from .page import CanvasPage


def header(page: "CanvasPage", width: int) -> tuple[Pieces, Pieces]:
    state, palette = page.state, page.palette
    canvas, replay, distiller = state.canvas, state.jobs.replay, state.jobs.distiller
    stale = len([id for id in state.stale if not canvas.nodes[id].archived])
    elsewhere = any(other.jobs.busy for other in page.workbench.states.values() if other is not state)
    facts = [
        (state.workspace.erased and "erased elsewhere; nothing here is saved", palette.error),
        (
            state.workspace.deleted
            and not state.workspace.erased
            and f"deleted elsewhere; {page.key('canvases')} restores it",
            palette.error,
        ),
        (page.wide and count(len(canvas.nodes), "node"), palette.dim),
        (stale and f"↻ {stale:,} stale", palette.warning),
        (elsewhere and "answering on another canvas", palette.accent),
        (distiller and f"distilling {distiller.finished + 1} of {len(distiller.queue)}", palette.accent),
        (state.jobs.intake and f"reading {state.jobs.intake.status}", palette.accent),
        (state.jobs.digest and state.jobs.digest[1](), palette.accent),
        (state.selected and f"✓ {len(state.selected)} selected", palette.good),
        (state.phrase and f"{len(state.matches):,} found", palette.muted),
        (
            replay
            and replay.plan.prices
            and f"replaying {len(replay.replayed) + 1} of {len(replay.plan.prices)}",
            palette.accent,
        ),
        (
            not replay and state.jobs.generations and f"{len(state.jobs.generations)} answering",
            palette.accent,
        ),
    ]
    left: list[Piece] = [(f" {state.workspace.name} ", palette.strong)]
    left += [(f"  {text}", style) for text, style in facts if text]
    if model := state.model:
        right = [
            (model.name.rpartition("/")[2][:30], palette.muted),
            (f" · {model.endpoint.name} ", palette.dim),
        ]
    else:
        right = [
            ("no model · ", palette.dim),
            (page.key("connect"), palette.accent),
            (" connects ", palette.dim),
        ]
    return with_tabs(page, "canvas_page", left, right, width)
