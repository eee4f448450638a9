"""These commands put files and web pages on a canvas, and list, refresh, read, clip and digest them."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE, read_text
from ...core.base.text import count
from ...core.graph import edits
from ...core.graph.model import Node, Snapshot, new_id
from ...core.materials import passages, snapshots
from ...core.materials.documents import document_of, headings_in
from ...core.materials.extract import AS_PAGE, Extract, PasswordNeeded, kept_exact
from ...core.materials.pages import Page, is_past_the_end, join_pages
from ...core.store.workspace import Workspace
from ...core.text.masking import mask
from ...services.materials import change_of
from .. import output
from ..grammar import CANVAS, NODE, Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from ..stdin import STDIN, bytes_of_stdin, text_of

_RANGE = one_of(
    value("--pages", "a PDF's pages, such as 2-5,9", dest="selection", metavar="RANGE"),
    value("--lines", "a text's lines, such as 10-40", dest="selection", metavar="RANGE"),
)
_PASSWORD = value("--password-file", "holds a PDF's password; - reads stdin", type=str, metavar="FILE")
_ATTACHMENT = value("--attachment", "one of the node's attachments", default="", metavar="ID")


def _read(read: Callable[..., Extract], password_file: str | None) -> Extract:
    """At a terminal it shows progress, and asks for a password if one is needed."""
    shown, done, total = output.is_terminal(sys.stderr), 0, 0

    def progress(head: Extract | None, page: Page | None) -> None:
        nonlocal done, total
        done, total = page.number if page else done, head.total if head else total
        if shown and page:
            output.tell(f"Reading page {done:,} of {total:,}", end="\r")

    password = ""
    if password_file is not None:
        text = text_of(STDIN) if password_file == STDIN else read_text(Path(password_file), MEGABYTE)
        password = text.strip("\n").partition("\n")[0]
    while True:
        try:
            extract = read(password=password, progress=progress)
            break
        except PasswordNeeded as locked:
            if password_file is not None or not (shown and output.is_terminal(sys.stdin)):
                raise Problem(f"{locked} --password-file FILE gives it.") from None
            import getpass

            output.tell(str(locked))
            try:
                password = getpass.getpass()
            except EOFError:
                password = ""
            if not password:
                raise Problem("No password was given, so nothing was done.") from None
        finally:
            if shown and done:
                output.tell(" " * 40, end="\r")
    for warning in extract.warnings:
        output.tell(f"warning: {warning}")
    return extract


@command(
    CANVAS,
    value("source", "a file, or an http or https address; - reads stdin", type=str, metavar="FILE_OR_URL"),
    one_of(
        value("--to", "a node to wire the material into", metavar="NODE"),
        value("--on", "a turn to attach it to, in place of a node of its own", metavar="NODE"),
    ),
    _RANGE,
    flag("--as-page", "take the main text of a saved web page, in place of its HTML"),
    value("--name", "what stdin is called", default="stdin"),
    _PASSWORD,
)
def run_attach(run: Invocation, args: Args) -> None:
    from ...importers.materials.limits import FILE_BYTES
    from ...importers.materials.reader import read_bytes, read_material

    if args.source == args.password_file == STDIN:
        raise UsageError("only one of the document and its password can come from stdin")
    workspace = run.workspace(args.canvas)
    to, on = (None if each is None else workspace.canvas.resolve(each) for each in (args.to, args.on))
    if args.as_page and args.selection:
        raise UsageError("--as-page takes the whole page, and no range")
    selection = AS_PAGE if args.as_page else args.selection or ""
    read = (
        partial(read_bytes, bytes_of_stdin(FILE_BYTES), args.name, selection)
        if args.source == STDIN
        else partial(read_material, args.source, selection)
    )
    extract = _read(read, args.password_file)
    if on is None:
        id = workspace.commit(partial(snapshots.add_material, extract=extract, to=to)).subject
    else:
        id = workspace.commit(partial(snapshots.attach_to_turn, extract=extract, id=on)).subject
    run.report({"id": id, "tokens": workspace.canvas.nodes[id].tokens}, id)
    if mask(extract.text) != extract.text and extract.kind != "web":
        output.tell(
            f"Its secrets are masked in all that is sent. `thoughtdag mask --lift` lifts that for {id}."
        )


def _to_refresh(workspace: Workspace, args: Args) -> list[tuple[Node, str, Snapshot]]:
    canvas = workspace.canvas
    if args.node is None:
        if args.selection is not None or args.attachment:
            raise UsageError("a new range, or an attachment, needs the NODE that it is for")
        nodes = sorted(canvas.nodes.values(), key=lambda node: node.order)
        origins = [(node, *origin) for node in nodes for origin in snapshots.origins_of(node).items()]
        return [each for each in origins if change_of(each[2]) == "changed"]
    node = canvas.nodes[canvas.resolve(args.node)]
    origins = [
        (node, *each) for each in snapshots.origins_of(node).items() if args.attachment in ("", each[0])
    ]
    if not origins:
        raise Problem(
            f"{edits.quoted(node)} has no such file or page to read again. `thoughtdag materials` lists them."
        )
    if origins[1:] and args.selection is not None:
        raise Problem(f"{edits.quoted(node)} has several files. --attachment says which the range is for.")
    return origins


class _Listed(NamedTuple):
    id: str
    attachment: str
    name: str
    tokens: int
    location: str
    taken: str
    state: str


@command(CANVAS)
def run_materials(run: Invocation, args: Args) -> None:
    listed = []
    for node in sorted(run.workspace(args.canvas).canvas.nodes.values(), key=lambda node: node.order):
        own = [("", node.title, node.question_tokens)] if node.kind == "link" else []
        origins = snapshots.origins_of(node)
        for file in own + [(each.id, each.label, each.tokens) for each in node.attachments if not each.kind]:
            origin = origins.get(file[0], Snapshot("", "", ""))
            listed.append(_Listed(node.id, *file, origin.location, origin.taken, change_of(origin)))
    rows = [(each.id, f"≈{each.tokens:,}", each.taken[:10], each.state, each.name) for each in listed]
    run.report({"materials": [each._asdict() for each in listed]}, *output.table(rows))
    if not (listed or run.json):
        output.tell("This canvas has no files or links. `thoughtdag attach` brings one in.")


@command(
    CANVAS,
    value(
        "node", "a material, or a turn with attachments; by default every file that has changed", nargs="?"
    ),
    _ATTACHMENT,
    _RANGE,
    _PASSWORD,
)
def run_refresh(run: Invocation, args: Args) -> None:
    from ...importers.materials.reader import read_material

    workspace = run.workspace(args.canvas)
    refreshed: dict[str, str] = {}
    failed: list[str] = []
    batch = new_id()
    for node, attachment, origin in _to_refresh(workspace, args):
        # Pages that were cut from a document have just been refreshed with it.
        if snapshots.origins_of(workspace.canvas.node(node.id)).get(attachment) != origin:
            continue
        selection = (
            kept_exact(origin.location, origin.selection) if args.selection is None else args.selection
        )
        try:
            extract = _read(partial(read_material, origin.location, selection), args.password_file)
        except Problem as problem:
            hint = " --pages or --lines chooses others." if is_past_the_end(problem) else ""
            if args.node is not None:
                raise Problem(f"{problem}{hint}") from None
            output.tell(f"warning: {node.id} keeps its snapshot. {problem}{hint}")
            failed.append(node.id)
            continue
        edit = partial(snapshots.refresh, id=node.id, attachment=attachment, extract=extract)
        if workspace.commit(edit, batch).label:
            refreshed[node.id] = origin.location
    if failed and not refreshed:
        raise Problem(f"Nothing was refreshed: {count(len(failed), 'changed file')} could not be read.")
    stale = len(workspace.canvas.stale)
    done = f"Refreshed {count(len(refreshed), 'material')}. The canvas has {count(stale, 'stale turn')}."
    lines = [*output.table(list(refreshed.items())), done] if refreshed else ["Nothing changed."]
    run.report({"refreshed": list(refreshed), "failed": failed, "stale": stale}, *lines)


@command(
    CANVAS,
    NODE,
    _ATTACHMENT,
    value("--pages", "only these, such as 2-5,9", default="", metavar="RANGE"),
    one_of(
        flag("--outline", "its headings"),
        value("--find", "the lines that hold a text, in any case", metavar="TEXT"),
    ),
)
def run_read(run: Invocation, args: Args) -> None:
    from ...core.graph.compare import fold

    canvas = run.workspace(args.canvas).canvas
    document = document_of(canvas, canvas.resolve(args.node), args.attachment)
    numbers = set(passages.chosen_pages(document, args.pages)) if args.pages else None
    pages = [page for page in document.pages if numbers is None or page.number in numbers]

    def cited(text: str, page: int) -> str:
        return f"{text} (p.{page})" if page else text

    if args.outline:
        headings = [(each.level, each.title, each.page) for each in document.outline]
        if document.markdown:
            headings = [(level, title, 0) for level, title, _ in headings_in(pages[0].text)]
        run.report(
            {
                "outline": [
                    {"level": level, "title": title, "page": page or None} for level, title, page in headings
                ]
            },
            *(cited("  " * (min(level, 9) - 1) + title, page) for level, title, page in headings),
        )
    elif args.find is not None:
        phrase = fold(edits.require_text(args.find, "text to look for"))
        hits = [
            (line, page.number) for page in pages for line in page.text.split("\n") if phrase in fold(line)
        ]
        run.report(
            {"hits": [{"text": line, "page": page or None} for line, page in hits]},
            *(cited(*hit) for hit in hits),
        )
    else:
        run.report(
            {"name": document.name, "pages": [{"page": page or None, "text": text} for page, text in pages]},
            join_pages(pages) if document.paged else pages[0].text,
        )


@command(CANVAS, NODE, value("text", "the passage, exactly as it stands; - reads stdin"), _ATTACHMENT)
def run_clip(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    document = document_of(workspace.canvas, workspace.canvas.resolve(args.node), args.attachment)
    id = workspace.commit(partial(passages.clip, document=document, passage=text_of(args.text))).subject
    run.report({"id": id}, id)


@command(
    CANVAS,
    NODE,
    one_of(
        flag("--extract", "pick opening sentences by rule, as it does when no model is connected"),
        flag("--use", "NODE is a digest: send it wherever its document is sent"),
        value("--model", "a model of the default endpoint, or ENDPOINT/MODEL", default="", metavar="M"),
    ),
    flag("--yes", "do not ask before spending the tokens"),
)
def run_digest(run: Invocation, args: Args) -> None:
    import asyncio

    from ...core.answers import digests
    from ...services.materials import digester
    from ..jobs import approve, perform

    workspace = run.workspace(args.canvas)
    id = workspace.canvas.resolve(args.node)
    if args.use:
        run.report_edit(workspace.commit(partial(digests.stand_in, id=id)))
        return
    document = digests.digestible(workspace.canvas, id)
    if args.extract or not (args.model or run.services.connections.configured):
        edit = partial(digests.add_digest, document=document, version=digests.extract(document))
        id = workspace.commit(edit).subject
    else:
        job = asyncio.run(digester(run.services, workspace, document, args.model))
        approve(run, job, args.yes)
        id = perform(job)
    node = workspace.canvas.nodes[id]
    if node.version.notice:
        output.tell(f"warning: {node.version.notice}")
    run.report({"id": id, "text": node.question, "tokens": node.tokens}, id)
