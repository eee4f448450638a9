"""This runs the reviewers that follow a branch, after the command line has added an answer to it."""

import asyncio

from ..core.base.errors import Problem
from ..core.base.text import one_line
from ..core.graph import reviewers
from ..core.store.workspace import Workspace
from ..services import reviews
from . import output
from .invocation import Invocation
from .jobs import perform


def follow(run: Invocation, workspace: Workspace, answered: str) -> None:
    """The answer is saved and printed, so whatever befalls a reviewer is only a warning."""
    for id in reviewers.due(workspace.canvas, answered):
        name = f"{reviewers.name_of(workspace.canvas.nodes[id])} ({id})"
        try:
            job = asyncio.run(reviews.next_round(run.services, workspace, id, answered))
            output.tell(f"{name} follows this branch, and is sent ≈{job.plan.tokens:,} tokens.")
            generation = asyncio.run(job.begin())
            outcome = perform(job, quiet=True)
        except Problem as problem:
            output.tell(f"warning: {name} did not review this answer. {problem}")
            continue
        if outcome.answered:
            output.tell(f"{name}: {one_line(generation.text, 300)}")
        if trouble := outcome.unsaved or outcome.notice:
            output.tell(f"warning: {name}: {trouble}")
        if job.stopped:
            return
        if id not in reviewers.following(workspace.canvas):
            output.tell(
                f"That was its last round. `thoughtdag review {workspace.id} {id} --resume` adds more."
            )
