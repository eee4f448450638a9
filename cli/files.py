"""Commands that bring canvases in from files and write them out."""

from pathlib import Path

from ..core.errors import Problem
from ..core.files import write_text
from ..importers.exports import OF_ONE_NODE, SUFFIXES, Export, Format, Masking
from ..importers.exports.highlights import highlights_of
from ..importers.thoughtdag_file import read_canvas
from . import output
from .canvases import report_canvases
from .grammar import CANVAS, Args, UsageError, command, flag, one_of, value
from .invocation import Invocation
from .requests import MASK, tell_of_secrets


@command(
    value("files", "canvas files, or exports of ChatGPT or Claude.ai", nargs="+", type=Path, metavar="FILE"),
    value("--name", "the canvas's name, in place of the file's own; one that is taken gets a number"),
    flag("--list", "list a chat export's conversations, and import nothing"),
    value("--conversation", "import only this one; may be repeated", action="append", metavar="ID_OR_TITLE"),
)
def run_import(run: Invocation, args: Args) -> None:
    from ..importers.chat_exports.sources import is_chat_export
    from . import chat_exports

    for path in args.files:
        if path.suffix.lower() == ".zip" and _is_backup(path):
            raise Problem(f"{path} is a backup of everything. `thoughtdag restore` brings it back.")
    exports = [path for path in args.files if is_chat_export(path)]
    canvases = [read_canvas(path) for path in args.files if path not in exports]
    if (args.list and canvases) or (args.conversation and not exports):
        raise UsageError("--list and --conversation are for chat exports, not canvas files")
    chosen = chat_exports.chosen(exports, args.conversation)
    if args.list:
        chat_exports.report_list(run, chosen)
        return
    entries = run.store.add([each._replace(name=args.name or each.name) for each in canvases])
    if chosen:
        entries += chat_exports.store(run, chosen, args.name or "", restore=bool(args.conversation))
    report_canvases(run, entries)


def _is_backup(path: Path) -> bool:
    from ..core.store.backups import is_backup

    return is_backup(path)


@command(
    CANVAS,
    value(
        "--format",
        "thoughtdag by default, or markdown with --node; context and request are of one node",
        choices=SUFFIXES,
    ),
    value("--node", "export only this node; may be repeated", action="append", default=[], metavar="NODE"),
    one_of(MASK, flag("--no-mask", "leave keys, tokens and passwords in")),
    flag("--with-memory", "also your profile and recalled text, as the turns were sent them"),
    flag("--with-paths", "also the absolute paths of files and folders"),
    value("-o --output", "a file to write, in place of stdout", type=str, default="-", metavar="FILE"),
)
def run_export(run: Invocation, args: Args) -> None:
    format: Format = args.format or ("markdown" if args.node else "thoughtdag")
    if format in OF_ONE_NODE and len(args.node) != 1:
        raise UsageError(f"--format {format} needs exactly one --node")
    if format == "thoughtdag" and args.node:
        raise UsageError("a canvas file holds the whole canvas; choose another --format for --node")
    workspace = run.workspace(args.canvas)
    nodes = [workspace.canvas.resolve(each) for each in args.node]
    connections = run.connections if format == "request" else None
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
    elif run.json and format not in ("thoughtdag", "request"):  # each is one JSON document as it stands
        output.write_json(document | {"text": text})
    else:
        output.write_exact(text)
    tell_of_secrets(secrets, not args.no_mask)
    if export.lacks_memory:
        output.tell("Your profile and recalled text are left out. --with-memory keeps them.")
