"""A replay answers stale turns again. It goes in dependency order, so that each builds on fresh answers."""

from collections.abc import Container, Iterable
from functools import partial
from typing import NamedTuple

from ..base.errors import Problem
from ..base.text import count
from ..graph.canvas import Canvas
from ..graph.context import compile_request
from ..graph.dependencies import dependency_graph, in_order
from ..graph.model import Node, new_id
from ..graph.staleness import with_followers
from ..jobs.gauge import Gauge
from ..jobs.job import Plan
from .answer import Answering
from .asker import Asker
from .generation import Outcome


class Schedule(NamedTuple):
    sizes: dict[str, int]  # our estimate of each turn's request, in the order that they will run
    waiting: int = 0  # stale distill nodes and the turns behind them, which are left out
    only: Container[str] | None = None  # the turns that it was chosen from, if not all

    @property
    def left_out(self) -> str:
        if not self.waiting:
            return ""
        return f"{count(self.waiting, 'turn')} left out, behind a stale distillate. Redo it, or keep it."


def schedule_replay(canvas: Canvas, only: Container[str] | None = None) -> Schedule:
    stale = {id for id in canvas.stale if not canvas.nodes[id].archived and (only is None or id in only)}
    # A distillate needs the user's approval, and until then what is built on it would stay stale.
    waiting = with_followers(canvas, set(canvas.stale & canvas.distilled)) & stale
    due = [id for id in in_order(canvas, dependency_graph(canvas)) if id in stale and id not in waiting]
    sizes = schedule_for(canvas, [id for id in due if canvas.nodes[id].question.strip()]).sizes
    return Schedule(sizes, len(waiting), only)


def sent_to(canvas: Canvas, id: str) -> set[str]:
    """Returns a turn and all that it rests on, which is what must be answered again to make it fresh."""
    import networkx

    return {id, *networkx.ancestors(dependency_graph(canvas), id)}


def schedule_for(canvas: Canvas, ids: list[str]) -> Schedule:
    sizes: dict[str, int] = {}
    for id in ids:
        sizes[id] = _size(canvas, canvas.nodes[id], sizes)
    return Schedule(sizes)


def _size(canvas: Canvas, node: Node, known: dict[str, int]) -> int:
    """By the time a turn runs, those before it are fresh, so no stale notice is counted."""
    parents = canvas.parents[node.id]
    # Compiling each turn of a long chain would be quadratic; a plain follow-up only adds two messages.
    if len(canvas.incoming[node.id]) == len(parents) == 1 and parents[0] in known:
        parent = canvas.nodes[parents[0]]
        same_rules = node.signposted == parent.signposted
        extras = node.recall or parent.recall or node.tools or parent.tools
        if node.plain and parent.plain and same_rules and not extras:
            return known[parent.id] + parent.answer_tokens + node.question_tokens
    return compile_request(canvas, node.id, stale=()).tokens


def plan_of(asker: Asker, schedule: Schedule) -> Plan:
    """It has an outlay for each turn, and supposes that the new answers are as long as the old."""
    nodes, gauges = asker.workspace.canvas.nodes, dict[object, Gauge]()
    outlays = []
    for id, size in schedule.sizes.items():
        node = nodes[id]
        if (pin := (node.model, node.server, node.model_suggested)) not in gauges:
            gauges[pin] = asker.gauge_for(node)
        outlays.append(gauges[pin].outlay([size], node.answer_tokens, id))
    sent, written = sum(each.sent for each in outlays), sum(each.written or 0 for each in outlays)
    turns = count(len(outlays), "stale turn")
    summary = f"Replaying {turns} sends ≈{sent:,} tokens and gets ≈{written:,} back."
    return Plan(tuple(outlays), f"{summary} {tools_warning(asker.workspace.canvas, schedule.sizes)}".strip())


def tools_warning(canvas: Canvas, ids: Iterable[str]) -> str:
    if number := sum(bool(canvas.nodes[id].tools) for id in ids):
        return f"Tools are called again for {count(number, 'turn')}, and each round of calls adds to that."
    return ""


class Replay(Answering):
    """Runs the turns of a schedule and no others, as one undo step. What a stop leaves out stays stale."""

    doing = "replaying"
    is_one_step = True

    def __init__(self, asker: Asker, schedule: Schedule) -> None:
        super().__init__()
        self.schedule, self.plan, self.total = schedule, plan_of(asker, schedule), len(schedule.sizes)
        self.replayed: list[str] = []
        self.notices: dict[str, str] = {}  # by turn
        self._asker = asker

    def holds(self) -> bool:
        """Tells whether the turns and their sizes are unchanged, since approval may have taken a while."""
        self._asker.workspace.refresh()
        return schedule_replay(self._asker.workspace.canvas, self.schedule.only).sizes == self.schedule.sizes

    async def run(self) -> Outcome:
        batch = new_id()
        for id in self.schedule.sizes:
            if not (outcome := await self._replay(id, batch)).answered:
                return outcome
        return Outcome("done")

    async def _replay(self, id: str, batch: str) -> Outcome:
        node = self._asker.workspace.canvas.nodes.get(id)
        if self.stopped:
            return Outcome("stopped", "Stopped before the end.")
        if node is None or node.archived:
            return Outcome("done")
        try:
            generation = await self._begin(partial(self._asker.replay, id, batch))
        except Problem as problem:
            return Outcome("failed", str(problem))
        if (outcome := await self._finish(generation)).answered:
            self.replayed.append(id)
            self.done += 1
            if outcome.notice:
                self.notices[id] = outcome.notice
        return outcome
