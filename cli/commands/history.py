"""These commands query the history. Agents run them before each edit, so this module imports little."""

# ruff: noqa: PTH119

from __future__ import annotations

import os
import sys

from ...core.base.errors import Problem
from ...core.base.text import count, excerpt
from ...core.history import report
from ...core.history.hits import SeveralFiles
from ...services import history
from .. import output
from ..grammar import UsageError, command, flag, literal, value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...core.history.hits import Change, Hit, Hits
    from ..grammar import Args
    from ..invocation import Invocation

_SHOWN = 10

_LIMIT = (
    value("--limit", f"show the newest N turns; {_SHOWN} by default", type=int, metavar="N"),
    flag("--all", "show every turn"),
)
_PROJECT = value("--project", "only the sessions of this folder's project, with its worktrees", metavar="DIR")
_RUNNER = value("--runner", "only this agent's sessions, by its name in `sources`; or canvas", metavar="NAME")
_SUBTHREADS = flag("--subthreads", "also subagents' threads")


@command(
    value("path", "a file or a folder, a file's name or the end of its path, FILE:LINE, a URL or arxiv:ID"),
    flag("--include-read", "also the turns that only read it"),
    *_LIMIT,
    flag("--check", "one line, with no text from any conversation"),
    flag("--fresh", "accepted for ThoughtDAG's sake: the index is always refreshed"),
    _PROJECT,
)
def run_why(run: Invocation, args: Args) -> None:
    options = args.include_read, _limit(args), _project(args)
    try:
        # A check comes before an edit, which may be about to make a file of that name.
        found = history.why(run.services, args.path, *options, by_name=not args.check)
    except SeveralFiles as several:
        found = history.why(run.services, _chosen(several, run.json), *options)
    if run.json:
        hits = [
            _hit(hit)
            | {"changes": list(map(_change, hit.changes)), "account": hit.account}
            | {"commits": list(map(vars, hit.commits)), "objections": list(map(vars, hit.objections))}
            for hit in found.hits
        ]
        output.write_json(_found(found, hits) | {"counts": found.counts, "notes": found.remarks})
    else:
        output.write_lines(*([report.check_line(found)] if args.check else report.why_lines(found)))


@command(
    literal("phrase", "the exact text, in any letter case; it may start with a dash"),
    value(
        "--in",
        "where to look: q all that you typed, a answers, m materials and memory files, "
        "t commands, errors and commit messages; or several, as qa",
        dest="within",
        default="qamt",
        metavar="q|a|m|t",
    ),
    *_LIMIT,
    _RUNNER,
    _PROJECT,
    value("--since", "from this year, month, day or time on: 2026-03-01; UTC by default", metavar="DATE"),
    value("--until", "up to the end of this one", metavar="DATE"),
    _SUBTHREADS,
)
def run_find(run: Invocation, args: Args) -> None:
    from ...core.history.find import CHOICES, EVERYWHERE

    if not args.within or not set(args.within) <= set(EVERYWHERE):
        raise UsageError(f"--in takes {CHOICES}")
    limit, project = _limit(args), _project(args)
    since, until = _time("--since", args.since), _time("--until", args.until)
    try:
        found = history.find(
            run.services,
            args.phrase,
            within=args.within,
            runner=args.runner,
            project=project,
            since=since,
            until=until,
            subthreads=args.subthreads,
            limit=limit,
        )
    except history.UnknownRunner as problem:
        raise UsageError(str(problem)) from None
    if run.json:
        hits = [_passage(hit, args.phrase) for hit in found.hits]
        nearest = [_passage(hit, args.phrase) | {"words": hit.words} for hit in found.nearest]
        output.write_json(_found(found, hits) | {"nearest": nearest})
    else:
        output.write_lines(*report.find_lines(found))


@command(
    value("session", "a session's id, or the start of it"),
    value("turn", "the turn's number, from 1", type=int, metavar="N"),
    _PROJECT,
)
def run_recall(run: Invocation, args: Args) -> None:
    turn = history.turn(run.services, args.session, args.turn, _project(args))
    document = _place(turn) | {
        "answer": turn.answer,
        "material": turn.material,
        "remarks": turn.remarks,
        "tools": [
            tool._asdict()
            | {"changes": list(map(_change, tool.changes)), "commits": list(map(vars, tool.commits))}
            for tool in turn.tools
        ],
        **{name: getattr(turn, name) for name in ("compaction", "copy", "interrupted", "truncated")},
    }
    run.report(document, *report.recall_lines(turn))


