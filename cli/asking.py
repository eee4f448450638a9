"""These steps ask a model from the command line: recall, approval, the streamed answer and its ending."""

import asyncio

from msgspec.structs import replace

from ..core.answers.answer import Answer
from ..core.answers.generation import Generation
from ..core.base.errors import Problem
from ..core.base.text import count
from ..core.graph.model import Version
from ..core.graph.steps import caption
from ..core.materials.citations import numbered
from ..core.materials.drafts import Draft, keep_unsent
from ..core.store.workspace import Workspace
from ..services import answers, repository
from . import output, tools
from .grammar import Args, flag, one_of
from .invocation import Invocation
from .jobs import approve, fail, perform

_KEPT = "The question is kept as a draft, which the workspace's composer offers."
RECALL = (
    one_of(
        flag("--no-recall", "bring in no dossier and no excerpt; your profile still comes"),
        flag("--recall", "recall although the settings switch that off"),
    ),
    flag("--everywhere", "recall from every project, not only the canvas's"),
)


def with_changed_files(workspace: Workspace, draft: Draft) -> Draft:
    changed = repository.changed_files(workspace, draft.preview(workspace.canvas))
    if changed:
        names = ", ".join(each.name for each in changed)
        output.tell(f"Changed on disk, and sent as it is now: {names}.")
    return replace(draft, changed=changed)


def ask(run: Invocation, workspace: Workspace, draft: Draft, args: Args) -> None:
    """A question that cannot be sent is kept."""
    try:
        run.services.connections.resolve(args.model)
        draft = replace(draft, tools=tools.chosen(run, workspace, args.tools))
        draft = with_recall(run, workspace, draft, args)
        job = answers.question(run.services, workspace, draft)
        generation = begin(run, job)
    except KeyboardInterrupt:
        keep_unsent(workspace, draft)
        raise
    except Problem as problem:
        keep_unsent(workspace, draft)  # a bad models.toml is met before the asker could keep it
        raise Problem(f"{problem} {_KEPT}") from None
    answer(run, job, generation, args.yes)
    if not draft.pasted:
        _learn(run, workspace, generation.node)


def with_recall(run: Invocation, workspace: Workspace, draft: Draft, args: Args) -> Draft:
    from ..services.recall import for_question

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
    from ..services.recall import learn

    try:
        for learned in asyncio.run(learn(run.services, workspace, id)):
            hint = f" `thoughtdag profile accept {learned.proposal.id}` adds it." if learned.proposal else ""
            output.tell(learned.message + hint)
    except Problem as problem:  # the answer is saved
        output.tell(f"warning: {problem}")


class _Echo:
    """Writes an answer to stdout as it grows, and stops it when nothing more can be written."""

    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self._call = generation.call  # the round whose text is being written
        self._told = 0  # the steps whose calls have been named
        self._shown = 0
        self._restarted = False
        self._in_a_line = False
        self.problem: Problem | None = None

    def update(self) -> None:
        self._write_text()
        if self._call is not self._generation.call:
            self._call, self._shown, self._restarted = self._generation.call, 0, False
            self._write_text()
        untold = self._generation.rounds.steps[self._told :]
        if untold:
            self._end_line()
        # A line that came while another call waits for approval would land in that question.
        if all(step.outcome != "unfinished" for step in untold):
            self._tell_calls()

    def _tell_calls(self) -> None:
        steps = self._generation.rounds.steps
        for step in steps[self._told :]:
            if step.kind == "call":
                output.tell(f"▸ {caption(step)}")
        self._told = len(steps)

    def _end_line(self) -> None:
        if self._in_a_line:
            self._in_a_line = False
            self._write("\n")

    def _write_text(self) -> None:
        if (call := self._call) is None:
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
        self._end_line()
        self._tell_calls()
        generation = self._generation
        if cited := numbered(Version("", generation.text, cited=generation.cited, steps=generation.steps)):
            self._write("".join(f"{line}\n" for line in ("", *cited)))

    def _write(self, text: str) -> None:
        try:
            output.write(text)
        except output.ReaderGone:
            self._generation.stop()
        except Problem as problem:
            self.problem = problem
            self._generation.stop()


def begin(run: Invocation, job: Answer) -> Generation:
    """It asks for no approval, since running the command is the approval."""
    approve(run, job, given=True)
    return asyncio.run(job.begin())


def answer(run: Invocation, job: Answer, generation: Generation, agreed: bool) -> None:
    echo, start = _Echo(generation), generation.start
    job.consent = tools.agree if agreed else tools.ask_at_terminal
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
    document = {"canvas": generation.workspace.id, "id": id, "answer": generation.text}
    document |= {"status": outcome.status, "notice": outcome.notice}
    if outcome.too_long:
        window = answers.gauge(run.services, generation.workspace).window
        fit = f" --fit {window}" if window else ""
        offer = f"`thoughtdag condense --list{fit}` shows what could be folded."
        outcome = outcome._replace(notice=f"{outcome.notice} {offer}")
    if outcome.withdrawn:
        raise Problem(f"{outcome.notice} {_KEPT if generation.start.draft else 'Nothing changed.'}")
    if echo.problem or not outcome.answered:
        kept = "the text so far" if generation.text else "the question"
        kept = "the steps so far" if generation.steps else kept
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
    if any(wire.watch for wire in generation.workspace.canvas.references):
        from .reviews import follow

        follow(run, generation.workspace, id)
