"""These edits put what was read onto a canvas, take it off, or replace it with a newer reading."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import count, one_line, storable
from ..graph import edits, wiring
from ..graph.blobs import keep
from ..graph.canvas import Canvas, Change
from ..graph.model import Attachment, Node, Snapshot, Version, Wire, new_id, now
from ..graph.node_text import attachment_tokens
from .extract import AS_PAGE, PDF, Extract
from .pages import Page, format_range, join_pages, parse_range, split_pages

# Providers scale a large image down, and then charge about a token for this many pixels.
_PIXELS_PER_TOKEN = 750
_IMAGE_TOKENS = (85, 1600)


def _with_text(attachment: Attachment, text: str, blobs: dict[str, str]) -> Attachment:
    return replace(attachment, text=keep(blobs, text), tokens=attachment_tokens(attachment, text))


def attachment_of(extract: Extract, blobs: dict[str, str]) -> Attachment:
    outline = keep(blobs, msgspec.json.encode(extract.outline).decode()) if extract.outline else ""
    location = storable(extract.location)
    snapshot = Snapshot(location, extract.sha256, now(), extract.selection, extract.total, outline)
    # A PDF's markers say which pages it has. Nothing but its name says that of a text's lines.
    lines = (
        f" (lines {extract.selection})"
        if extract.selection not in ("", AS_PAGE) and extract.kind != "pdf"
        else ""
    )
    attachment = Attachment(new_id(), storable(extract.name) + lines, extract.mime, snapshot=snapshot)
    if extract.kind != "image":
        return _with_text(attachment, storable(extract.text), blobs)
    width, height = extract.pixels
    # The checksum tells two images apart wherever only their text is compared.
    captioned = _with_text(attachment, f"An image, {width}×{height}, {extract.sha256[:8]}.", blobs)
    price = min(max(width * height // _PIXELS_PER_TOKEN, _IMAGE_TOKENS[0]), _IMAGE_TOKENS[1])
    return replace(
        captioned, original=keep(blobs, extract.image), image=True, tokens=captioned.tokens + price
    )


def excerpt_of(whole: Attachment, pages: Iterable[Page], blobs: dict[str, str]) -> Attachment:
    """Some pages of a PDF, as an attachment of their own."""
    pages = list(pages)
    selection = format_range(page.number for page in pages)
    snapshot = whole.snapshot and replace(whole.snapshot, selection=selection)
    return _with_text(
        Attachment(new_id(), whole.name, PDF, snapshot=snapshot, lifted=whole.lifted),
        join_pages(pages),
        blobs,
    )


def _content(node: Node) -> object:
    files = [(each.name, each.text, each.snapshot and each.snapshot.location) for each in node.attachments]
    return node.kind, node.url, node.question, files


def add_material(canvas: Canvas, extract: Extract, to: str | None = None) -> Change:
    """If the canvas has this very material already, that one is used."""
    blobs: dict[str, str] = {}
    blank = Version("", origin="import")
    node = Node(edits.unused_id(canvas), (blank,), kind="file", order=canvas.next_order, created=now())
    if extract.kind == "web":
        text = replace(blank, question=storable(extract.text))
        node = replace(node, kind="link", versions=(text,), url=storable(extract.location), fetched=now())
    else:
        node = replace(node, attachments=(attachment_of(extract, blobs),))
    if same := _same_material(canvas, node):
        return Change("", same) if to is None else _wired(canvas, same, to)
    change = Change(f"bring in {edits.quoted(node)}", node.id).put(node)
    change.blobs = blobs
    if to is not None:
        change.put(Wire(edits.unused_id(canvas), node.id, edits.wireable(canvas, to).id, canvas.next_order))
    return change


def add_files(canvas: Canvas, extracts: Sequence[Extract], name: str) -> Change:
    """The files of a folder or a pattern are one node, in which each can be switched."""
    blobs: dict[str, str] = {}
    node = Node(
        edits.unused_id(canvas),
        (Version("", origin="import", takeaway=storable(name)),),
        kind="file",
        order=canvas.next_order,
        created=now(),
        attachments=tuple(attachment_of(each, blobs) for each in extracts),
    )
    if same := _same_material(canvas, node):
        return Change("", same)
    change = Change(f"bring in {count(len(extracts), 'file')}", node.id).put(node)
    change.blobs = blobs
    return change


def add_output(canvas: Canvas, extract: Extract, parents: Sequence[str]) -> Change:
    """What a command printed continues the conversation, and is sent at that place in it."""
    change = Change(f"bring in “{one_line(extract.name, 32)}”", edits.unused_id(canvas))
    node = Node(
        change.subject,
        (Version("", origin="import"),),
        kind="file",
        order=canvas.next_order,
        created=now(),
        attachments=(attachment_of(extract, change.blobs),),
        in_place=True,
    )
    for order, parent in enumerate([id for id in parents if id in canvas.nodes], canvas.next_order):
        change.put(Wire(edits.unused_id(canvas), parent, node.id, order))
    return change.put(node)


def _same_material(canvas: Canvas, node: Node) -> str:
    others = (each for each in canvas.nodes.values() if each.kind == node.kind)
    usable = (each for each in others if not each.archived and not each.in_place)
    return next((each.id for each in usable if _content(each) == _content(node)), "")


def _wired(canvas: Canvas, material: str, to: str) -> Change:
    change = wiring.connect(canvas, material, to)
    change.subject = material
    return change


def attach_to_turn(canvas: Canvas, extract: Extract, id: str) -> Change:
    """It is sent with that turn, and so with every turn after it."""
    node = edits.settled(edits.turn(canvas, id))
    change = Change(f"attach {extract.name} to {edits.quoted(node)}", id)
    attachment = attachment_of(extract, change.blobs)
    if any(each.text == attachment.text for each in node.attachments):
        return change
    return change.put(replace(node, attachments=(*node.attachments, attachment)))


def detach(canvas: Canvas, id: str, attachment: str) -> Change:
    node = edits.settled(edits.turn(canvas, id))
    kept = tuple(each for each in node.attachments if each.id != attachment)
    if kept == node.attachments:
        raise Problem(f"{edits.quoted(node)} has no attachment '{attachment}'. `thoughtdag show` lists them.")
    return Change(f"remove an attachment from {edits.quoted(node)}", id).put(replace(node, attachments=kept))


def origins_of(node: Node) -> dict[str, Snapshot]:
    """Returns the sources that can be read again, by attachment. A link's own text has the empty key."""
    found = {each.id: each.snapshot for each in node.attachments if each.snapshot and each.snapshot.location}
    return ({"": Snapshot(node.url, "", node.fetched)} if node.kind == "link" and node.url else {}) | found


