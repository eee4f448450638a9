"""This module records and sums each call that reached a model: its tokens, and its cost where the provider
reports one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..base.errors import Problem
from ..base.text import count
from ..store import records
from ..store.settings import Budget
from ..store.store import Store
from ..text.tokens import estimate
from .budget import is_set, money

if TYPE_CHECKING:
    from ..models.call import Call

_ABSURD = 10**10


def count_call(store: Store, call: Call, sent: int, job: str, canvas: str = "", node: str = "") -> bool:
    """`sent` is our estimate, for a provider that reports no count. False if the store did not take it."""
    if not (call.usage or call.text or call.reasoning or call.finish_reason):
        return True
    # Some servers fill the counts with zeros or -1, and no request is empty.
    counted_in = call.input_tokens if 0 < (call.input_tokens or 0) < _ABSURD else None
    counted_out = call.output_tokens if 0 < (call.output_tokens or 0) < _ABSURD else None
    tokens_in, tokens_out = counted_in or sent, counted_out or estimate(call.text + call.reasoning)
    reported = (tokens_in, tokens_out) == (call.input_tokens, call.output_tokens)
    row = (
        date.today().isoformat(),
        job,
        canvas,
        node,
        call.model.spec,
        tokens_in,
        tokens_out,
        call.cost,
        reported,
        (call.cached_tokens or 0) if counted_in else 0,
    )
    try:
        with store.database.write() as connection:
            connection.execute("INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    except Problem:  # the answer matters more than its count
        return False
    return True


def check_counter(store: Store) -> Callable[[Call, int], None]:
    """Returns a function that counts the call which tests a connection."""

    def count(call: Call, sent: int) -> None:
        count_call(store, call, sent, "connect")

    return count


Grouping = Literal["day", "canvas", "node", "job", "model"]

_SUMS = """count(*), total(input * reported), total(output * reported), total(NOT reported),
    total(input * (NOT reported)), total(output * (NOT reported)), count(cost), total(cached * reported),
    sum(cost)"""


class Tally(NamedTuple):
    calls: int = 0
    input: int = 0  # as providers reported
    output: int = 0
    estimated_calls: int = 0  # those that they gave no whole count for
    estimated_input: int = 0
    estimated_output: int = 0
    costed_calls: int = 0
    cached: int = 0  # of `input`, what providers read from their caches
    cost: float | None = None

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.estimated_input + self.estimated_output

    @property
    def cells(self) -> dict[str, str]:
        """Returns the figures by their headings."""
        reported = self.calls > self.estimated_calls
        more = "+" if self.costed_calls < self.calls else ""
        return {
            "calls": f"{self.calls:,}",
            "in": f"{self.input:,}" if reported else "-",
            "cached": f"{self.cached:,}" if self.cached else "-",
            "out": f"{self.output:,}" if reported else "-",
            "estimated": f"≈{self.estimated_input + self.estimated_output:,}"
            if self.estimated_calls
            else "-",
            "cost": "-" if self.cost is None else f"{self.cost:,.4f}{more}",
        }

    @property
    def legend(self) -> str:
        notes = []
        if self.estimated_calls:
            notes.append(
                f"≈ is our estimate, in and out, for {count(self.estimated_calls, 'call')} with no count."
            )
        if self.cached:
            notes.append(
                f"{self.cached / self.input:.0%} of the input was read from a cache, which costs less."
            )
        if 0 < self.costed_calls < self.calls:
            notes.append("+ means that some calls reported no cost.")
        return " ".join(notes)


class Line(NamedTuple):
    key: str  # a day, a job, a model, or the id of a canvas or a node
    label: str
    tally: Tally
    canvas: str = ""
    gone: bool = False  # its canvas or node is no longer there


def spending(store: Store, by: Grouping, canvas: str | None = None) -> list[Line]:
    """The newest day first, and otherwise the heaviest."""
    keys = {"node": "node, canvas", "canvas": "canvas, canvas"}.get(by, f"{by}, ''")
    sql = f"SELECT {keys}, {_SUMS} FROM usage WHERE ? IS NULL OR canvas = ? GROUP BY 1, 2"
    lines = [
        Line(key, key, Tally(*map(int, sums))._replace(cost=cost), of)
        for key, of, *sums, cost in store.database.query(sql, canvas, canvas)
    ]
    if by == "day":
        return sorted(lines, key=lambda line: line.key, reverse=True)
    if by in ("canvas", "node"):
        lines = _named(store, lines, by, canvas)
    return sorted(lines, key=lambda line: (-line.tally.tokens, line.label))


def _named(store: Store, lines: list[Line], by: Grouping, canvas: str | None) -> list[Line]:
    live = {entry.id: entry.name for entry in store.canvases()}
    deleted = {entry.id: f"{entry.name} (deleted)" for entry in store.canvases(deleted=True)}
    names = {"": "(no canvas)"} | deleted | live

    def named(line: Line) -> Line:
        name, gone = names.get(line.canvas, "(an erased canvas)"), line.canvas not in live
        if by == "canvas" or not line.canvas:
            return line._replace(label=name, gone=gone and bool(line.canvas))
        title = _title(store, line.canvas, line.key) if line.key else "(no node)"
        label = "(a removed node)" if title is None else title
        if canvas is None:
            label += f" · {name}"
        return line._replace(label=label, gone=gone or title is None)

    return list(map(named, lines))


def _title(store: Store, canvas: str, node: str) -> str | None:
    sql = "SELECT body FROM records WHERE canvas = ? AND kind = 'node' AND id = ? AND body NOT NULL"
    rows = store.database.query(sql, canvas, node)
    return records.decode_node(rows[0][0]).title if rows else None


def total(lines: Sequence[Line]) -> Tally:
    counts = [sum(column) for column in zip(*(line.tally[:-1] for line in lines), strict=True)]
    costs = [line.tally.cost for line in lines if line.tally.cost is not None]
    return Tally(*counts)._replace(cost=sum(costs) if costs else None)


def today(store: Store) -> Tally:
    return total([line for line in spending(store, "day") if line.key == date.today().isoformat()])


def standing(spent: Tally, budget: Budget) -> str:
    """A day's spending against the budget, in one line."""
    tokens = f"≈{spent.tokens:,}" if spent.estimated_calls else f"{spent.tokens:,}"
    if budget.tokens:
        tokens += f" of {budget.tokens:,}"
    cost = ""
    if budget.cost or spent.cost:
        limit = f" of {money(budget.cost)}" if budget.cost else ""
        cost = f", and {money(spent.cost or 0)}{limit} in cost"
    line = f"Today: {tokens} tokens{cost}."
    return line if is_set(budget) else f"{line} There is no daily budget."


def aligned(lines: Sequence[Line], whole: Tally) -> list[str]:
    """Returns the headings, each line's figures and their sums, in columns that are flush right."""
    headings = [name for name in whole.cells if name != "cached" or whole.cached]
    figures = [*(line.tally.cells for line in lines), whole.cells]
    rows = [headings, *([cells[name] for name in headings] for cells in figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]