@command(_SUBTHREADS, _RUNNER, _PROJECT)
def run_sessions(run: Invocation, args: Args) -> None:
    try:
        found = history.sessions(run.services, args.subthreads, args.runner, _project(args))
    except history.UnknownRunner as problem:
        raise UsageError(str(problem)) from None
    documents = [{key: fact for key, fact in each._asdict().items() if key != "row"} for each in found]
    rows = [
        (
            excerpt(each.updated[:16].replace("T", " "), 16),
            each.runner,
            excerpt(each.id, 200),
            count(each.turns, "turn"),
            excerpt(os.path.basename(each.project), 24),
            ("(sub-thread) " if each.kind == "subthread" else "")
            + ("(its log is gone) " if each.gone else "")
            + excerpt(each.title, 80),
        )
        for each in found
    ]
    nothing = ["No sessions. `thoughtdag sources` says where logs are looked for."]
    run.report({"sessions": documents}, *output.table(rows) or nothing)


@command(
    value("old", "where the project was, or a folder to join; with none, the links are listed", nargs="?"),
    value("new", "where it is now, or the project to join; by default the working folder's", nargs="?"),
    flag("--part", "make the sessions in OLD a project of their own"),
    flag("--remove", "take the link from OLD away, or undo --part"),
)
def run_link(run: Invocation, args: Args) -> None:
    if args.remove and args.part:
        raise UsageError("give --part or --remove, but not both")
    if (args.remove or args.part) and (args.old is None or args.new is not None):
        raise UsageError("--remove takes the old path alone" if args.remove else "--part takes one folder")
    if args.remove:
        history.unlink(run.services, args.old)
    elif args.part:
        history.part(run.services, args.old)
    elif args.old is not None:
        history.link(run.services, args.old, args.new)
    found, parted = history.links(run.services), history.parted(run.services)
    lines = [f"{excerpt(old, 4096)} → {excerpt(new, 4096)}" for old, new in found]
    lines += [f"{excerpt(folder, 4096)} stands apart" for folder in parted]
    document: dict[str, object] = {"links": [{"old": old, "new": new} for old, new in found]}
    run.report(document | ({"parted": parted} if parted else {}), *lines or ["Nothing is linked."])


def _chosen(several: SeveralFiles, as_json: bool) -> str:
    """It asks which file is meant. With nobody to ask, the list is the error."""
    if as_json or not (output.is_terminal(sys.stdin) and output.is_terminal(sys.stderr)):
        raise several
    choices = {str(number): target for number, target in enumerate(several.targets[: several.LISTED], 1)}
    for number, target in choices.items():
        output.tell(f"{number:>3}  {excerpt(target, 4096)}")
    output.tell(f"{len(several.targets):,} files fit. Which one? [1-{len(choices)}] ", end="")
    answer = sys.stdin.buffer.readline().decode(errors="replace").strip()
    if answer not in choices:
        raise Problem("No file was chosen. Give its number, or more of its path.")
    return choices[answer]


def _limit(args: Args) -> int | None:
    if args.limit is None:
        return None if args.all else _SHOWN
    if args.limit < 0:
        raise UsageError("--limit cannot be negative")
    return int(args.limit)


def _project(args: Args) -> str | None:
    return None if args.project is None else history.absolute(args.project)


def _time(option: str, text: str | None) -> str | None:
    """It writes a time as the index does.

    The precision stays as given, so that `--until` takes in a whole day.
    """
    if text is None:
        return None
    from datetime import UTC, datetime

    try:
        if len(text) in (4, 7):
            return datetime.fromisoformat((text + "-01-01")[:10]).isoformat()[: len(text)]
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            return moment.astimezone(UTC).isoformat()[:19]
    except (ValueError, OverflowError):
        raise UsageError(f"{option} takes a date such as 2026-03, 2026-03-01 or 2026-03-01T14:30") from None
    return moment.isoformat()[: 10 if len(text) <= 10 else {0: 13, 1: 16}.get(text.count(":"), 19)]


def _found(found: Hits, hits: list[dict[str, object]]) -> dict[str, object]:
    return {"subject": found.subject, "total": found.total, "hits": hits}


def _place(hit: Hit) -> dict[str, object]:
    names = ("session", "turn", "runner", "question", "time", "cwd", "title", "kind", "gone")
    return {name: getattr(hit, name) for name in names}


def _hit(hit: Hit) -> dict[str, object]:
    return _place(hit) | {"match": hit.match, "open": report.opener(hit)}


def _passage(hit: Hit, phrase: str) -> dict[str, object]:
    return _hit(hit) | {"place": hit.place, "snippet": report.snippet(hit, phrase)}


def _change(change: Change) -> dict[str, str]:
    return vars(change)
