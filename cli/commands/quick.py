"""This command asks one question from the shell, with no canvas to set up."""

import sys
from functools import partial

from ...core.graph import edits
from ...core.graph.canvas import Canvas
from ...core.graph.model import Node
from ...core.materials import snapshots
from ...core.materials.drafts import Draft
from ...core.materials.extract import Extract
from ...services import repository
from .. import output, tools
from ..asking import RECALL, ask, with_changed_files
from ..grammar import MODEL, Args, command, value
from ..invocation import Invocation
from ..stdin import STDIN, STDIN_LIMIT, bytes_of_stdin, text_of


@command(
    value("question", "the question; without it, stdin is the question", nargs="?"),
    lambda parser: parser.add_argument(
        "-c", "--continue", action="store_true", dest="continues", help="continue from the last answer"
    ),
    value(
        "-f --file",
        "a file, FILE:10-40, a folder or a pattern to wire in; may be repeated",
        type=str,
        action="append",
        default=[],
        dest="files",
        metavar="FILE",
    ),
    value("--canvas", "a canvas to ask on, in place of this project's quick one"),
    MODEL,
    *tools.TOOLS,
    *RECALL,
)
def run_q(run: Invocation, args: Args) -> None:
    typed = args.question not in (None, STDIN)
    question = edits.require_text(args.question if typed else text_of(STDIN), "question")
    # Everything is read before anything is saved, so that a wrong name leaves nothing behind.
    piped = _piped() if typed else None
    additions = [_read(each) for each in args.files]
    workspace = run.services.workspace(args.canvas or repository.quick_canvas(run.services))
    last = _last_answer(workspace.canvas) if args.continues else None
    if args.continues and last is None:
        output.tell("There is no earlier answer here, so this starts a conversation.")
    parents = [last.id] if last else []
    files = [workspace.commit(each).subject for each in additions]
    if piped:
        parents = [workspace.commit(partial(snapshots.add_output, extract=piped, parents=parents)).subject]
    pasted = not typed or "\n" in question.strip()
    draft = Draft(question, tuple(dict.fromkeys(parents + files)), model=args.model, pasted=pasted)
    ask(run, workspace, with_changed_files(workspace, draft), args)


def _piped() -> Extract | None:
    data = b"" if output.is_terminal(sys.stdin) else bytes_of_stdin(STDIN_LIMIT)
    if not data.strip():
        return None
    from ...importers.materials.reader import read_bytes

    extract = read_bytes(data, "stdin")
    _warn(extract.warnings)
    return extract


def _read(typed: str) -> edits.Edit:
    from ...importers.materials.folders import labelled, names_several
    from ...importers.materials.locations import with_range
    from ...importers.materials.reader import read_material

    if names_several(typed):
        edit, warnings = repository.read_several(typed)
        _warn(warnings)
        return edit
    extract = labelled(read_material(*with_range(typed)))
    _warn(extract.warnings)
    return partial(snapshots.add_material, extract=extract)


def _warn(warnings: tuple[str, ...]) -> None:
    for warning in warnings:
        output.tell(f"warning: {warning}")


def _last_answer(canvas: Canvas) -> Node | None:
    answered = (
        node for node in canvas.nodes.values() if node.answer and not (node.archived or node.reviewer)
    )
    return max(answered, key=lambda node: node.order, default=None)
