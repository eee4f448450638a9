"""The lines above and below the Atlas's panes."""

from typing import TYPE_CHECKING

from ...core.base.text import count
from ..tabs import with_tabs
from ..widgets.cells import Piece, Pieces
from .filtering import Filtering
from .listing import ALL

if TYPE_CHECKING:
    from .page import AtlasPage


def header(page: "AtlasPage", width: int) -> tuple[Pieces, Pieces]:
    palette, total = page.palette, page.total
    left: list[Piece] = [(" Atlas ", palette.strong), (f"  {count(total, 'session')}", palette.dim)]
    if changed := sum(each.changed for each in page.listed if each.folder == ALL):
        left.append((f"  ● {changed:,} changed", palette.warning))
    return with_tabs(page, "atlas_page", left, [], width)


def status(page: "AtlasPage", width: int) -> tuple[Pieces, Pieces]:
    palette, wanted = page.palette, page.place.filter
    progress = [*page.refresher.status(palette), (" ", palette.dim)]
    if page.place.found:
        return [
            (" Δ", palette.good),
            (" a change that a tool call made   ", palette.dim),
            ("≈", palette.warning),
            (" said, and not verified", palette.dim),
        ], progress
    left: list[Piece] = []
    if (typing := isinstance(page.dialog, Filtering)) or wanted.words:
        left = [(" / ", palette.accent), (wanted.words[-(width // 2) :], palette.strong)]
        left.append(("▏" if typing else " ", palette.accent))
    choices = (
        wanted.runner and f"only {wanted.runner}",
        wanted.changed and "only changed",
        wanted.subthreads and "with sub-threads",
    )
    left += [(f" {choice} ·", palette.accent) for choice in choices if choice]
    order = "by title" if wanted.order == "title" else f"{wanted.order} first"
    columns = not page.wide and page.place.pane == "sessions" and page.sessions.rows and not progress[1:]
    return [*left, (f" {order}", palette.dim)], [("age turns  ", palette.dim)] if columns else progress
