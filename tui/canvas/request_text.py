"""A request, to read."""

from rich.style import Style

from ...core.graph.context import Request
from ...core.jobs.gauge import Gauge
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, paragraph, plain, ruled
from ..widgets.cells import short


def request_blocks(request: Request, gauge: Gauge, palette: Palette) -> list[Block]:
    from ...core.models import images

    blocks: list[Block] = []
    styles = {"system": palette.reference, "user": palette.accent, "assistant": palette.good}
    for number, part in enumerate(request.parts, 1):
        style = styles[part.role]
        price = f"{part.layer} · ≈{short(gauge.price(part.tokens))}"
        blocks += [ruled((f"{number} {part.role}", style + Style(bold=True)), (price, palette.dim))]
        blocks += plain(part.content, palette.text, ("│ ", style))
        if part.image:
            kind, data = images.split(part.image)
            about = f"An image is sent with this: {kind}, {images.describe(data)}."
            blocks.append(paragraph((about, palette.warning), margin=("│ ", style)))
        blocks.append(BLANK)
    return blocks or [paragraph(("Nothing is sent.", palette.dim))]
