"""What an ask brings in from memory: the one use case behind the composer and the command line."""

import sqlite3
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from ...base.errors import Problem
from ...base.paths import Paths
from ...graph.edits import recall_of
from ...graph.recall import Recall
from ...history.hits import Reading
from ...history.scope import sent_scope
from ...jobs.consultant import Consultant, decision_model
from ...jobs.gauge import Gauge
from ...models.connections import Connections
from ...store.settings import Amount, Settings
from ...store.store import Store
from ...store.workspace import Workspace
from .choice import by_model, by_rule, choose
from .shelf import Bounds, Shelf, ceiling, gather, profile_item

if TYPE_CHECKING:
    from ..profile.judge import Learned


class Recaller(NamedTuple):
    paths: Paths
    store: Store
    connections: Connections
    settings: Settings
    workspace: Workspace | None = None  # the canvas that is asked on

    def project(self, everywhere: bool = False) -> str:
        """The canvas's, or else the working folder's. Empty for every project."""
        return (
            ""
            if everywhere
            else sent_scope(self.store.project(self.workspace.id) if self.workspace else None)
        )

    def shelf(
        self,
        index: sqlite3.Connection,
        question: str,
        project: str,
        gauge: Gauge,
        amount: Amount | None = None,
    ) -> Shelf:
        """`gauge` is that of the model which will answer."""
        window = gauge.window and int(gauge.window / gauge.scale)
        with Reading(index):
            bounds = Bounds(self.store, index, self.workspace, project)
            return gather(
                self.paths, index, question, bounds, ceiling(amount or self.settings.memory.amount, window)
            )

    def by_rule(self, shelf: Shelf | None) -> Recall:
        """With no shelf, recall is off, and only the profile comes."""
        return self._with_profile(choose(shelf, by_rule(shelf)) if shelf else Recall())

    async def decided(self, shelf: Shelf) -> Recall:
        """By the decision model, if the user has chosen one."""
        try:
            model = decision_model(self.connections, self.settings)
        except Problem as problem:
            return replace(
                self.by_rule(shelf), warning=f"The rule chose, for want of the decision model. {problem}"
            )
        if model is None:
            return self.by_rule(shelf)
        canvas = self.workspace.id if self.workspace else ""
        consultant = Consultant(self.store, self.connections, model, "recall", canvas)
        gauge = Gauge.of(self.store, self.connections, model)
        return self._with_profile(choose(shelf, await by_model(shelf, consultant, gauge)))

    def _with_profile(self, recall: Recall) -> Recall:
        try:
            return replace(recall, items=profile_item(self.paths) + recall.items)
        except Problem as problem:
            return replace(recall, warning=f"{recall.warning} {problem}".strip())


async def learn_from(recaller: Recaller, id: str) -> "list[Learned]":
    """Let memory learn from a turn that has just been answered, and whose question was typed."""
    from ..profile.judge import learn

    paths, store, connections, settings, workspace = recaller
    if workspace is None or id not in workspace.canvas.nodes:
        return []
    recalled = "\n".join(item.text for item in recall_of(workspace.canvas, id).sent)
    return await learn(
        paths, store, connections, settings, workspace.id, workspace.canvas.nodes[id], recalled
    )
