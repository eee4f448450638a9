"""This turns projects and sessions into the Atlas's rows, and a session into its preview."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache
from time import monotonic
from typing import TypeVar, overload

from rich.cells import cell_len, set_cell_size

from ...core.base.text import count, one_line
from ...core.brief.brief import Brief, sections
from ...core.graph.model import now
from ...core.history.sessions import NoSession, Recalled, SessionEntry
from ...core.mirror.overview import Overview, name_of
from ...services import briefs, history
from ...services.home import Services
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, paragraph
from ..widgets.cells import Piece, from_home, moment, opening, short
from ..widgets.rows import Row
from .listing import ALL, Project

_T = TypeVar("_T")
_UNITS = (("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("m", 60))


class LazyRows(Sequence[Row[_T]]):
    """A row is made only once it is in view."""

    def __init__(self, values: Sequence[_T], row_of: Callable[[_T], Row[_T]]) -> None:
        self._values, self._row_of = values, row_of
        # A row is cached for a minute at most, since it may show an age.
        self._made = lru_cache(256)(lambda index, minute: row_of(values[index]))

    def __len__(self) -> int:
        return len(self._values)

    @overload
    def __getitem__(self, index: int) -> Row[_T]: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Row[_T]]: ...
    def __getitem__(self, index: int | slice) -> Row[_T] | Sequence[Row[_T]]:
        if isinstance(index, slice):
            return LazyRows(self._values[index], self._row_of)
        return self._made(index, monotonic() // 60)


def age(time: str) -> str:
    """Give the age in at most four cells, or nothing if the log gave no time."""
    try:
        seconds = (datetime.fromisoformat(now()) - datetime.fromisoformat(time)).total_seconds()
    except (ValueError, TypeError):
        return ""
    return next((f"{seconds // size:.0f}{unit}" for unit, size in _UNITS if seconds >= size), "now")


def marks(session: SessionEntry, overview: Overview, palette: Palette) -> list[tuple[Piece, str]]:
    """Each glyph that applies, with what it means."""
    home = overview.homes.get(name_of(session))
    every = (
        (home, ("◈", palette.reference), f"mirrored on “{home and home.name}”"),
        (session.forked_from, ("↱", palette.muted), "a fork of another session"),
        (session.kind == "subthread", ("↳", palette.muted), "a sub-thread"),
        (session.archived, ("×", palette.muted), "archived in its agent"),
        (session.gone, ("∅", palette.warning), "its log is gone"),
    )
    return [(glyph, meaning) for applies, glyph, meaning in every if applies]


def project_column(projects: list[Project]) -> dict[str, str]:
    """Map each folder to its project's name, padded to a common width."""
    names = {each.folder: one_line(each.name, 11) for each in projects if each.folder != ALL}
    width = max(map(cell_len, names.values()), default=0)
    return {folder: set_cell_size(name, width) for folder, name in names.items()}


def project_row(project: Project, here: str, palette: Palette) -> Row[Project]:
    style = palette.strong if project.folder == ALL else palette.text
    left = [(project.name, style if project.sessions else palette.dim)]
    if here and project.folder == here:
        left.append((" here", palette.dim))
    right = [(f"●{short(project.changed)} ", palette.warning)] if project.changed else []
    return Row(left, project, [*right, (short(len(project.sessions)), palette.muted)])


def session_row(
    session: SessionEntry, overview: Overview, palette: Palette, project: str, runner_width: int
) -> Row[SessionEntry]:
    changed = name_of(session) in overview.changed
    style = palette.strong if changed else palette.muted if session.gone else palette.text
    left = [
        ("● " if changed else "  ", palette.warning),
        *((f"{glyph} ", colour) for (glyph, colour), _ in marks(session, overview, palette)),
        (one_line(session.title, 200) or "Untitled", style),
    ]
    right = [
        (f"{project}  " if project else "", palette.dim),
        (session.runner.ljust(runner_width), palette.reference),
        (f"{age(session.updated):>5}", palette.muted),
        (f"{short(session.turns):>6}", palette.muted),
    ]
    return Row(left, session, right)


