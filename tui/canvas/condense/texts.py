"""This builds the text of the review's panes: the original, the distillate and the losses."""

from collections.abc import Callable

from ....core.base.text import one_line
from ....core.condense.distiller import Distiller
from ....core.condense.losses import SHOWN, Check, Loss
from ....core.condense.review import Review, Stage
from ....core.condense.runs import Run
from ....core.text.values import Value
from ....themes.palette import Palette
from ...widgets.blocks import BLANK, Block, markdown, paragraph, plain
from ...widgets.cells import Piece, Pieces
from ...widgets.rows import Row

_STAGES: dict[Stage, tuple[str, str]] = {
    "new": ("", "dim"),
    "ready": ("○ to review", "warning"),
    "changed": ("↻ changed", "warning"),
    "approved": ("✓ approved", "good"),
    "whole": ("kept whole", "muted"),
}
_MARKED_VALUES = 60


def stage_of(review: Review, run: Run, distiller: Distiller | None, palette: Palette) -> Piece:
    waiting = distiller.runs[distiller.done :] if distiller else ()
    if places := [place for place, other in enumerate(waiting) if other.ids == run.ids]:
        return ("queued", palette.dim) if places[0] else ("distilling", palette.accent)
    if review.entry(run).error:
        return "✗ failed", palette.error
    if review.built(run) and review.stage(run) in ("new", "approved"):
        return "≡ built", palette.good
    text, style = _STAGES[review.stage(run)]
    return text, getattr(palette, style)


def original_blocks(run: Run, check: Check | None, palette: Palette) -> list[Block]:
    """Render the original run, and highlight what the distillate lacks."""
    marks = tuple(loss.value.text for loss in check.missing[:_MARKED_VALUES]) if check else ()
    blocks: list[Block] = []
    for part in run.parts:
        if part.attachment:
            fate = " An image: it is kept, and the model that distils is not shown it." if part.image else ""
            blocks.append(paragraph((part.content.partition("\n")[0] + fate, palette.dim)))
        elif part.role == "user":
            blocks += plain(part.content, palette.strong, ("▍ ", palette.accent), marks)
        else:
            blocks += [*markdown(part.content, marks), BLANK]
    return _exact(blocks)


def _exact(blocks: list[Block]) -> list[Block]:
    return [block._replace(exact=True) if block.marks else block for block in blocks]


def distillate_blocks(
    review: Review, run: Run, check: Check | None, palette: Palette, key: Callable[[str], str]
) -> list[Block]:
    entry, distillate, stage = review.entry(run), review.distillate(run), review.stage(run)
    notices = [
        (entry.error and f"✗ {entry.error}", palette.error),
        (
            stage == "changed" and "↻ The run changed after this was written. Review it again.",
            palette.warning,
        ),
        (check and check.longer and "! This is longer than the run that it would replace.", palette.error),
        (distillate and distillate.notice and f"! {distillate.notice}", palette.warning),
    ]
    blocks = [paragraph((text, style)) for text, style in notices if isinstance(text, str) and text]
    if blocks:
        blocks.append(BLANK)
    if distillate and check:
        invented = tuple(value.text for value in check.invented[:_MARKED_VALUES])
        blocks += _exact(markdown(run.as_sent(distillate.text), invented))
        authors = {"user": "Edited by you", "extract": "The run's brief, with no model"}
        author = authors.get(distillate.origin) or f"Written by {distillate.model.rpartition('/')[2]}"
        texts = len(entry.distillates)
        blocks += [BLANK, paragraph((f"{author} · text {entry.shown % texts + 1} of {texts}.", palette.dim))]
    else:
        offer = (
            f"None yet. {key('distil')} distils the checked runs; {key('edit_distillate')} lets you write it."
        )
        blocks += [paragraph((offer, palette.muted)), BLANK]
    return blocks + [paragraph((note, palette.dim)) for note in run.carried]


def unsaved_name(run: Run) -> str:
    return f"distillate {run.ids[0]}"


def unsaved_blocks(text: str, palette: Palette, key: Callable[[str], str]) -> list[Block]:
    notice = f"! Not saved. {key('edit_distillate')} opens this text, to save or copy it:"
    return [paragraph((notice, palette.warning)), *markdown(text), BLANK] if text else []


MORE = Value("quoted", "", "")  # the row that unfolds the rest


def loss_rows(check: Check, unfolded: bool, palette: Palette) -> list[Row[Value]]:
    def row(glyph: Piece, value: Value, verdict: Pieces) -> Row[Value]:
        if value.kind == "words":
            return Row(
                [glyph, (one_line(value.text, 200), palette.strong)], value, [("your words", palette.error)]
            )
        left = [
            glyph,
            (f"{one_line(value.text, 40):14}  ", palette.strong),
            (one_line(value.sentence, 200), palette.dim),
        ]
        return Row(left, value, verdict)

    def lost(loss: Loss) -> Row[Value]:
        verdict = ("used later", palette.warning) if loss.used_later else (loss.value.kind, palette.dim)
        return row(("− ", palette.warning), loss.value, [verdict])

    words = [lost(loss) for loss in check.missing if loss.value.kind == "words"]
    invented = [
        row(("! ", palette.error), value, [("not in the run", palette.error)]) for value in check.invented
    ]
    rows = [*words, *invented, *map(lost, check.missing[len(words) :])]
    telling = len(invented) + sum(loss.weight >= 0 for loss in check.missing)
    if unfolded or len(rows) <= min(telling, SHOWN):
        return rows
    shown = rows[: min(telling, SHOWN - 1)]
    return [*shown, Row([(f"▸ {len(rows) - len(shown):,} more", palette.dim)], MORE)]
