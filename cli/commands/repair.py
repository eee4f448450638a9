"""Commands that find what spoiled an answer, and repair it."""

import asyncio
import sys
from typing import get_args

from ...core.answers.asker import Asker
from ...core.base.errors import Problem
from ...core.base.text import count, one_line
from ...core.graph.edits import quoted
from ...core.jobs.consultant import Consultant, decision_model
from ...core.jobs.gauge import Gauge
from ...core.models.pins import model_for
from ...core.repair.blame import CAVEAT, Attempt, Blame, Finding, Judge, Pattern
from ...core.repair.damage import Damage, assess, sentences_on
from ...core.repair.recipes import Action, Mode, Recipe, Repair, can_recompute, recipe_for, unfinished
from ...core.repair.search import Verdict
from ...core.store.settings import load_settings
from ...core.store.workspace import Workspace
from .. import output
from ..grammar import CANVAS, NODE, Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from ..signals import until_stopped
from .answers import MODEL, fail
from .usage import approve_spending, budget_warning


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
    damage = assess(
        canvas, canvas.resolve(args.bad), "" if args.target is None else canvas.resolve(args.target)
    )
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
    repair = Repair(Asker(workspace, run.connections), recipe)
    if repair.plan.prices:
        model = model_for(run.connections, canvas.nodes[next(iter(repair.plan.prices))])
        overrun = budget_warning(run, repair.plan.tokens, model, replies=0)
        approve_spending(f"This {_price(recipe, workspace)}.", overrun, args.yes)
    outcome = until_stopped(repair.run, repair.stop)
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
    again = [f"`thoughtdag regenerate` asks {damage.target} again, and `diff` then compares."] * bool(
        damage.target
    )
    run.report(document, done, *again)
    if warning:
        output.tell(f"warning: {warning}")
    return None


def _price(recipe: Recipe, workspace: Workspace) -> str:
    plan = recipe.plan(workspace.canvas)
    asking = f"asks {count(len(plan.prices), 'turn')} again, for ≈{plan.input_tokens:,} tokens"
    return f"archives {count(len(recipe.dropped), 'node')} and {asking if plan.prices else 'calls no model'}"


def _describe(run: Invocation, workspace: Workspace, damage: Damage) -> None:
    canvas = workspace.canvas
    sentences = sentences_on(run.paths, workspace.id, canvas, [damage.bad, *damage.echoes])
    recipes = {mode: recipe_for(canvas, damage, mode) for mode in get_args(Mode)}
    followers = [(id, f"{canvas.nodes[id].title}  {damage.echoes.get(id, '')}") for id in damage.followers]
    modes = [(mode, f"{_price(each, workspace)}. {each.warning(damage)}") for mode, each in recipes.items()]
    document = {
        "archived": [],
        "replayed": [],
        "values": damage.values,
        "followers": damage.followers,
        "echoes": {id: echo._asdict() for id, echo in damage.echoes.items()},
        "sentences": [{"topic": topic, "text": text} for topic, text in sentences],
        "modes": {
            mode: {"archived": each.dropped, "prices": each.plan(canvas).prices}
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
    blame = Blame(workspace.canvas, id, args.max_calls)
    model = model_for(run.connections, workspace.canvas.nodes[id], args.model or "")
    overrun = budget_warning(run, blame.most_tokens, model, blame.cap)
    approve_spending(blame.price(Gauge.of(run.store, run.connections, model).price), overrun, args.yes)
    consultant = Consultant(run.store, run.connections, model, "blame", workspace.id, id)

    def show(attempt: Attempt) -> None:
        output.tell(
            f"{len(blame.attempts):>3} {attempt.verdict:8}{attempt.caption}: {one_line(attempt.reply, 60)}"
        )

    finding: Finding = asyncio.run(blame.run(consultant, judge, show))
    trials = [each._asdict() | {"left_out": [out.id for out in each.left_out]} for each in blame.attempts]
    document = {
        "culprits": [each.id for each in blame.culprits],
        "calls": consultant.calls,
        "finding": finding,
    }
    first = next((each.id for each in blame.culprits if not each.recalled), "")
    run.report(
        document | {"conclusion": blame.conclusion(finding), "trials": trials},
        f"{blame.conclusion(finding)} {CAVEAT}",
        *(f"{each.id}  {each.title}" for each in blame.culprits),
        *[f"`thoughtdag repair {workspace.id} {first} --for {id}` shows the repairs."] * bool(first),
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
    from ...core.repair.suggestions import by_model, by_rule, candidates

    workspace = run.workspace(args.canvas)
    canvas = workspace.canvas
    offered = candidates(canvas, id := canvas.resolve(args.node))
    found, warning = by_rule(offered), ""
    if model := decision_model(run.connections, load_settings(run.paths)):
        consultant = Consultant(run.store, run.connections, model, "suggest", workspace.id, id)
        found, warning = asyncio.run(by_model(consultant, canvas, id, offered))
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
    from ...core.repair.checkup import TITLES, check_up, fix_all

    workspace = run.workspace(args.canvas)
    before = len(workspace.canvas.wires)
    if args.fix:
        workspace.commit(fix_all)
    fixed = before - len(workspace.canvas.wires)
    found = check_up(workspace.canvas, Gauge.of(run.store, run.connections, run.connections.default))
    lines = [f"{count(len(found), 'finding')}." + f" Removed {count(fixed, 'wire')}." * args.fix]
    for kind, title in TITLES.items():
        rows = [
            f"{each.node}  {each.text}{'  (--fix)' * bool(each.fix)}" for each in found if each.kind == kind
        ]
        lines += output.section(title, "\n".join(rows))
    run.report(
        {"findings": [each._asdict() | {"fix": bool(each.fix)} for each in found], "fixed": fixed}, *lines
    )
