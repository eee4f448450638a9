"""What the commands for topics and for dossiers share."""

import sys

from ..core.base.errors import Problem
from ..core.history.scope import sent_scope
from ..core.memory.refs import TurnRef
from ..importers.agents.freshness import current_index
from . import output
from .grammar import Args, flag
from .invocation import Invocation
from .output import progress_bar

TYPE_CHECKING = False  # what calls a model is slow to import
if TYPE_CHECKING:
    from ..core.memory.jobs import Job


EVERYWHERE = flag("--everywhere", "send a model the turns of every project, not only this one's")


def scope_of(args: Args) -> str:
    return "" if args.everywhere else sent_scope(None)


def refresh_index() -> None:
    current_index(progress_bar, behind=output.tell).close()


def show_progress(done: int, total: int) -> None:
    if output.is_terminal(sys.stderr) and total > 20 and (total <= 600 or done % 50 == 0):
        output.tell(f"{done:,} of {total:,}", end="\r")


def approve_job(run: Invocation, job: "Job", yes: bool) -> None:
    from .commands.usage import approve_spending, budget_warning

    if job.price.elsewhere and not job.price.calls:
        raise Problem(
            f"This project has no turn to send. Other projects have {job.price.elsewhere:,}: "
            "run this in one of them, or add --everywhere."
        )
    if job.price.calls:
        if yes:
            output.tell(job.price.line)
        warning = budget_warning(run, job.price.tokens, job.model, job.price.calls, scaled=True)
        approve_spending(job.price.line, warning, yes)


def source_of(ref: TurnRef) -> dict[str, object]:
    return {"session": ref.session, "turn": ref.turn, "runner": ref.runner, "date": ref.date}
