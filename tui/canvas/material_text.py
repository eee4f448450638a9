"""This shows a note, a file, a link or a command's output in the thread: briefly, or whole at the cursor."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...core.base.text import count
from ...core.graph.canvas import Canvas
from ...core.graph.model import Attachment, Node
from ...core.graph.node_text import sent_text
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, diff, markdown, paragraph, plain, ruled
from ..widgets.cells import short
from .labels import heading
from .notices import citation_blocks, file_blocks, state_blocks
from .state import CanvasState

if TYPE_CHECKING:
    from ...importers.materials.shell_command import ShellCommand

PREVIEW = 3000  # characters
_LAST_LINES, _RUNNING_LINES = 4, 40


def material_blocks(
    state: CanvasState, canvas: Canvas, node: Node, here: bool, palette: Palette, key: Callable[[str], str]
) -> list[Block]:
    price = (f" {short(state.gauge.price(node.tokens))}", palette.dim)
    kind = "lesson" if node.lesson_of else "" if node.kind == "file" or node.in_place else node.kind
    title = node.kind.title() if (here or node.in_place) and node.kind == "note" else heading(node)
    blocks = [
        ruled((title, palette.strong if here else palette.muted), ("" if here else kind, palette.dim), price)
    ]
    warnings = file_blocks(state, canvas, node, here, palette, key)
    text = (
        sent_text(canvas.blobs, node.attachments[0]) if node.attachments and (here or node.in_place) else ""
    )
    if node.in_place and node.kind == "note":
        return blocks + markdown(node.question) + warnings
    if node.in_place:
        return blocks + _output_blocks(text.removeprefix(f"{node.title}\n"), here, palette) + warnings
    if not here:
        return blocks + warnings
    marks = (*node.version.highlights, *filter(None, [state.phrase]))
    if node.url:
        blocks.append(paragraph((f"{node.url} @ {node.fetched[:10]}", palette.muted)))
    if node.kind == "link":
        blocks += _opening_blocks(node.question, marks, palette, key)
    elif node.question:
        blocks += plain(node.question, palette.text, marks=marks)
    if node.kind == "file" and len(node.attachments) == 1:
        blocks += _facts(node.attachments[0], palette)
    else:
        blocks += attachment_blocks(state, node, palette)
    blocks += warnings + state_blocks(state, node, palette, key) + citation_blocks(state, node, palette, key)
    if node.kind == "file" and len(node.attachments) == 1 and text:
        blocks += [BLANK, *_opening_blocks(text, marks, palette, key)]
    return blocks


def attachment_blocks(state: CanvasState, node: Node, palette: Palette) -> list[Block]:
    blocks = []
    for each in (each for each in node.attachments if not each.kind):
        price = short(state.gauge.price(each.tokens)) if each.text else "no text to send"
        blocks.append(ruled((f"■ {each.label}", palette.muted), (price, palette.dim)))
    return blocks


def command_blocks(command: "ShellCommand", palette: Palette, key: Callable[[str], str]) -> list[Block]:
    last = "\n".join(command.printed.rstrip("\n").split("\n")[-_RUNNING_LINES:])
    return [
        ruled((f"$ {command.command}", palette.strong)),
        *(plain(last, palette.muted) if last else ()),
        paragraph((f"▌ running · {key('stop')} stops", palette.accent)),
    ]


def _output_blocks(text: str, whole: bool, palette: Palette) -> list[Block]:
    text = text.rstrip("\n")
    if whole:
        return diff(text, palette) if "\n@@ " in text else plain(text, palette.text)
    earlier, *last = text.rsplit("\n", _LAST_LINES)
    hidden = earlier.count("\n")
    first = f"… {count(hidden + 1, 'line')} more" if hidden else earlier
    return [ruled((line, palette.dim)) for line in (first, *last)]


def _opening_blocks(
    text: str, marks: tuple[str, ...], palette: Palette, key: Callable[[str], str]
) -> list[Block]:
    more = paragraph((f"… {key('read_material')} opens all of it in the reader.", palette.dim))
    blocks = plain(text[:PREVIEW], palette.text, marks=marks)
    return [*blocks, more] if len(text) > PREVIEW else blocks


def _facts(attachment: Attachment, palette: Palette) -> list[Block]:
    if (snapshot := attachment.snapshot) is None:
        return []
    unit = "page" if attachment.mime == "application/pdf" else "line"
    size = count(snapshot.total, unit) if snapshot.total else ""
    facts = (snapshot.location or "from stdin", size, f"read on {snapshot.taken[:10]}")
    return [paragraph((" · ".join(filter(None, facts)), palette.dim))]
