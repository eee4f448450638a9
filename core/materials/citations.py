"""This module finds the pages that an answer cites, and warns of those that the model was never sent."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..graph.canvas import Canvas
from ..graph.context import compile_request
from ..graph.model import Anchor, Attachment, Node, Version
from ..models.bodies import messages_in
from ..store.receipts import unpack
from .documents import document_of, holder_of
from .extract import PDF
from .pages import MARKER, THEIR_MARKER, format_range

_SPAN = r"\d{1,6}(?:\s*[-–]\s*(?:p\.\s*)?\d{1,6})?"
_PAGES = rf"(?P<pages>pp?\.\s*{_SPAN}(?:\s*[,;]\s*(?:pp?\.\s*)?{_SPAN}){{0,50}})"
_FILE = r"[^()\[\]\n]{1,100}?\.pdf"
_LONGEST_SPAN = 200
_LOOK_BACK = 600  # characters before a citation in which its document may be named
_HEADING = r"(?m)^\[(PDF|File): (.*)\]\n"
_FIRST_MARKER = r"(?m)\(p\.\d+\)$|\s*<!--\s*tdag-page:"


def citation_pattern(name: str = _FILE) -> re.Pattern[str]:
    return re.compile(
        rf"[(（\[](?:(?P<before>{name})[*_`,:\s]{{1,5}})?{_PAGES}"
        rf"(?:(?:,| of| in) [*_`]{{0,2}}(?P<after>{name})[*_`]{{0,2}})?[)）\]]",
        re.IGNORECASE,
    )


_SOURCE_MARK = r"\[\^?\d{1,3}(?: ?[-–,;] ?\d{1,3}){0,50}\]"
_SOURCE_SPAN = r"(\d+)(?: ?[-–] ?(\d+))?"


class Citation(NamedTuple):
    page: int
    sent: bool


def pages_in(text: str) -> list[int]:
    """Returns the cited pages, in the order in which they are first cited."""
    return list(dict.fromkeys(page for page, _ in _cited(text, ())))


def _cited(text: str, names: Collection[str]) -> Iterator[tuple[int, str | None]]:
    """Each page with the one of `names` that it is cited from: None if none is named, empty for another."""
    files = {name.lower(): name for name in names}
    stems = {name.removesuffix(".pdf"): files[name] for name in files if name.removesuffix(".pdf")}
    known = stems | files
    any_name = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    for found in citation_pattern(f"{any_name}|{_FILE}" if known else _FILE).finditer(text):
        before = text[max(0, found.start() - _LOOK_BACK) : found.start()].rpartition("\n\n")[2].lower()
        after = text[found.end() : found.end() + 200].lower()
        if inside := (found["before"] or found["after"] or "").lower():
            name: str | None = _last_named(inside, known) or ""
        elif following := re.match(rf" (?:of|in) [*_`]*({any_name})(?!\w)", after):
            name = known.get(following[1])
        else:
            # Without its ending a name may be any word, so it counts only right before the citation.
            beside = re.search(rf"(?<![\w-])({any_name})[*_`,\s]*$", before[-200:])
            name = known.get(beside[1]) if beside else _last_named(before, files)
        for span in re.findall(_SPAN, found["pages"], re.IGNORECASE):
            ends = [int(each) for each in re.findall(r"\d+", span)]
            pages = range(ends[0], ends[-1] + 1) if 0 <= ends[-1] - ends[0] <= _LONGEST_SPAN else ends
            yield from ((page, name) for page in pages)


def _last_named(text: str, names: dict[str, str]) -> str | None:
    found = [
        (each.end(), len(written), name)
        for written, name in names.items()
        for each in re.finditer(rf"(?<![^\W_])(?<!-){re.escape(written)}(?![^\W_])", text)
    ]
    return max(found)[2] if found else None


def citing_text(node: Node) -> str:
    return node.answer if node.kind == "turn" else node.question if node.anchor else ""


def _documents(canvas: Canvas, node: Node) -> Iterator[tuple[Node, Attachment]]:
    """The PDFs upstream by any wire, nearest first, and a whole one before pages that were cut from it."""
    queue, seen = [node], {node.id}
    for each in queue:
        if each.anchor and (holder := holder_of(canvas, each.anchor)):
            yield from ((holder, file) for file in holder.attachments if file.mime == PDF)
        yield from ((each, file) for file in each.attachments if file.mime == PDF)
        sources = [wire.source for wire in sorted(canvas.incoming[each.id], key=lambda wire: not wire.on)]
        queue += [canvas.nodes[id] for id in sources if id not in seen]
        seen.update(sources)


def _sent_pages(canvas: Canvas, node: Node) -> dict[str, set[int] | None]:
    """By the receipt where there is one, since the wires may have changed after the answer.

    The pages are listed by their PDF's name, and under the empty name if they were in none. A PDF has None
    if it went without page markers, as an imported one may: any page may be in it.
    """
    texts: list[str] = []
    if node.version.receipt:
        last = unpack(canvas.blobs, node.version.receipt)
        for receipt in (last, *(unpack(canvas.blobs, each) for each in last.earlier)):
            for message in messages_in(receipt.request):
                content = message.get("content") if message.get("role") == "user" else None
                parts = content if isinstance(content, list) else [{"text": content}]
                texts += [str(part.get("text")) for part in parts if isinstance(part, dict)]
    else:
        texts = [part.content for part in compile_request(canvas, node.id).parts if part.attachment]
    sent: dict[str, set[int] | None] = {}
    for text in texts:
        outside, *rest = re.split(_HEADING, text)
        for kind, heading, body in [("", "", outside), *zip(rest[::3], rest[1::3], rest[2::3], strict=True)]:
            name = heading if kind == "PDF" else ""
            pages = {int(number) for number in MARKER.findall(body) + THEIR_MARKER.findall(body)}
            if name and not re.match(_FIRST_MARKER, body):
                sent[name] = None
            elif pages and (known := sent.setdefault(name, set())) is not None:
                known.update(pages)
    return sent


def citations(canvas: Canvas, id: str) -> list[Citation]:
    """Empty where no PDF is in play: a page of some book that the model knows is not ours to check."""
    node = canvas.node(id)
    if "p." not in (text := citing_text(node)).lower():
        return []
    names = {file.name for _, file in _documents(canvas, node)}
    if node.kind != "turn" and not node.version.receipt:
        return [Citation(page, True) for page in pages_in(text)] if names else []
    if not re.search(_PAGES, text, re.IGNORECASE):
        return []
    sent = _sent_pages(canvas, node)
    if not (sent or names):
        return []
    found: dict[int, bool] = {}
    for page, name in _cited(text, (names | sent.keys()) - {""}):
        among = [sent.get(name, set()), sent.get("", set())] if name else list(sent.values())
        if None not in among:
            found[page] = found.get(page, True) and any(page in each for each in among if each)
    return [Citation(*each) for each in found.items()]


def unsent_pages(canvas: Canvas, id: str) -> list[int]:
    return sorted(page for page, sent in citations(canvas, id) if not sent)


def unsent_warning(pages: list[int]) -> str:
    return f"It cites p.{format_range(pages)}, which {'were' if pages[1:] else 'was'} not sent to the model."


def places_of(canvas: Canvas, id: str, page: int) -> list[Anchor]:
    """Finds the page in each document that the node may mean, the likeliest first."""
    found: dict[str, Anchor] = {}
    node = canvas.node(id)
    documents = list(_documents(canvas, node))
    cited = _cited(citing_text(node), {file.name for _, file in documents})
    meant = {name for number, name in cited if number == page}
    for holder, file in documents:
        if meant and all(meant) and file.name not in meant:
            continue
        origin = (file.snapshot and file.snapshot.location) or file.name
        if origin not in found and any(
            each.number == page for each in document_of(canvas, holder.id, file.id).pages
        ):
            found[origin] = Anchor(holder.id, file.id, page)
    return list(found.values())


def numbered(version: Version) -> list[str]:
    """Lists the web pages that an answer cites, each under the number that the answer gives it."""
    pages = list(enumerate(version.cited, 1))
    if version.steps:  # Tools number every page that they find, and the answer rests on only some.
        used = _numbers_in(version.answer)
        pages = [(number, page) for number, page in pages if number in used]
    return [" ".join(f"[{number}] {title} {url}".split()) for number, (url, title) in pages]


def _numbers_in(answer: str) -> set[int]:
    spans = (span for mark in re.findall(_SOURCE_MARK, answer) for span in re.findall(_SOURCE_SPAN, mark))
    return {number for first, last in spans for number in range(int(first), int(last or first) + 1)}
