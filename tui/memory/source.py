"""The turn that a sentence rests on, opened where it says so."""

from ...core.base.text import one_line, sentence_spans
from ...core.memory.refs import TurnRef
from ...core.memory.topics.topic_words import stems
from ...core.text.masking import mask
from ...services import history
from ...services.home import Services
from ...themes.palette import Palette
from ..widgets.blocks import Block, paragraph

LONGEST = 60_000  # characters of each text; its mirror has the rest
_LEAD = 160  # characters of a paragraph that may stand before the passage


def source_blocks(
    services: Services, ref: TurnRef, text: str, palette: Palette
) -> tuple[str, list[Block], int]:
    """A title, the blocks, and the one that is most like `text`."""
    if (hit := history.turn_at(services, ref)) is None:
        return ref.chip, [paragraph(("This turn is not in the index.", palette.dim))], 0
    lines = [
        (sign if not place else "  ", line)
        for sign, whole in (("Q ", hit.question), ("A ", hit.answer), ("■ ", hit.material))
        for place, line in enumerate(filter(str.strip, mask(whole)[:LONGEST].splitlines()))
    ]
    wanted = stems(text)
    shared, at, start, end = max(
        (
            (len(wanted.intersection(stems(line[start:end]))), place, start, end)
            for place, (_, line) in enumerate(lines if wanted else ())
            for start, end in sentence_spans(line)
        ),
        key=lambda each: each[0],
        default=(0, 0, 0, 0),
    )
    blocks = [
        Block(((line, palette.text),), margin=(sign, palette.accent), hanging=True) for sign, line in lines
    ]
    if shared:
        line, block = lines[at][1], blocks[at]
        lit = ((line[start:end], palette.highlight), (line[end:], palette.text))
        lead = (line[:start], palette.text)
        if start > _LEAD:
            blocks[at : at + 1] = [
                block._replace(pieces=(lead,)),
                paragraph(*lit, margin=("  ", palette.dim)),
            ]
            at += 1
        else:
            blocks[at] = block._replace(pieces=(lead, *lit))
    return f"{ref.chip} · turn {hit.turn} · {one_line(mask(hit.title), 60)}", blocks, at if shared else 0
