"""These make the jobs that find what spoiled an answer, repair it, and measure how well repairs work."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.graph.canvas import Canvas
from ..core.jobs.consultant import Consultant, decision_model
from ..core.models.endpoint import Model
from ..core.models.pins import model_for
from ..core.repair import suggestions
from ..core.repair.blame import Blame
from ..core.repair.damage import Damage, sentences_on
from ..core.repair.echoes import Progress
from ..core.repair.recipes import Recipe, Repair
from ..core.repair.suggestions import Suggestion
from ..core.store.workspace import Workspace
from .answers import asker, gauge
from .home import Services

if TYPE_CHECKING:
    from ..core.repair.bench.cases import Item
    from ..core.repair.bench.runner import Runner
    from ..core.repair.checkup import Finding
    from ..importers.bench_files.runs import RunFolder


def repair(
    services: Services, workspace: Workspace, recipe: Recipe, progress: Progress = lambda done, total: None
) -> Repair:
    return Repair(asker(services, workspace), recipe, progress)


def tainted_sentences(services: Services, workspace: Workspace, damage: Damage) -> list[tuple[str, str]]:
    """It gives the topic and the text of each dossier sentence that rests on the damage."""
    return sentences_on(services.paths, workspace.id, workspace.canvas, [damage.bad, *damage.echoes])


def blame(services: Services, workspace: Workspace, id: str, spec: str = "", cap: int | None = None) -> Blame:
    model = model_for(services.connections, workspace.canvas.node(id), spec)
    consultant = Consultant(services.store, services.connections, model, "blame", workspace.id, id)
    return Blame(workspace.canvas, id, consultant, cap)


def adviser(services: Services, workspace: Workspace, id: str) -> Consultant | None:
    """It is None until the user has chosen a decision model."""
    model = decision_model(services.connections, services.settings)
    if model is None:
        return None
    return Consultant(services.store, services.connections, model, "suggest", workspace.id, id)


async def suggested(
    services: Services, workspace: Workspace, canvas: Canvas, id: str, offered: list[Suggestion]
) -> tuple[list[Suggestion], str]:
    """The decision model chooses if there is one, and else the rule. A warning comes with them."""
    if consultant := adviser(services, workspace, id):
        return await suggestions.by_model(consultant, canvas, id, offered)
    return suggestions.by_rule(offered), ""


def findings(services: Services, workspace: Workspace) -> "list[Finding]":
    from ..core.repair.checkup import check_up  # It brings in networkx, which is slow to import.

    return check_up(workspace.canvas, gauge(services, workspace))


def benchmark(
    services: Services, out: Path, model: Model, suite: str, items: "Sequence[Item]", neutral: bool
) -> "tuple[Runner, RunFolder]":
    from ..core.base.text import count
    from ..core.repair.bench.runner import Runner, trials_left
    from ..importers.bench_files.runs import RunFolder

    folder = RunFolder(out, model, suite, items)
    about = f"{count(len(items), 'case')} of the suite {suite}" if suite else count(len(items), "case")
    consultant = Consultant(services.store, services.connections, model, "bench")
    return Runner(consultant, folder, trials_left(items, neutral, folder), about), folder
