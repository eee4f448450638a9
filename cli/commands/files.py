"""These commands import canvases and chats from files and links, and export and share canvases."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE, write_text
from ...core.base.text import count
from ...core.store.records import CanvasEntry, NewCanvas
from ...importers.chats.importer import summary
from ...importers.chats.reader import Listed, choose, survey
from ...importers.chats.sources import Progress
from ...importers.exports import OF_ALL_NODES, OF_ONE_NODE, SHARED, SUFFIXES, Export, Format, Masking
from ...importers.exports.markdown import highlights_of
from ...importers.exports.share_link import LENGTH_LIMIT
from ...services import files
from .. import output
from ..grammar import CANVAS, Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from ..output import bar
from ..stdin import STDIN, bytes_of_stdin
from .canvases import report_canvases
from .requests import MASK, tell_of_secrets

_OUTPUT = (
    one_of(MASK, flag("--no-mask", "leave keys, tokens and passwords in")),
    flag("--with-memory", "also your profile and recalled text, as the turns were sent them"),
    flag("--with-paths", "also the absolute paths of files and folders"),
    value("-o --output", "a file to write, in place of stdout", type=str, default="-", metavar="FILE"),
)


@command(
    value(
        "files",
        "canvas files, share links, or exports of ChatGPT or Claude.ai; - reads a link from stdin",
        nargs="+",
        type=str,
        metavar="FILE",
    ),
    value("--name", "the canvas's name, in place of the file's own; one that is taken gets a number"),
    flag("--list", "list a chat export's conversations, and import nothing"),
    value("--conversation", "import only this one; may be repeated", action="append", metavar="ID_OR_TITLE"),
)
def run_import(run: Invocation, args: Args) -> None:
    paths = [Path(each) for each in args.files if not files.is_link(each) and each != STDIN]
    exports = [path for path in paths if files.is_chat_export(path)]
    canvases = [_canvas(each) for each in args.files if Path(each) not in exports]
    if (args.list and canvases) or (args.conversation and not exports):
        raise UsageError("--list and --conversation are for chat exports, not canvas files")
    chosen = _conversations(exports, args.conversation)
    if args.list:
        _report_list(run, chosen)
        return
    entries = run.services.store.add([each._replace(name=args.name or each.name) for each in canvases])
    if chosen:
        entries += _import_chats(run, chosen, args.name or "", restore=bool(args.conversation))
    report_canvases(run, entries)


@command(
    CANVAS,
    value(
        "--format",
        "thoughtdag by default, or markdown with --node; transcript, context and request are of one node",
        choices=SUFFIXES,
    ),
    value("--node", "export only this node; may be repeated", action="append", default=[], metavar="NODE"),
    *_OUTPUT,
)
def run_export(run: Invocation, args: Args) -> None:
    format: Format = args.format or ("markdown" if args.node else "thoughtdag")
    if format in OF_ONE_NODE and len(args.node) != 1:
        raise UsageError(f"--format {format} needs exactly one --node")
    if format in OF_ALL_NODES and args.node:
        what = "a link" if format == "link" else "a canvas file"
        raise UsageError(f"{what} holds the whole canvas; choose another --format for --node")
    _export(run, args, format, args.node)


@command(CANVAS, *_OUTPUT)
def run_share(run: Invocation, args: Args) -> None:
    _export(run, args, "link", [])


def _export(run: Invocation, args: Args, format: Format, chosen: Sequence[str]) -> None:
    workspace = run.workspace(args.canvas)
    nodes = [workspace.canvas.resolve(each) for each in chosen]
    connections = run.services.connections if format == "request" else None
    export = Export(workspace, format, nodes, connections, memory=args.with_memory, paths=args.with_paths)
    masking: Masking = "all" if args.mask else "none" if args.no_mask else "unlifted"
    text, secrets = export.text(masking), export.count_secrets("all" if args.no_mask else masking)
    document: dict[str, object] = {"format": format, "secrets": secrets, "masked": not args.no_mask}
    if format == "highlights":
        found = highlights_of(export.content(masking).canvas, nodes)
        document["highlights"] = [each._asdict() for each in found]
    if args.output != "-":
        write_text(Path(args.output), text)
        run.report(document | {"file": args.output})
    elif run.json and format == "link":
        output.write_json(document | {"link": text.strip()})
    elif run.json and format not in ("thoughtdag", "request"):  # each is one JSON document as it stands
        output.write_json(document | {"text": text})
    else:
        output.write_exact(text)
    if format in SHARED:
        output.tell(export.summary(masking))
    tell_of_secrets(secrets, not args.no_mask)
    if export.lacks_memory:
        output.tell("Your profile and recalled text are left out. --with-memory keeps them.")


def _canvas(argument: str) -> NewCanvas:
    if argument != STDIN:
        return files.read_link(argument) if files.is_link(argument) else files.read_canvas(Path(argument))
    text = bytes_of_stdin(LENGTH_LIMIT).decode(errors="replace")
    if not files.is_link(text):
        raise Problem("stdin holds no share link. Give a canvas file or a chat export by its name.")
    return files.read_link(text)


def _conversations(paths: Sequence[Path], choices: Sequence[str] | None) -> list[Listed]:
    listed: list[Listed] = []
    skipped: list[str] = []
    for path in dict.fromkeys(paths):
        with _progress("Reading") as progress:
            found = survey(path, progress)
        listed += found.conversations
        skipped += found.skipped
    for line in skipped:
        output.tell(line)
    return choose(listed, choices) if choices else listed


def _report_list(run: Invocation, listed: Sequence[Listed]) -> None:
    known = files.chat_homes(run.services, listed)
    documents, rows = [], []
    for each in listed:
        home = known.get(each.key)
        fields = {name: getattr(each, name) for name in ("id", "title", "service", "updated", "turns")}
        documents.append(fields | {"canvas": home.canvas.id if home and not home.deleted else None})
        state = "new" if home is None else "deleted" if home.deleted else "imported"
        rows.append((each.id, each.updated[:10], count(each.turns, "turn"), state, each.title))
    run.report({"conversations": documents}, *output.table(rows))


def _import_chats(run: Invocation, listed: Sequence[Listed], name: str, restore: bool) -> list[CanvasEntry]:
    with _progress("Importing") as progress:
        outcomes = list(files.import_chats(run.services, listed, progress, restore, name))
    left = any(each.state == "deleted" for each in outcomes)
    output.tell(summary(outcomes) + (" --conversation restores one that was deleted." if left else ""))
    return list({each.canvas.id: each.canvas for each in outcomes if each.state != "deleted"}.values())


@contextmanager
def _progress(doing: str) -> Iterator[Progress]:
    """It shows a bar on a terminal, and elsewhere a line for each tenth. A small file needs neither."""
    terminal, width, tenths = output.is_terminal(sys.stderr), 0, 0

    def show(done: int, total: int) -> None:
        nonlocal width, tenths
        if total < 20 * MEGABYTE:
            return
        if terminal:
            line = f"{doing} {bar(done, total)}"
            width = len(line)
            output.tell(line, end="\r")
        elif 10 * done // total > tenths:
            tenths = 10 * done // total
            output.tell(f"{doing}: {done // MEGABYTE:,} of {total // MEGABYTE:,} MB")

    try:
        yield show
    finally:
        if width:
            output.tell(" " * width, end="\r")
