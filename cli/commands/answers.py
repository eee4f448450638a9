"""These commands call a model to answer a question, regenerate an answer or replay stale turns."""

from functools import partial

from msgspec.structs import replace

from ...core.answers.replay import sent_to
from ...core.base.errors import Problem
from ...core.base.text import count
from ...core.graph import edits
from ...core.graph.canvas import Canvas
from ...core.materials.drafts import Draft
from ...services import answers, repository
from .. import output, tools
from ..asking import RECALL, answer, ask, begin, with_changed_files, with_recall
from ..grammar import CANVAS, MODEL, NODE, Args, UsageError, command, flag, value
from ..invocation import Invocation
from ..jobs import approve, fail, perform
from ..stdin import STDIN, text_of


@command(
    CANVAS,
    value("question", "the question; - reads stdin", nargs="?"),
    value(
        "--from",
        "the node to continue from; several merge, and none starts a new root",
        action="append",
        default=[],
        dest="parents",
        metavar="NODE",
    ),
    MODEL,
    value("--passage", "the passage that the question is about", default="", metavar="TEXT"),
    value("--pages", "of the PDF that is asked from, send only these, such as 2-5,9", metavar="RANGE"),
    flag("--synthesis", "in place of a question, ask for a synthesis of the --from nodes"),
    flag("--unanswered", "save the question and call no model"),
    value(
        "--without",
        "leave a material or a turn out, from this turn on; may be repeated",
        action="append",
        default=[],
        metavar="NODE",
    ),
    flag("--fresh", "send files that changed on disk as they are now, from this turn on"),
    *tools.TOOLS,
    *RECALL,
)
def run_ask(run: Invocation, args: Args) -> None:
    if (args.question is not None) == args.synthesis:
        raise UsageError("give either a QUESTION or --synthesis")
    if args.synthesis and not args.parents:
        raise UsageError("--synthesis needs the nodes to bring together, each after a --from")
    workspace = run.workspace(args.canvas)
    parents = tuple(map(workspace.canvas.resolve, args.parents))
    question = edits.SYNTHESIS if args.synthesis else edits.require_text(text_of(args.question), "question")
    # Piped text is often someone else's, and an argument of several lines was probably pasted.
    pasted = args.question in (None, STDIN) or "\n" in question.strip()
    draft = Draft(question, parents, args.passage, args.model, pasted=pasted)
    if args.pages is not None:
        from ...core.materials.drafts import about_pages

        draft = about_pages(workspace.canvas, draft, args.pages)
    draft = _without(workspace.canvas, draft, args.without)
    if args.fresh:
        draft = with_changed_files(workspace, draft)
    elif changed := repository.changed_files(workspace, draft.preview(workspace.canvas)):
        names = ", ".join(each.name for each in changed)
        output.tell(f"warning: Changed on disk, and sent as it was: {names}. --fresh sends the new text.")
    if args.unanswered:
        draft = replace(draft, tools=tools.chosen(run, workspace, args.tools))
        draft = with_recall(run, workspace, draft, args) if args.recall else draft
        id = workspace.commit(partial(answers.unanswered, run.services, draft)).subject
        run.report({"id": id, "answer": ""}, id)
        return
    ask(run, workspace, draft, args)


def _without(canvas: Canvas, draft: Draft, prefixes: list[str]) -> Draft:
    ids = tuple(map(canvas.resolve, prefixes))
    sent = draft.preview(canvas).nodes if ids else []
    for id in ids:
        if id not in sent:
            raise Problem(
                f"{edits.quoted(canvas.nodes[id])} would not be sent, so it cannot be left out. Check --from."
            )
    return replace(draft, without=ids)


@command(
    CANVAS, NODE, flag("--sibling", "as a new turn beside it, in place of a new version"), MODEL, *tools.TOOLS
)
def run_regenerate(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    id = workspace.canvas.resolve(args.node)
    toolset = None if args.tools is None else tools.chosen(run, workspace, args.tools)
    job = answers.regeneration(run.services, workspace, id, args.model, args.sibling, toolset)
    answer(run, job, begin(run, job), args.yes)


@command(
    CANVAS,
    value("--for", "answer only this turn and what it is sent", dest="target", metavar="NODE"),
    flag("--yes", "go ahead without asking"),
)
def run_replay(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    canvas = workspace.canvas
    only = None if args.target is None else sent_to(canvas, canvas.resolve(args.target))
    if not canvas.stale:  # this can be told without a model
        run.report({"replayed": []}, "Nothing is stale.")
        return
    replay = answers.replay(run.services, workspace, only)
    left_out = replay.schedule.left_out
    if not replay.total:
        run.report({"replayed": []}, left_out or "Nothing is stale.")
        return
    approve(run, replay, args.yes)
    if not args.yes and not replay.holds():
        raise Problem("The canvas changed meanwhile, so nothing was sent. Run this again for the new price.")
    replay.consent = tools.ask_at_terminal
    outcome = perform(replay)
    done = f"Replayed {len(replay.replayed):,} of {count(replay.total, 'stale turn')}."
    if not outcome.answered:
        first = next(id for id in replay.schedule.sizes if id not in replay.replayed)
        rest = f"Replay again for the rest, from {first}."
        fail(run, {"replayed": replay.replayed}, f"{outcome.notice} {done} {rest}")
    run.report({"replayed": replay.replayed}, done)
    if left_out:
        output.tell(left_out)
    for id, notice in replay.notices.items():
        output.tell(f"warning: {id}: {notice}")


@command(
    CANVAS,
    value("nodes", "the turns whose answers to accept", nargs="*", metavar="NODE"),
    flag("--all", "accept every stale answer"),
)
def run_keep(run: Invocation, args: Args) -> None:
    if bool(args.nodes) == args.all:
        raise UsageError("give either the NODEs or --all")
    workspace = run.workspace(args.canvas)
    canvas = workspace.canvas
    ids = [canvas.resolve(each) for each in args.nodes]
    ids = [id for id in ids or canvas.nodes if id in canvas.stale and not canvas.nodes[id].running]
    if ids:
        workspace.commit(partial(edits.keep_answers, ids=ids))
    still = [id for id in ids if id in workspace.canvas.stale]
    done = f"Kept {count(len(ids), 'answer')}." if ids else "No such answer is stale."
    run.report({"kept": ids, "stale": still}, done)
    if still:
        output.tell(f"Still stale, because an earlier turn is: {', '.join(still)}. Keep or replay that one.")
