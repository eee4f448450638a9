"""These commands find what spoiled an answer, repair it, and check a canvas for faults."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

from ...core.base.errors import Problem
from ...core.base.text import count, one_line
from ...core.graph.edits import quoted
from ...core.repair.blame import CAVEAT, Judge, Pattern, Verdict
from ...core.repair.damage import Damage, assess
from ...core.repair.echoes import Progress
from ...core.repair.recipes import Action, Mode, can_recompute, recipe_for, unfinished
from ...core.store.workspace import Workspace
from ...services import repair as repairs
from .. import output
from ..grammar import CANVAS, MODEL, NODE, Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from ..jobs import approve, fail, perform

_COUNTED = 200  # turns between two updates of the progress line


@command(
    CANVAS,
    value("bad", "the turn or material that is wrong"),
    value(
        "--for",
        "the question that should come out right; by default, all that follows",
        dest="target",
        metavar="NODE",
    ),
    value("--mode", "with none, it shows what each would do", choices=get_args(Mode)),
    *(
        value(
            f"--{action}",
            f"with --mode smallest, {action} this turn",
            action="append",
            default=[],
            metavar="NODE",
        )
        for action in get_args(Action)
    ),
    flag("--yes", "ask the model without asking you"),
)
def run_repair(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    canvas = workspace.canvas
    chosen: dict[str, Action] = {
        canvas.resolve(id): action for action in get_args(Action) for id in getattr(args, action)
    }
    if chosen and args.mode != "smallest":
        raise UsageError("--keep, --drop and --recompute need --mode smallest")
    bad, target = canvas.resolve(args.bad), "" if args.target is None else canvas.resolve(args.target)
    with _progress("Looking for echoes") as progress:
        damage = assess(canvas, bad, target, progress)
    if args.mode is None:
        return _describe(run, workspace, damage)
    recipe = recipe_for(canvas, damage, args.mode)
    for id, action in chosen.items():
        if id not in recipe.actions or (action == "recompute" and not can_recompute(canvas.nodes[id])):
            raise Problem(f"{quoted(canvas.nodes[id])} is no turn to {action}. Leave --mode out for a list.")
        recipe.actions[id] = action
    begun = unfinished(workspace)
    if (
        begun
        and args.mode in ("recompute", "smallest")
        and (begun.bad, begun.target) == (recipe.bad, recipe.target)
    ):
        recipe = recipe if chosen and not chosen.items() <= begun.actions.items() else begun
    with _progress("Pricing") as progress:
        repair = repairs.repair(run.services, workspace, recipe, progress)
    if repair.plan.calls:
        approve(run, repair, args.yes)
    outcome = perform(repair)
    warning = recipe.warning(damage, done=True)
    document = {"archived": repair.archived, "replayed": repair.replayed, "warning": warning}
    asked = count(len(repair.replayed), "turn")
    done = f"Archived {count(len(repair.archived), 'node')} and asked {asked} again."
    if not outcome.answered:
        fail(
            run,
            document,
            f"{outcome.notice} {done} The same command carries on, and `undo` takes it all back.",
        )
    again = f"`thoughtdag regenerate` asks {damage.target} again, and `diff` then compares."
    run.report(document, *([done, again] if damage.target else [done]))
    if warning:
        output.tell(f"warning: {warning}")
    return None


@contextmanager
def _progress(doing: str) -> Iterator[Progress]:
    """It counts the turns on a terminal, unless they are too few for a count to be read."""
    terminal, width = output.is_terminal(sys.stderr), 0

    def show(done: int, total: int) -> None:
        nonlocal width
        if terminal and total > _COUNTED and done % _COUNTED == 0:
            line = f"{doing}: {done:,} of {total:,}".ljust(width)
            width = len(line)
            output.tell(line, end="\r")

    try:
        yield show
    finally:
        if width:
            output.tell(" " * width, end="\r")


def _describe(run: Invocation, workspace: Workspace, damage: Damage) -> None:
    canvas = workspace.canvas
    sentences = repairs.tainted_sentences(run.services, workspace, damage)
    recipes = {mode: recipe_for(canvas, damage, mode) for mode in get_args(Mode)}
    followers = [(id, f"{canvas.nodes[id].title}  {damage.echoes.get(id, '')}") for id in damage.followers]
    with _progress("Pricing") as progress:
        plans = {
            mode: repairs.repair(run.services, workspace, each, progress).plan
            for mode, each in recipes.items()
        }
    modes = [(mode, f"{plans[mode].summary} {each.warning(damage)}") for mode, each in recipes.items()]
    document = {
        "archived": [],
        "replayed": [],
        "values": damage.values,
        "followers": damage.followers,
        "echoes": {id: echo._asdict() for id, echo in damage.echoes.items()},
        "sentences": [{"topic": topic, "text": text} for topic, text in sentences],
        "modes": {
            mode: {
                "archived": each.dropped,
                "prices": {turn.subject: turn.sent for turn in plans[mode].outlays},
            }
            for mode, each in recipes.items()
        },
    }
    run.report(
        document,
        f"{quoted(canvas.nodes[damage.bad])} brings in {', '.join(damage.values[:12]) or 'no exact value'}.",
        *output.section("What rests on it", "\n".join(output.table(followers))),
        *output.section("In dossiers", "\n".join(f"{topic}: {text}" for topic, text in sentences)),
        *output.section("--mode", "\n".join(output.table(modes))),
    )


@command(
    CANVAS,
    NODE,
    one_of(
        value("--good", "a pattern that a right answer matches; with neither, you judge", metavar="REGEX"),
        value("--bad", "a pattern that a wrong answer matches", metavar="REGEX"),
    ),
    value("--max-calls", "stop after so many", type=int, metavar="N"),
    MODEL,
    flag("--yes", "go ahead without asking"),
)
def run_blame(run: Invocation, args: Args) -> None:
    if args.good is args.bad is None and not output.is_terminal(sys.stdin):
        raise UsageError("give --good or --bad, or judge the replies yourself at a terminal")
    if args.max_calls is not None and args.max_calls < 1:
        raise UsageError("--max-calls needs 1 or more")
    pattern = args.bad if args.good is None else args.good
    judge: Judge = _ask_the_user if pattern is None else Pattern(pattern, args.good is not None)
    workspace = run.workspace(args.canvas)
    id = workspace.canvas.resolve(args.node)
    blame = repairs.blame(run.services, workspace, id, args.model, args.max_calls)
    approve(run, blame, args.yes)

    def show() -> None:
        last = blame.attempts[-1]
        output.tell(f"{len(blame.attempts):>3} {last.verdict:8}{last.caption}: {one_line(last.reply, 60)}")

    blame.judge, blame.on_progress = judge, show
    # A user who judges is read from stdin, where only an interrupt can stop the wait.
    finding = asyncio.run(blame.run()) if pattern is None else perform(blame, quiet=True)
    trials = [each._asdict() | {"left_out": [out.id for out in each.left_out]} for each in blame.attempts]
    document = {
        "culprits": [each.id for each in blame.culprits],
        "calls": blame.consultant.calls,
        "finding": finding,
    }
    lines = [f"{each.id}  {each.title}" for each in blame.culprits]
    if first := next((each.id for each in blame.culprits if not each.recalled), ""):
        lines.append(f"`thoughtdag repair {workspace.id} {first} --for {id}` shows the repairs.")
    run.report(
        document | {"conclusion": blame.conclusion(finding), "trials": trials},
        f"{blame.conclusion(finding)} {CAVEAT}",
        *lines,
    )


async def _ask_the_user(reply: str) -> Verdict:
    verdicts: dict[str, Verdict] = {"g": "good", "b": "bad", "u": "unclear"}
    for line in reply.splitlines():
        output.tell(f"│ {line}")
    while True:
        output.tell("[g]ood, the same [b]ad answer, or [u]nclear? ", end="")
        if not (typed := sys.stdin.readline()):
            raise Problem("Stopped.")
        if verdict := verdicts.get(typed.strip().lower()[:1]):
            return verdict


@command(CANVAS, NODE)
def run_suggest(run: Invocation, args: Args) -> None:
    from ...core.repair.suggestions import candidates

    workspace = run.workspace(args.canvas)
    canvas = workspace.canvas
    offered = candidates(canvas, id := canvas.resolve(args.node))
    found, warning = asyncio.run(repairs.suggested(run.services, workspace, canvas, id, offered))
    flags = {"cut": "--off", "connect": "--quote"}
    lines = [
        f"{each.action} {quoted(canvas.nodes[each.source])}, {each.tokens:+,} tokens: {each.reason}\n"
        f"  thoughtdag wire {workspace.id} {each.source} {each.target} {flags[each.action]}"
        for each in found
    ]
    run.report({"suggestions": [each._asdict() for each in found]}, *lines or ["Nothing to connect or cut."])
    if warning:
        output.tell(f"warning: {warning}")


@command(CANVAS, flag("--fix", "remove the wires whose removal changes no request"))
def run_checkup(run: Invocation, args: Args) -> None:
    from ...core.repair.checkup import TITLES, fix_all

    workspace = run.workspace(args.canvas)
    before = len(workspace.canvas.wires)
    if args.fix:
        workspace.commit(fix_all)
    fixed = before - len(workspace.canvas.wires)
    found = repairs.findings(run.services, workspace)
    removed = f" Removed {count(fixed, 'wire')}." if args.fix else ""
    lines = [f"{count(len(found), 'finding')}.{removed}"]
    for kind, title in TITLES.items():
        rows = [
            f"{each.node}  {each.text}{'  (--fix)' if each.fix else ''}"
            for each in found
            if each.kind == kind
        ]
        lines += output.section(title, "\n".join(rows))
    run.report(
        {"findings": [each._asdict() | {"fix": bool(each.fix)} for each in found], "fixed": fixed}, *lines
    )
