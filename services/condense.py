"""These make the jobs that distil runs and test a condensed tree, and build that tree."""

from collections.abc import Sequence

from ..core.condense import twins
from ..core.condense.build import Copy, build
from ..core.condense.distiller import Distiller
from ..core.condense.review import Review
from ..core.condense.runs import Run
from ..core.condense.twins import Comparison
from ..core.graph.canvas import Canvas
from ..core.models.endpoint import Model
from ..core.store.workspace import Workspace
from .answers import asker
from .home import Services


def runs_to_distil(review: Review, has_model: bool) -> list[Run]:
    """What an earlier attempt or review finished is not paid for twice."""

    def is_usable(run: Run) -> bool:
        distillate = review.distillate(run)
        if distillate is None or review.stage(run) == "approved":
            return distillate is not None
        # An extract that nobody approved gives way once there is a model.
        return distillate.basis == run.basis and not (distillate.origin == "extract" and has_model)

    return [run for run in review.runs if not is_usable(run)]


def distiller(
    services: Services, review: Review, runs: Sequence[Run], model: Model | None, note: str = ""
) -> Distiller:
    return Distiller(review.workspace, services.connections, model, runs, review, note)


def redistiller(
    services: Services, workspace: Workspace, id: str, model: Model | None, note: str = ""
) -> Distiller:
    """It distils the run behind a distill node again, and leaves the node as it is."""
    run, previous = twins.run_behind(workspace.canvas, id), workspace.canvas.nodes[id].answer
    return Distiller(workspace, services.connections, model, [run], note=note, previous=previous)


def build_tree(review: Review) -> Copy:
    """It adds the condensed tree of the approved runs, as one undo step."""
    approved, made = review.approved(), list[Copy]()

    def edit(canvas: Canvas) -> Copy:
        made.append(build(canvas, approved))
        return made[0]

    review.workspace.commit(edit)
    return made[0]


def comparison(services: Services, workspace: Workspace, id: str, question: str) -> Comparison:
    return Comparison(asker(services, workspace), id, question)