DETAILED_TURNS = 40  # older ones show only their question
_QUESTION, _ACCOUNT, _FILES, _OBSERVED = 200, 240, 8, 6


def session_blocks(
    services: Services, session: SessionEntry, overview: Overview, palette: Palette
) -> list[Block]:
    facts = [session.runner, count(session.turns, "turn"), moment(session.updated), from_home(session.cwd)]
    blocks = [
        paragraph((one_line(session.title, 200) or "Untitled", palette.strong)),
        paragraph((" · ".join(filter(None, facts)), palette.muted)),
    ]
    states = marks(session, overview, palette)
    if name_of(session) in overview.changed:
        states.insert(0, (("●", palette.warning), "changed since you last saw it"))
    if states:
        blocks.append(
            paragraph(*(piece for glyph, text in states for piece in (glyph, (f" {text}  ", palette.muted))))
        )
    try:
        turns, newest = history.outline(services, session, DETAILED_TURNS)
        brief = briefs.of_session(services, f"{session.runner}:{session.id}")
    except NoSession:
        return [*blocks, BLANK, paragraph(("It has left the index.", palette.dim))]
    blocks += _observed(brief, palette)
    blocks += [BLANK, paragraph(("Turns, newest first", palette.heading))]
    width = len(str(len(turns)))
    for place, turn in enumerate(reversed(turns)):
        remark = "  rewound" if turn.abandoned else "  copied" if turn.copy else ""
        style = palette.muted if remark else palette.text
        asked = Block(
            ((one_line(turn.question, _QUESTION), style), (remark, palette.dim)),
            margin=(f"{turn.number:>{width}} ", palette.accent),
            hanging=True,
        )
        if place < DETAILED_TURNS:
            blocks += [BLANK, asked, *_outcome(newest[place], " " * width, palette)]
        else:
            blocks += [BLANK, asked] if place == DETAILED_TURNS else [asked]
    return blocks


def _observed(brief: Brief, palette: Palette) -> list[Block]:
    """Sum up what was asked, what the user objected to, what went wrong and what was committed."""
    lines = dict(sections(brief.lines))
    meanwhile = [line for line in lines.get("said", []) if line.step]
    failures = sorted(lines.get("failed", []), key=lambda line: not line.on)
    parts = (
        ("Asked", "Q", palette.accent, lines.get("said", [])[:1]),
        ("You stepped in", "⊘", palette.warning, [*lines.get("rejected", []), *meanwhile]),
        ("Went wrong", "✗", palette.error, failures),
        ("Committed", "✓", palette.good, lines.get("commit", [])),
    )
    blocks = []
    for title, sign, style, found in parts:
        blocks += [BLANK, paragraph((title, palette.heading))] if found else []
        for line in found[:_OBSERVED]:
            # A failure is off once the agent has gone on from it.
            text = (one_line(line.text, _ACCOUNT), palette.text if line.on else palette.muted)
            blocks.append(
                Block((text,), margin=(f"{sign} ", style if line.on else palette.dim), hanging=True)
            )
        if found[_OBSERVED:]:
            blocks.append(paragraph((f"  and {len(found) - _OBSERVED:,} more", palette.dim)))
    return blocks


def _outcome(turn: Recalled, indent: str, palette: Palette) -> list[Block]:
    files = list(
        dict.fromkeys(each.path.removeprefix(f"{turn.cwd}/") for tool in turn.tools for each in tool.changes)
    )
    if len(files) > _FILES:
        files[_FILES:] = [f"and {len(files) - _FILES:,} more"]
    lines = (
        ("Δ", "  ".join(files), palette.good),
        ("≈", opening(turn.account, _ACCOUNT), palette.muted),
        ("■", one_line(turn.material, _ACCOUNT), palette.muted),
    )
    return [
        Block(((text, style),), margin=(f"{indent} {sign} ", style), hanging=True)
        for sign, text, style in lines
        if text
    ]
