"""These commands ask several roles or models at once, and have a critic read a branch."""

import asyncio
from functools import partial

from ...core.answers import roles
from ...core.answers.fanout import voices
from ...core.base.text import count, one_line
from ...core.graph import edits, reviewers
from ...core.graph.model import Reviewer
from ...core.materials.drafts import Draft
from ...services import fanouts, reviews
from .. import output
from ..asking import RECALL, answer, with_recall
from ..grammar import CANVAS, MODEL, NODE, Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from ..jobs import approve, fail, perform
from ..stdin import text_of

_YES = flag("--yes", "go ahead without asking")


@command(
    CANVAS,
    value("question", "the question; - reads stdin"),
    value(
        "--from",
        "the node to continue from; several merge, and none starts new roots",
        action="append",
        default=[],
        dest="parents",
        metavar="NODE",
    ),
    value(
        "--role",
        "a role that answers; may be repeated",
        action="append",
        default=[],
        dest="roles",
        metavar="R",
    ),
    value(
        "--model",
        "a model that answers, in each of the roles; may be repeated",
        action="append",
        default=[],
        dest="models",
        metavar="M",
    ),
    *RECALL,
    _YES,
)
def run_fanout(run: Invocation, args: Args) -> None:
    if not (args.roles or args.models):
        raise UsageError("say who answers, each after a --role or a --model")
    workspace = run.workspace(args.canvas)
    chosen = voices(roles.named(run.services.paths, args.roles), args.models)
    parents = tuple(map(workspace.canvas.resolve, args.parents))
    draft = Draft(edits.require_text(text_of(args.question), "question"), parents)
    draft = with_recall(run, workspace, draft, Args(**vars(args), model=chosen[0].model))
    job = fanouts.fanout(run.services, workspace, draft, chosen, workspace.canvas)
    approve(run, job, args.yes)
    if masked := job.requests[0].masked:
        output.tell(
            f"Secrets are masked in {count(len(masked), 'file')}. `thoughtdag mask --lift` sends them."
        )
    ids = job.save_turns()
    perform(job)
    branches, texts = [], []
    for voice, generation in zip(chosen, job.generations, strict=True):
        id, outcome = generation.node, job.outcomes[generation.node]
        if outcome.unsaved:
            raise outcome.unsaved
        branches.append(
            {"id": id, "role": voice.role and voice.role.name, "model": generation.start.model.name}
            | {"answer": generation.text, "status": outcome.status, "notice": outcome.notice}
        )
        texts.append(f"## {voice.name} ({id})\n\n{generation.text or outcome.notice}")
        if outcome.answered and outcome.notice:
            output.tell(f"warning: {id}: {outcome.notice}")
    document = {"ids": ids, "branches": branches}
    if not run.json:
        output.write("\n\n".join(texts) + "\n")
    if failed := [id for id in ids if not job.outcomes[id].answered]:
        answered = f"{len(ids) - len(failed)} of {len(ids)} answered"
        rest = f"{answered}; `thoughtdag regenerate` asks {', '.join(failed)} again."
        fail(run, document, f"{job.outcomes[failed[0]].notice} {rest}")
    run.report(document)


@command(
    CANVAS,
    NODE,
    value("--role", f"the critic's role; by default {roles.DEFAULT_REVIEWER}", default="", metavar="R"),
    MODEL,
    value(
        "--rounds",
        f"with --follow, pause after so many; by default {Reviewer().limit}",
        type=int,
        metavar="N",
    ),
    one_of(
        flag("--follow", "review again after each later answer on this branch"),
        flag("--pause", "NODE is a reviewer: stop it from following"),
        flag("--resume", "NODE is a reviewer: have it follow, from the next answer on"),
        flag("--bring", "NODE is a reviewer: copy its criticism to the end of its branch"),
    ),
    _YES,
)
def run_review(run: Invocation, args: Args) -> None:
    if args.rounds is not None and not args.follow:
        raise UsageError("--rounds needs --follow")
    manages = args.pause or args.resume or args.bring
    if manages and (args.role or args.model):
        raise UsageError("--role and --model are for a new reviewer")
    workspace = run.workspace(args.canvas)
    id = workspace.canvas.resolve(args.node)
    if manages:
        switch = partial(reviewers.pause if args.pause else reviewers.resume, ids=[id])
        saved = workspace.commit(partial(reviewers.bring_in, id=id) if args.bring else switch)
        run.report({"id": saved.subject}, saved.subject)
        return
    (role,) = roles.named(run.services.paths, [args.role or roles.DEFAULT_REVIEWER])
    run.services.connections.resolve(args.model)
    reviewer = Reviewer(args.follow) if args.rounds is None else Reviewer(args.follow, limit=args.rounds)
    job = reviews.review(
        run.services, workspace, reviews.addition(id, role, reviewer, args.model), workspace.canvas
    )
    approve(run, job, args.yes)
    answer(run, job, asyncio.run(job.begin()), agreed=False)


@command()
def run_roles(run: Invocation, args: Args) -> None:
    found = roles.library(run.services.paths).values()
    width = max((len(role.name) for role in found), default=0)
    lines = [f"{role.name:{width}}  {one_line(role.prompt, 300)}" for role in found]
    run.report({"roles": [role._asdict() for role in found]}, "\n".join(lines))
    output.tell(f'Add your own to {run.services.paths.config / roles.FILE}, as name = "its prompt".')
