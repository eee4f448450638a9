"""These commands build the history index, report on it, and decide what it holds."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from ...core.base.errors import Problem
from ...core.base.text import count, storable
from ...core.history import upkeep
from ...importers.agents.agent import expanded, sources
from ...importers.agents.log_file import read_log
from ...importers.agents.transcript import Transcript
from ...services import history
from ...services import sources as use_cases
from ...services.sources import FolderList, absolute, existing, list_folder, state_of
from .. import output
from ..grammar import Args, command, flag, one_of, value
from ..invocation import Invocation
from ..stdin import require_approval

_LISTED_ERRORS = 20


@command(
    flag("--full", "read every log again from its start; turns whose logs are gone are kept"),
    value("--canvas", "also index the ThoughtDAG canvases in this folder, from now on", metavar="DIR"),
)
def run_index(run: Invocation, args: Args) -> None:
    if args.canvas is not None:
        list_folder(run.services, "canvases", existing(args.canvas), True)
    _report_status(run, args.full)


@command()
def run_status(run: Invocation, args: Args) -> None:
    _report_status(run, full=False)


def _report_status(run: Invocation, full: bool) -> None:
    if full:
        history.refresh(run.services, full=True)
    found = use_cases.status(run.services)
    document = found._asdict() | {
        "runners": {runner: tally._asdict() for runner, tally in found.runners.items()},
        "gone": found.gone._asdict(),
    }
    rows = [
        (f"  {name}", count(tally.sessions, "session"), count(tally.turns, "turn"))
        for name, tally in found.runners.items()
    ]
    errors = [f"{path}: {error}" for path, error in found.errors.items()]
    if (more := len(errors) - _LISTED_ERRORS) > 0:
        errors = [*errors[:_LISTED_ERRORS], f"and {more:,} more"]
    notes = []
    if found.gone.sessions:
        notes.append(f"{_unique(found)} outlived their logs, and are only here.")
    if not found.sessions:
        notes.append("No logs were found. `thoughtdag sources` says where they are looked for.")
    run.report(
        document,
        f"{count(found.sessions, 'session')}, {count(found.turns, 'turn')}, "
        f"{count(found.changes, 'observed change')}.",
        *output.table(rows),
        f"Besides: {count(found.subthreads, 'sub-thread')} and {count(found.memory_files, 'memory file')}. "
        f"The index takes {found.bytes / 1e6:,.1f} MB.",
        *notes,
        *output.section(
            "Skipped", "\n".join(f"{number:>7,}  {reason}" for reason, number in found.skipped.items())
        ),
        *output.section("Not read", "\n".join(errors)),
    )


def _unique(found: upkeep.Status) -> str:
    return f"{count(found.gone.turns, 'turn')} of {count(found.gone.sessions, 'session')}"


@command(
    one_of(
        value("--add", "also look for logs in this folder", metavar="DIR"),
        value("--remove", "stop looking in a folder that was added", metavar="DIR"),
        value("--disable", "leave a folder's logs out of the index", metavar="DIR"),
        value("--enable", "undo --disable", metavar="DIR"),
        value("--exclude", "keep a project's sessions out, and remove those that are in", metavar="PROJECT"),
        value("--include", "undo --exclude", metavar="PROJECT"),
    ),
    flag("--yes", "with --exclude, also remove turns whose logs are gone"),
)
def run_sources(run: Invocation, args: Args) -> None:
    if args.add is not None:
        list_folder(run.services, "folders", existing(args.add), True)
    elif args.exclude is not None:
        if warning := use_cases.warning_of_excluding(run.services, project := absolute(args.exclude)):
            require_approval(warning, args.yes)
        list_folder(run.services, "exclude", project, True)
    elif args.disable is not None:
        list_folder(run.services, "disabled", existing(args.disable), True)
    removals: list[tuple[str | None, list[FolderList]]] = [
        (args.remove, ["folders", "canvases"]),
        (args.enable, ["disabled"]),
        (args.include, ["exclude"]),
    ]
    for folder, keys in removals:
        if folder is not None and not sum(
            list_folder(run.services, key, absolute(folder), False) for key in keys
        ):
            raise Problem(f"{folder} is not in that list. `thoughtdag sources` shows what is.")
    if args.exclude is not None or args.disable is not None:
        history.refresh(run.services)

    settings = run.services.settings.history
    found: list[dict[str, Any]] = [
        each._asdict()
        | {"exists": (state := state_of(each.folder)) != "absent"}
        | ({"unreadable": True} if state == "unreadable" else {})
        for each in sources(settings, os.environ)
    ]
    rows = [
        (
            each["runner"] or "added",
            state_of(each["folder"]) if each["enabled"] else "disabled",
            each["folder"],
        )
        for each in found
    ]
    lists = {"canvases": "Canvas folders", "disabled": "Disabled", "exclude": "Excluded projects"}
    folders = {key: list(map(expanded, getattr(settings, key))) for key in lists}
    sections = [
        line for key, heading in lists.items() for line in output.section(heading, "\n".join(folders[key]))
    ]
    run.report({"sources": found, **folders}, *output.table(rows), *sections)


@command(
    value("session", "a session's id, or the start of it"),
    flag("--yes", "do not ask, even if its log is gone"),
)
def run_forget(run: Invocation, args: Args) -> None:
    session = history.session(run.services, args.session)
    id = session.id
    if lost := use_cases.lost_by_forgetting(run.services, session):
        require_approval(
            f"This erases the only copy of {count(lost, 'turn')} of {id}: its log is gone.", args.yes
        )
    elif output.is_terminal(sys.stdin):  # naming the session is approval enough for a script
        require_approval(f"This removes {id} from the index for good.", args.yes)
    forks = use_cases.forget(run.services, session)
    lines = [
        f"Forgot {id}." if lost else f"Forgot {id}. Its log is untouched, and will not be indexed again."
    ]
    lines += [
        f"The fork {fork} repeats some of its turns; forget that too to be rid of them." for fork in forks
    ]
    run.report({"forgotten": id, "forks": forks}, *lines)


@command(flag("--cache", "only what can be worked out again"), flag("--yes", "also what cannot be rebuilt"))
def run_purge(run: Invocation, args: Args) -> None:
    lost = 0
    if not args.cache:
        found = use_cases.status(run.services)
        lost, warning = found.gone.turns, f"{_unique(found)} cannot be rebuilt, because their logs are gone."
        if not found.gone.sessions:
            output.tell("All of the index can be rebuilt from the logs.")
        elif args.yes:
            output.tell(warning)
        else:
            require_approval(warning, False)
    use_cases.purge(run.services, args.cache)
    what = "the index's caches" if args.cache else "the index"
    document = {"purged": "cache" if args.cache else "index", "lost": lost}
    run.report(document, f"Emptied {what}. Canvases and logs are untouched.")


@command(
    value("file", "an agent's log", type=Path, metavar="SESSION_FILE"),
    flag("--touches", "only what was done to files and URLs"),
)
def run_events(run: Invocation, args: Args) -> None:
    try:
        if args.file.exists() and not args.file.is_file():
            raise Problem(f"{args.file} is not a file. Give one log.")
        if (reading := read_log(args.file.absolute())) is None:
            raise Problem(
                f"{args.file} is no log of an agent that is known here. `thoughtdag sources` lists them."
            )
        events = [event for log in reading.transcripts for event in _events(log)]
    except (OSError, ValueError) as error:
        raise Problem(
            f"Cannot read {args.file}: {getattr(error, 'strerror', error)}. Check the file."
        ) from None
    events = [event for event in events if event["type"] == "touch" or not args.touches]
    if run.json:
        output.write_json({"events": events})
    for event in () if run.json else events:
        output.write_json(event)
    if reading.error:
        output.tell(f"warning: {storable(reading.error)}")


def _events(log: Transcript) -> Iterator[dict[str, Any]]:
    yield {"type": "session", **msgspec.to_builtins(log.session), "skipped": log.skipped}
    for number, turn in enumerate(log.turns, 1):
        place = {"session": log.session.id, "turn": number}
        facts = {
            name: getattr(turn, name) for name in ("source_id", "time", "question", "answer", "compaction")
        }
        flags = [
            name for name in ("inherited", "interrupted", "mid_turn", "truncated") if getattr(turn, name)
        ]
        yield {
            "type": "turn",
            **place,
            "parent": None if turn.parent is None else turn.parent + 1,
            **facts,
            "flags": flags,
        }
        for call in turn.calls:
            yield {"type": "tool", **place, "name": call.name, "command": call.command, "ok": call.ok}
            for touch in call.touches if call.ok else ():
                yield {
                    "type": "touch",
                    **place,
                    "kind": touch.kind,
                    "path": touch.path,
                    "before": touch.before,
                    "after": touch.after,
                }