def _refresh_link(node: Node, extract: Extract, change: Change) -> Change:
    """The text that it had stays as a version, with whatever the user made of it."""
    if extract.kind in ("image", "pdf"):
        kind = "an image" if extract.kind == "image" else "a PDF"
        raise Problem(f"{extract.location} is now {kind}. Bring it in as a new material.")
    if (text := storable(extract.text)) == node.question:
        return change
    highlights = tuple(each for each in node.version.highlights if each in text)
    versions = (*node.versions, replace(node.version, question=text, takeaway="", highlights=highlights))
    return change.put(replace(node, versions=versions, active=len(node.versions), fetched=now()))


def refresh(canvas: Canvas, id: str, attachment: str, extract: Extract) -> Change:
    """Take a newer reading in, also wherever pages of the old one were asked about."""
    node = canvas.node(id)
    change = Change(f"refresh {edits.quoted(node)}", id)
    if not attachment:
        return _refresh_link(node, extract, change)
    old = origins_of(node).get(attachment)
    if old is None:
        raise Problem(f"{edits.quoted(node)} no longer has that attachment. Look at it again.")
    if (extract.sha256, extract.selection) == (old.sha256, old.selection):
        return change
    new = attachment_of(extract, change.blobs)
    pages = {page.number: page for page in split_pages(extract.text)} if extract.kind == "pdf" else {}

    def newer(owner: Node, each: Attachment) -> Attachment:
        if owner is node and each.id == attachment:
            return replace(new, id=each.id)
        snapshot = each.snapshot
        if not snapshot or (snapshot.location, snapshot.sha256) != (old.location, old.sha256):
            return each
        if snapshot.sha256 == extract.sha256:  # only the choice of pages has changed
            return each
        if snapshot.selection == extract.selection:
            return replace(new, id=each.id)
        try:
            numbers = parse_range(snapshot.selection, extract.total) if snapshot.selection and pages else []
        except Problem:  # the document has lost those pages
            return each
        if not (numbers and pages.keys() >= set(numbers)):
            return each
        return replace(excerpt_of(new, map(pages.__getitem__, numbers), change.blobs), id=each.id)

    for owner in canvas.nodes.values():
        if (files := tuple(newer(owner, each) for each in owner.attachments)) != owner.attachments:
            change.put(replace(owner, attachments=files))
    return change
