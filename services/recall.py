"""These choose what memory adds to a question, search memory, and let it learn from an answer."""

import asyncio
from collections.abc import Callable, Sequence
from math import inf
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ..core.base.errors import Problem
from ..core.graph.recall import Recall
from ..core.jobs.consultant import Consultant, decision_model, decision_spec
from ..core.jobs.gauge import Gauge
from ..core.memory.recall import embedder, excerpts, related, vectors
from ..core.memory.recall.excerpts import Excerpt
from ..core.memory.recall.recaller import Recaller, learn_from
from ..core.memory.recall.shelf import Bounds, Shelf
from ..core.models import hub
from ..core.store.settings import Amount
from ..core.store.workspace import Workspace
from ..importers.agents.survey import LONG_BYTES, Paused
from .history import Index, refresh
from .home import Services

if TYPE_CHECKING:
    from ..core.memory.profile.judge import Learned
    from ..core.memory.recall.search import Found

_RELATED_TOKENS = 8000
_CATCH_UP_SECONDS = 1  # a command has no background, so it embeds a little before each question


def _recaller(services: Services, workspace: Workspace | None) -> Recaller:
    return Recaller(services.paths, services.store, services.connections, services.settings, workspace)


def refresh_words(services: Services, progress: Callable[[int, int], object] | None = None) -> None:
    """It brings the index up to date, and then the words that recall ranks by."""
    refresh(services, progress)
    _update_words(services, progress)


def refresh_first_words(services: Services, progress: Callable[[int, int], object]) -> bool:
    """It does as `refresh_words` does, but stops a long refresh after its most urgent logs.

    So recall has something to offer early. It returns False if the rest is still to be done.
    """

    def pausing(done: int, total: int) -> None:
        progress(done, total)
        # Only a whole refresh can tell that a worktree which is gone was an excluded project's.
        if LONG_BYTES <= done <= total // 2 and not services.settings.history.exclude:
            raise Paused

    whole = True
    try:
        refresh(services, pausing)
    except Paused:
        whole = False
    _update_words(services, progress)
    return whole


def _update_words(services: Services, progress: Callable[[int, int], object] | None) -> None:
    with Index(services, as_it_is=True) as index:
        excerpts.update(index, progress or services.on_indexing or (lambda done, total: None))


def has_embeddings(services: Services) -> bool:
    return embedder.is_on(services.paths.data)


async def download_embedder(services: Services) -> bool:
    """It switches embeddings on, and returns True so that a wait which was stopped can be told from it."""
    for file in embedder.FILES:
        await hub.download(file, services.paths)
    return True


def remove_embedder(services: Services) -> None:
    for file in embedder.FILES:
        try:
            file.path(services.paths).unlink(missing_ok=True)
        except OSError as error:
            raise Problem(
                f"Cannot delete {error.filename}: {error.strerror}. Mend that, and try again."
            ) from None


def embed(
    services: Services,
    progress: Callable[[int, int], object] = lambda done, total: None,
    seconds: float = inf,
) -> None:
    """It gives vectors to the turns that lack them, if embeddings are on."""
    if has_embeddings(services):
        with Index(services, as_it_is=True) as index:
            vectors.fill(index, progress, seconds)


def embedded(services: Services) -> tuple[int, int]:
    with Index(services, as_it_is=True) as index:
        return vectors.counts(index)


def shelf(
    services: Services,
    workspace: Workspace | None,
    question: str,
    everywhere: bool = False,
    amount: Amount | None = None,
    model: str = "",
) -> Shelf:
    """It holds all that recall may choose from, within the window of the model that will answer."""
    try:
        answerer = services.connections.resolve(model)
    except Problem:  # recall needs no model
        answerer = None
    gauge = Gauge.of(services.store, services.connections, answerer, workspace.id if workspace else "")
    recaller = _recaller(services, workspace)
    with Index(services, as_it_is=True) as index:
        return recaller.shelf(index, question, recaller.project(everywhere), gauge, amount)


def by_rule(services: Services, workspace: Workspace | None, offered: Shelf | None) -> Recall:
    """With no shelf, recall is off and only the profile comes."""
    return _recaller(services, workspace).by_rule(offered)


def needs_deciding(services: Services, offered: Shelf) -> bool:
    return bool(offered.has_choices and decision_spec(services.settings))


async def decided(services: Services, workspace: Workspace | None, offered: Shelf) -> Recall:
    return await _recaller(services, workspace).decided(offered)


def for_question(
    services: Services,
    workspace: Workspace | None,
    question: str,
    on: bool | None = True,
    everywhere: bool = False,
    amount: Amount | None = None,
    model: str = "",
) -> Recall:
    """It takes all the steps at once, for a caller that shows none of them. `on` is None for the setting."""
    if not (services.settings.memory.recall if on is None else on):
        return by_rule(services, workspace, None)
    refresh_words(services)
    try:
        embed(services, seconds=_CATCH_UP_SECONDS)
        warning = ""
    except Problem as problem:
        warning = f"Recall went by words alone. {problem}"
    found = asyncio.run(
        decided(services, workspace, shelf(services, workspace, question, everywhere, amount, model))
    )
    return replace(found, warning=f"{found.warning} {warning}".strip())


async def learn(services: Services, workspace: Workspace, id: str) -> "list[Learned]":
    return await learn_from(_recaller(services, workspace), id)


def search(services: Services, phrase: str) -> "Found":
    """It looks in every project, since nothing is sent."""
    from ..core.memory.recall.search import search

    if services.refreshes_index:
        refresh_words(services)
    with Index(services, as_it_is=True) as index:
        return search(services.paths, services.store, index, phrase)


def related_turns(
    services: Services, workspace: Workspace, question: str, terms: Sequence[str], everywhere: bool
) -> list[Excerpt]:
    with Index(services, as_it_is=True) as index:
        bounds = Bounds(services.store, index, workspace, _recaller(services, workspace).project(everywhere))
        return excerpts.rank(
            index, question, _RELATED_TOKENS, project=bounds.project, allowed=bounds.allows, terms=list(terms)
        )


async def more_terms(services: Services, workspace: Workspace, question: str) -> list[str]:
    connections = services.connections
    model = decision_model(connections, services.settings) or connections.resolve()
    return await related.expand(
        Consultant(services.store, connections, model, "recall", workspace.id), question
    )
