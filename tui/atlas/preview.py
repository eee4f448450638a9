"""A session, to read before opening it."""

from ...core.base.text import count, one_line
from ...core.history.sessions import NoSession, Recalled, SessionEntry
from ...core.mirror.overview import Overview, name_of
from ...services import history
from ...services.home import Services
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, paragraph
from ..widgets.cells import from_home, moment
from .labels import marks

DETAILED_TURNS = 40  # older ones show only their question
_QUESTION, _ACCOUNT, _FILES = 200, 240, 8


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
    except NoSession:
        return [*blocks, BLANK, paragraph(("It has left the index.", palette.dim))]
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


def _outcome(turn: Recalled, indent: str, palette: Palette) -> list[Block]:
    files = list(
        dict.fromkeys(each.path.removeprefix(f"{turn.cwd}/") for tool in turn.tools for each in tool.changes)
    )
    if len(files) > _FILES:
        files[_FILES:] = [f"and {len(files) - _FILES:,} more"]
    lines = (
        ("Δ", "  ".join(files), palette.good),
        ("≈", one_line(turn.account, _ACCOUNT), palette.muted),
        ("■", one_line(turn.material, _ACCOUNT), palette.muted),
    )
    return [
        Block(((text, style),), margin=(f"{indent} {sign} ", style), hanging=True)
        for sign, text, style in lines
        if text
    ]
