"""This command writes an answer's code into the project."""

from pathlib import Path

from ...core.base.project_files import FileChange
from ...core.graph import edits
from ...services import code
from .. import output
from ..grammar import CANVAS, NODE, VERSION, Args, command, flag, value
from ..invocation import Invocation
from ..stdin import require_approval


@command(
    CANVAS,
    NODE,
    value("--code", "the answer's code block, counted from 1", type=int, required=True, metavar="N"),
    value("--to", "the file to save it in; by default a diff is applied", type=Path, metavar="FILE"),
    VERSION,
    flag("--yes", "write without asking"),
)
def run_apply(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    canvas = workspace.canvas
    id = canvas.resolve(args.node)
    if args.version is not None:
        canvas = canvas.apply(edits.show_version(canvas, id, args.version))  # this is not saved
    node = canvas.nodes[id]
    proposal = code.propose(canvas, node, code.block_of(node, args.code), args.to)
    files = [{"path": each.name, "change": _deed(each)} for each in proposal.writing.files]
    document = {"id": id, "project": proposal.writing.root, "files": files, "diff": proposal.diff}
    if not files:
        run.report(document | {"changed": False}, "The project already has that text, so nothing changed.")
        return
    if not run.json:
        output.write(proposal.diff)
    elif not args.yes:
        for line in proposal.diff.removesuffix("\n").split("\n"):
            output.tell(line)
    require_approval(f"This writes {proposal.names} in {proposal.writing.root}.", args.yes)
    code.write(workspace, proposal)
    run.report(document | {"changed": True}, f"Wrote {proposal.names}. `thoughtdag undo` takes that back.")


def _deed(file: FileChange) -> str:
    if file.before is None:
        return "created"
    return "deleted" if file.after is None else "modified"
