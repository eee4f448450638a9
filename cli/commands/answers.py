"""These commands call a model to answer a question, regenerate an answer or replay stale turns."""

import asyncio
from functools import partial

from msgspec.structs import replace

from ...core.answers.answer import Answer
from ...core.answers.generation import Generation
from ...core.base.errors import Problem
from ...core.base.text import count
from ...core.graph import edits
from ...core.materials.citations import numbered
from ...core.materials.drafts import Draft, keep_unsent
from ...core.store.workspace import Workspace
from ...services import answers
from .. import output
from ..grammar import CANVAS, MODEL, NODE, Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from ..jobs import approve, fail, perform
from ..stdin import STDIN, text_of

_KEPT = "The question is kept as a draft, which the workspace's composer offers."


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
    one_of(
        flag("--no-recall", "bring in no dossier and no excerpt; your profile still comes"),
        flag("--recall", "recall although the settings switch that off"),
    ),
    flag("--everywhere", "recall from every project, not only the canvas's"),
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
    if args.unanswered:
        draft = _with_recall(run, workspace, draft, args) if args.recall else draft
        id = workspace.commit(partial(answers.unanswered, run.services, draft)).subject
        run.report({"id": id, "answer": ""}, id)
        return
    try:
        run.services.connections.resolve(args.model)
        draft = _with_recall(run, workspace, draft, args)
        job = answers.question(run.services, workspace, draft)
        generation = _begin(run, job)
    except KeyboardInterrupt:
        keep_unsent(workspace, draft)
        raise
    except Problem as problem:
        keep_unsent(workspace, draft)  # a bad models.toml is met before the asker could keep it
        raise Problem(f"{problem} {_KEPT}") from None
    _answer(run, job, generation)
    if not pasted:
        _learn(run, workspace, generation.node)


def _with_recall(run: Invocation, workspace: Workspace, draft: Draft, args: Args) -> Draft:
    from ...services.recall import for_question

    on = False if args.no_recall else args.recall or None
    try:
        recall = for_question(run.services, workspace, draft.question, on, args.everywhere, model=args.model)
    except Problem as problem:
        raise Problem(f"Recall failed, and --no-recall asks without it. {problem}") from None
    if recall.sent:
        output.tell(f"Memory brings {recall.summary}. `thoughtdag recalled` shows that, and strikes any.")
    if recall.elsewhere:
        output.tell(f"{recall.left_elsewhere} --everywhere brings them.")
    if recall.warning:
        output.tell(f"warning: {recall.warning}")
    return replace(draft, recall=recall)


def _learn(run: Invocation, workspace: Workspace, id: str) -> None:
    from ...services.recall import learn

    try:
        for learned in asyncio.run(learn(run.services, workspace, id)):
            hint = f" `thoughtdag profile accept {learned.proposal.id}` adds it." if learned.proposal else ""
            output.tell(learned.message + hint)
    except Problem as problem:  # the answer is saved
        output.tell(f"warning: {problem}")


@command(CANVAS, NODE, flag("--sibling", "as a new turn beside it, in place of a new version"), MODEL)
def run_regenerate(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    id = workspace.canvas.resolve(args.node)
    job = answers.regeneration(run.services, workspace, id, args.model, args.sibling)
    _answer(run, job, _begin(run, job))


@command(CANVAS, flag("--yes", "go ahead without asking"))
def run_replay(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    if not workspace.canvas.stale:  # this can be told without a model
        run.report({"replayed": []}, "Nothing is stale.")
        return
    replay = answers.replay(run.services, workspace)
    left_out = replay.schedule.left_out
    if not replay.total:
        run.report({"replayed": []}, left_out or "Nothing is stale.")
        return
    approve(run, replay, args.yes)
    if not args.yes and not replay.holds():
        raise Problem("The canvas changed meanwhile, so nothing was sent. Run this again for the new price.")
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


class _Echo:
    """Writes an answer to stdout as it grows, and stops it when nothing more can be written."""

    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self._shown = 0
        self._restarted = False
        self._in_a_line = False
        self.problem: Problem | None = None

    def update(self) -> None:
        if (call := self._generation.call) is None:
            return
        # A late </think> shows that the text so far was reasoning, and the answer starts over.
        if call.transcript.restarted and not self._restarted:
            self._restarted, self._shown = True, 0
            self._write("\n")
        if text := call.transcript.text_from(self._shown):
            self._shown += len(text)
            self._in_a_line = not text.endswith("\n")
            self._write(text)

    def finish(self) -> None:
        self.update()
        if self._in_a_line:
            self._write("\n")
        if (call := self._generation.call) and call.cited:
            self._write("".join(f"{line}\n" for line in ("", *numbered(call.cited.items()))))

    def _write(self, text: str) -> None:
        try:
            output.write(text)
        except output.ReaderGone:
            self._generation.stop()
        except Problem as problem:
            self.problem = problem
            self._generation.stop()


def _begin(run: Invocation, job: Answer) -> Generation:
    """It asks for no approval, since running the command is the approval."""
    approve(run, job, given=True)
    return asyncio.run(job.begin())


def _answer(run: Invocation, job: Answer, generation: Generation) -> None:
    echo, start = _Echo(generation), generation.start
    if masked := start.request.masked:
        output.tell(
            f"Secrets are masked in {count(len(masked), 'file')}. `thoughtdag mask --lift` sends them."
        )
    if not run.json:
        job.on_delta = echo.update
    outcome = perform(job, quiet=True)
    if not run.json:
        echo.finish()
    id = generation.node
    document = {"id": id, "answer": generation.text, "status": outcome.status, "notice": outcome.notice}
    if outcome.too_long:
        outcome = outcome._replace(
            notice=f"{outcome.notice} `thoughtdag condense --list` shows what could be folded."
        )
    if outcome.withdrawn:
        raise Problem(f"{outcome.notice} {_KEPT if generation.start.draft else 'Nothing changed.'}")
    if echo.problem or not outcome.answered:
        kept = "the text so far" if generation.text else "the question"
        fail(run, document, f"{echo.problem or outcome.notice} Turn {id} keeps {kept}.")
    pages, warning = answers.citation_warning(generation.workspace, id)
    if run.json:
        output.write_json(document | ({"unsent_pages": pages} if pages else {}))
    else:
        output.tell(id)
    if outcome.notice:
        output.tell(f"warning: {outcome.notice}")
    if pages:
        output.tell(f"warning: {warning}")
