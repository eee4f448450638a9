"""A recipe says what a repair would archive, keep and answer again.

`Repair` carries one out as a single undo step.
"""

import asyncio
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ..answers.asker import Asker
from ..answers.generation import Outcome
from ..answers.replay import Replay, Schedule
from ..base.text import count
from ..graph import edits
from ..graph.canvas import Canvas, Change
from ..graph.context import compile_request
from ..graph.model import Node, new_id
from ..store.workspace import Workspace
from .damage import Damage
from .echoes import Progress
from .sizes import request_sizes

Mode = Literal["source", "subgraph", "recompute", "smallest"]
Action = Literal["keep", "drop", "recompute"]
_STATE = "repair"


class Recipe(Struct):
    bad: str
    target: str
    actions: dict[str, Action]  # in dependency order. A follower that is not here is left as it is
    batch: str = ""
    operation: int = 0
    done: list[str] = []

    @property
    def dropped(self) -> list[str]:
        return [self.bad, *(id for id, action in self.actions.items() if action == "drop")]

    def prune(self, canvas: Canvas) -> Change:
        bad, *others = map(canvas.node, self.dropped)
        change = Change(f"repair after {edits.quoted(bad)}", self.target or bad.id)
        change.put(replace(bad.with_version(bad.active, mark="wrong"), archived=True))
        return change.put(*(replace(node, archived=True) for node in others))

    def due(self, canvas: Canvas) -> list[str]:
        """Returns the turns that are still to be asked."""
        done = set(self.done)
        ids = [id for id, action in self.actions.items() if action == "recompute" and id not in done]
        return [id for id in ids if id in canvas.nodes and not canvas.nodes[id].archived]

    def schedule(self, canvas: Canvas, progress: Progress) -> Schedule:
        ids = self.due(canvas)
        pruned = canvas.apply(self.prune(canvas)) if ids and not self.batch else canvas
        return Schedule(request_sizes(pruned, ids, progress))

    def saving(self, canvas: Canvas) -> int:
        """How much shorter the target's request gets."""
        if not self.target:
            return sum(node.tokens for node in map(canvas.node, self.dropped) if not node.archived)
        after = compile_request(canvas.apply(self.prune(canvas)), self.target, stale=())
        return compile_request(canvas, self.target, stale=()).tokens - after.tokens

    def warning(self, damage: Damage, done: bool = False) -> str:
        left = [id for id in damage.echoes if self.actions.get(id, "keep") == "keep"]
        values = dict.fromkeys(
            value for id in left for value in damage.echoes[id].repeats + damage.echoes[id].derives
        )
        verb = "would still echo" if not done else "still echoes" if len(left) == 1 else "still echo"
        return f"{count(len(left), 'turn')} {verb} it: {', '.join(list(values)[:6])}." if left else ""


def can_recompute(node: Node) -> bool:
    """A distillate needs the user's approval, so it is never asked for in passing."""
    return node.kind == "turn" and not node.condensed_from and bool(node.question.strip() and node.answer)


def recipe_for(canvas: Canvas, damage: Damage, mode: Mode) -> Recipe:
    def action(id: str) -> Action:
        node = canvas.nodes[id]
        if mode == "subgraph" or node.copied_from == damage.bad:
            return "drop"
        # An agent's answer records what happened, so it is asked again only if the user chooses that.
        askable = can_recompute(node) and node.version.origin != "agent"
        if mode == "recompute":
            return "recompute" if askable else "keep"
        if id not in damage.echoes:
            return "keep"
        return "recompute" if askable and not damage.echoes[id].in_question else "drop"

    return Recipe(
        damage.bad, damage.target, {} if mode == "source" else {id: action(id) for id in damage.followers}
    )


def unfinished(workspace: Workspace) -> Recipe | None:
    """A repair that was stopped or that failed, unless it has been undone."""
    recipe = workspace.store.recall(workspace.id, _STATE, Recipe, Recipe("", "", {}))
    live = recipe.bad in workspace.canvas.nodes and workspace.in_force(recipe.operation)
    return recipe if live and recipe.due(workspace.canvas) else None


class Repair(Replay):
    """Every step leaves a whole canvas: a turn has its old answer in use until the new one is complete."""

    def __init__(self, asker: Asker, recipe: Recipe, progress: Progress) -> None:
        super().__init__(asker, recipe.schedule(asker.workspace.canvas, progress))
        asking = f"asks {count(self.total, 'turn')} again, for ≈{self.plan.tokens:,} tokens"
        price = (
            f"archives {count(len(recipe.dropped), 'node')} and {asking if self.total else 'calls no model'}"
        )
        self.plan = self.plan._replace(summary=f"This {price}.")
        self.recipe = recipe
        self.archived: list[str] = []

    async def run(self) -> Outcome:
        recipe = self.recipe
        if not recipe.batch:
            await asyncio.to_thread(self._prune)
        kept: list[str] = []
        for id, action in recipe.actions.items():
            if id in self.schedule.sizes:
                await asyncio.to_thread(self._keep, kept)
                kept = []
                if not (outcome := await self._replay(id, recipe.batch)).answered:
                    return outcome
                recipe.done.append(id)
                await asyncio.to_thread(self._remember, recipe)
            elif action == "keep":
                kept.append(id)
        await asyncio.to_thread(self._keep, kept)
        await asyncio.to_thread(self._remember, None)
        return Outcome("done")

    def _prune(self) -> None:
        workspace, recipe, batch = self._asker.workspace, self.recipe, new_id()
        self.archived = [id for id in recipe.dropped if not workspace.canvas.node(id).archived]
        recipe.operation, recipe.batch = workspace.commit(recipe.prune, batch).operation, batch
        self._remember(recipe)

    def _keep(self, ids: list[str]) -> None:
        """Accepts kept answers.

        Otherwise later turns would be told that they are out of date, and stay stale.
        """
        workspace = self._asker.workspace
        canvas = workspace.canvas
        stale = [canvas.nodes[id] for id in ids if id in canvas.stale]
        if settled := [node.id for node in stale if not (node.condensed_from or node.running)]:
            workspace.commit(partial(edits.keep_answers, ids=settled), self.recipe.batch)

    def _remember(self, recipe: Recipe | None) -> None:
        workspace = self._asker.workspace
        workspace.store.remember(workspace.id, _STATE, recipe)
