"""These make the jobs in which a reviewer reads a branch, at first and after each later answer."""

import asyncio
from functools import partial

from ..core.answers.answer import Answer
from ..core.answers.roles import Role
from ..core.base.errors import Problem
from ..core.base.text import count
from ..core.graph import reviewers
from ..core.graph.canvas import Canvas, Change
from ..core.graph.context import Request, compile_request
from ..core.graph.edits import Edit
from ..core.graph.model import Node, Reviewer
from ..core.jobs.job import Plan, unattended
from ..core.store.workspace import Workspace
from .answers import approve, asker, gauge
from .home import Services


def request_of(canvas: Canvas, edit: Edit) -> Request:
    change = edit(canvas)
    return compile_request(canvas.apply(change), change.subject, canvas.stale)


def addition(id: str, role: Role, reviewer: Reviewer, model: str = "") -> Edit:
    return partial(reviewers.add, id=id, name=role.name, role=role.prompt, reviewer=reviewer, model=model)


def review(services: Services, workspace: Workspace, edit: Edit, shown: Canvas) -> Answer:
    """`shown` is the canvas that was priced, which must still give the same request when it is sent."""
    found, request = asker(services, workspace), request_of(shown, edit)
    node = request.canvas.nodes[request.target]
    outlay = found.gauge_for(node).outlay([request.tokens])
    summary = f"A review by {reviewers.name_of(node)} sends ≈{outlay.sent:,} tokens."
    if node.reviewer and node.reviewer.follows:
        summary += (
            f" It sends the branch again after each later answer, for {count(node.reviewer.limit, 'round')}."
        )

    def unchanged(canvas: Canvas) -> Change:
        if canvas is not shown and request_of(canvas, edit).hash != request.hash:
            raise Problem("Not sent: the branch changed just now. Look at it, then ask for the review again.")
        return edit(canvas)

    return Answer(Plan((outlay,), summary), partial(found.review, unchanged))


async def next_round(services: Services, workspace: Workspace, id: str, answered: str) -> Answer:
    """Nobody is asked about a round, so one that would pass the budget is refused."""
    edit = partial(reviewers.next_round, id=id, answered=answered)
    job = await asyncio.to_thread(review, services, workspace, edit, workspace.canvas)
    await approve(services, job, unattended)
    return job


def followers(services: Services, workspace: Workspace, asked: Request) -> list[tuple[Node, int]]:
    """Returns the reviewers that would read a request's answer, and what each is sent besides that answer."""
    found = []
    for id in reviewers.due(asked.canvas, asked.target):
        request = request_of(asked.canvas, partial(reviewers.next_round, id=id, answered=asked.target))
        node = asked.canvas.nodes[id]
        found.append((node, gauge(services, workspace, node).price(request.tokens)))
    return found
