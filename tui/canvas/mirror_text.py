"""This shows what a mirrored turn has besides its text: its session, its files and its tool calls."""

from collections.abc import Callable

from ...core.base.text import count
from ...core.graph.canvas import Canvas
from ...core.graph.model import Node
from ...core.graph.steps import is_on
from ...core.jobs.gauge import Gauge
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, paragraph, plain, ruled
from ..widgets.cells import short

_SUMMARY_LINES = 6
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


def source_blocks(
    node: Node, here: bool, gauge: Gauge, palette: Palette, key: Callable[[str], str]
) -> list[Block]:
    if (source := node.source) is None:
        return []
    facts = [source.runner, f"turn {source.turn}", node.created[:16].replace("T", " ")]
    facts += [_FLAGS[flag] for flag in source.flags if flag in _FLAGS]
    if calls := [each for each in node.version.steps if each.kind == "call"]:
        sent = sum(is_on(node, each) for each in calls)
        facts.append(count(len(calls), "call") + (f", {sent} sent" if sent else ""))
    hint = ((key("attachments"), palette.accent), (" steps", palette.dim)) if here and calls else ()
    blocks = [Block(((" · ".join(filter(None, facts)), palette.dim),), right=hint)]
    if attached := [each for each in node.attachments if each.kind in ("trail", "call")]:
        price = short(gauge.price(sum(each.tokens for each in attached if each.on)))
        line = f"■ Its tool calls are attachments. {key('attachments')} lists them, or makes them steps."
        blocks.append(ruled((line, palette.muted), (price, palette.dim)))
    if node.has_secrets:
        state = "Its secrets are sent as they are" if source.unmasked else "Secrets in it are [masked]"
        blocks.append(paragraph((f"! {state}. {key('mask')} changes that.", palette.warning)))
    return blocks
