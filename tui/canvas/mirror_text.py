"""This shows what a mirrored turn has besides its text: its session, its files and its tool calls."""

from collections.abc import Callable

from ...core.base.text import count
from ...core.graph.canvas import Canvas
from ...core.graph.model import Node
from ...core.jobs.gauge import Gauge
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, paragraph, plain, ruled
from ..widgets.cells import short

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
