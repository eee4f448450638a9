"""The canvas page's top line: its name, what is going on, and the model."""

from ...core.base.text import count
from ..page import Page, with_tabs
from ..widgets.cells import Piece, Pieces
from .state import CanvasState


def header(page: Page, state: CanvasState, width: int) -> tuple[Pieces, Pieces]:
    canvas, palette = state.canvas, page.palette
    stale = len([id for id in state.stale if not canvas.nodes[id].archived])
    elsewhere = any(
        jobs.busy for id, jobs in page.workbench.jobs.items() if id not in ("", state.workspace.id)
    )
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
        (state.selected and f"✓ {len(state.selected)} selected", palette.good),
        (state.phrase and f"{len(state.matches):,} found", palette.muted),
        *((status, palette.accent) for status in state.jobs.statuses),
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
