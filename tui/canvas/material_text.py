"""What the Turn tab says of files, links and cited pages."""

from collections.abc import Callable

from ...core.base.text import count
from ...core.graph.model import Attachment, Node
from ...core.graph.node_text import has_secrets, sent_text
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, paragraph, plain, ruled
from ..widgets.cells import short
from .state import CanvasState

PREVIEW = 3000  # characters


def attachment_blocks(
    state: CanvasState, node: Node, palette: Palette, key: Callable[[str], str]
) -> list[Block]:
    blocks = []
    for each in (each for each in node.attachments if not each.kind):
        price = short(state.gauge.price(each.tokens)) if each.text else "no text to send"
        blocks.append(ruled((f"■ {each.label}", palette.muted), (price, palette.dim)))
        if node.kind == "file":
            blocks += _facts(each, palette)
        if has_secrets(state.canvas.blobs, each):
            said = "Its secrets are sent as they are" if each.lifted else "Secrets in it are [masked]"
            blocks.append(paragraph((f"! {said}. {key('mask')} changes that.", palette.warning)))
    if change := state.changed_files.get(node.id):
        again = key("refresh_material" if node.kind == "file" else "refresh_attachment")
        notice = f"Its file has changed. The snapshot is what is sent; {again} reads it again."
        gone = "Its file is gone. The snapshot is still sent."
        blocks.append(paragraph((f"! {notice if change == 'changed' else gone}", palette.warning)))
    if (
        node.kind == "file"
        and node.attachments
        and (text := sent_text(state.canvas.blobs, node.attachments[0]))
    ):
        blocks += [BLANK, *opening_blocks(text, node.version.highlights, palette, key)]
    return blocks


def opening_blocks(
    text: str, marks: tuple[str, ...], palette: Palette, key: Callable[[str], str]
) -> list[Block]:
    more = paragraph((f"… {key('read_material')} opens all of it in the reader.", palette.dim))
    return plain(text[:PREVIEW], palette.text, marks=marks) + [more] * (len(text) > PREVIEW)


def _facts(attachment: Attachment, palette: Palette) -> list[Block]:
    if (snapshot := attachment.snapshot) is None:
        return []
    size = count(snapshot.total, "page" if attachment.mime == "application/pdf" else "line") * bool(
        snapshot.total
    )
    facts = (snapshot.location or "from stdin", size, f"read on {snapshot.taken[:10]}")
    return [paragraph((" · ".join(filter(None, facts)), palette.dim))]


def citation_blocks(
    state: CanvasState, node: Node, palette: Palette, key: Callable[[str], str]
) -> list[Block]:
    anchor, blocks = node.anchor, []
    if node.running or not (anchor or "p." in node.answer.lower()):
        return []
    from ...core.answers import digests
    from ...core.materials import citations

    if anchor and anchor.digested:
        author = node.version.model or ("rule" if node.version.origin == "extract" else "you")
        blocks.append(
            paragraph((f"By {author}. {key('digest')} sends it in its document's place.", palette.muted))
        )
        if digests.is_outdated(state.canvas, node):
            blocks.append(paragraph(("! Its document has changed since this digest.", palette.warning)))
    elif anchor:
        where = f"p.{anchor.page} of its document" if anchor.page else "a document"
        blocks.append(paragraph((f"From {where}. The key {key('citation')} goes there.", palette.muted)))
    if unsent := citations.unsent_pages(state.canvas, node.id):
        blocks.append(paragraph((f"! {citations.unsent_warning(unsent)}", palette.warning)))
    return blocks
