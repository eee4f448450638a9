"""These commands create, list, rename and delete canvases."""

from collections.abc import Sequence

from ...core.base.errors import Problem
from ...core.base.text import count
from ...core.store.records import CanvasEntry
from .. import output
from ..grammar import CANVAS, Args, command, flag, one_of, value
from ..invocation import Invocation
from ..stdin import require_approval


def report_canvases(run: Invocation, entries: Sequence[CanvasEntry]) -> None:
    sized = [(entry, *run.services.store.size(entry.id)) for entry in entries]
    canvases = [{**entry._asdict(), "nodes": nodes, "wires": wires} for entry, nodes, wires in sized]
    rows: list[tuple[str, ...]] = [
        (entry.id, count(nodes, "node"), count(wires, "wire"), entry.name) for entry, nodes, wires in sized
    ]
    run.report({"canvases": canvases}, *output.table(rows))


@command(value("name", "a name that no other canvas has"))
def run_new(run: Invocation, args: Args) -> None:
    report_canvases(run, [run.services.store.create(args.name)])


@command(flag("--deleted", "list those that are deleted and can be restored"))
def run_list(run: Invocation, args: Args) -> None:
    entries = run.services.store.canvases(args.deleted)
    report_canvases(run, entries)
    if not (entries or args.deleted or run.json):
        output.tell("There is no canvas yet. Try `thoughtdag demo` or `thoughtdag new NAME`.")


@command(CANVAS, value("name", "its new name"))
def run_rename(run: Invocation, args: Args) -> None:
    id = run.services.store.find(args.canvas).id
    run.services.store.rename(id, args.name)
    report_canvases(run, [run.services.store.find(id)])


@command(
    CANVAS,
    one_of(
        flag("--restore", "bring a deleted canvas back"),
        flag("--forever", "erase it with its history and receipts, whether or not it was deleted"),
    ),
    flag("--yes", "erase without asking"),
)
def run_delete(run: Invocation, args: Args) -> None:
    store = run.services.store
    if args.restore:
        entry = store.restore(store.find(args.canvas, deleted=True))
        state, line = "restored", f"Restored '{entry.name}'."
    elif args.forever:
        entry = _to_erase(run, args.canvas)
        require_approval(f"Erasing '{entry.name}' cannot be undone.", args.yes)
        from ...services.files import erase_canvas

        erase_canvas(run.services, entry.id)
        state, line = "erased", f"Erased '{entry.name}'."
    else:
        entry = store.find(args.canvas)
        store.delete(entry.id)
        state = "deleted"
        line = f"Deleted '{entry.name}'. `thoughtdag delete {entry.id} --restore` brings it back."
    run.report({"id": entry.id, "name": entry.name, "state": state}, line)


def _to_erase(run: Invocation, name: str) -> CanvasEntry:
    """It refuses to guess, since a deleted canvas may share its name and erasing cannot be undone."""
    entries = run.services.store.canvases() + run.services.store.canvases(deleted=True)
    try:
        found = run.services.store.find(name, deleted=True)
    except Problem:
        found = run.services.store.find(name)
    namesakes = [entry.id for entry in entries if entry.name.casefold() == found.name.casefold()]
    if len(namesakes) > 1 and name not in namesakes:
        raise Problem(
            f"{len(namesakes)} canvases are named '{found.name}', deleted ones included. "
            f"Give the id of one: {', '.join(namesakes)}."
        )
    return found
