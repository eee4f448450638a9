"""This module judges whether some work would pass the daily budget, before anything is sent."""

import math
import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from ..base.errors import Problem
from ..models.catalogue import backend_of
from ..models.endpoint import Model
from ..store.settings import Budget
from ..store.store import Store

_WAIVED = "budget waived"
_RECENT_CALLS = 50
# A cached token costs about this share of a fresh one. A forecast cannot count on the cache.
_CACHED_PRICE = 0.1
_UNITS = {"": 1, "k": 1000, "m": 1_000_000}
_AMOUNT = re.compile(r"((?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?) ?([km]?)", re.ASCII)
_LARGEST = 10**12


class Outlay(NamedTuple):
    """What some calls to one model would take, in that model's own tokens."""

    model: Model | None
    calls: int
    sent: int
    written: int | None = None  # None if only the model's habits can tell
    too_long: int = 0  # calls that do not fit the window
    subject: str = ""  # the turn that is answered


def is_set(budget: Budget) -> bool:
    return bool(budget.tokens or budget.cost)


def money(amount: float) -> str:
    """Formats a cost with no currency, since providers name none. Most calls cost less than a cent."""
    if 0 < amount < 0.00005:
        return "<0.0001"
    return f"{amount:,.4f}" if round(amount, 4) != round(amount, 2) and amount < 100 else f"{amount:,.2f}"


def spent_today(store: Store) -> tuple[int, float]:
    """Tokens in and out, estimates included, and the cost that providers reported."""
    sql = "SELECT total(input) + total(output), total(cost) FROM usage WHERE day = ?"
    tokens, cost = store.database.query(sql, date.today().isoformat())[0]
    return int(tokens), cost


def overrun(store: Store, budget: Budget, outlays: Sequence[Outlay]) -> str:
    """A warning if the outlays would pass the budget, each judged by its own model; else empty."""
    if not (is_set(budget) and outlays):
        return ""
    habits = {model: _habits(store, model) for model in {each.model for each in outlays}}
    tokens, cost, unknown = 0, 0.0, False
    for each in outlays:
        reply, rate = habits[each.model]
        size = each.sent + (round(reply * each.calls) if each.written is None else each.written)
        tokens, cost, unknown = tokens + size, cost + size * (rate or 0), unknown or rate is None
    spent, paid = spent_today(store)
    if budget.tokens and spent + tokens > budget.tokens:
        passes = "is used up" if spent >= budget.tokens else "would be passed"
        return (
            f"Today's budget of {budget.tokens:,} tokens {passes}: "
            f"{spent:,} are spent, and this takes ≈{tokens:,}."
        )
    # A model that is known to cost nothing cannot pass a budget of cost, however much is spent.
    if budget.cost and (cost or unknown) and paid + cost >= budget.cost:
        passes = "is used up" if paid >= budget.cost else "would be passed"
        price = f"≈{money(cost)}" if cost else "an unknown amount"
        return (
            f"Today's budget of {money(budget.cost)} in cost {passes}: "
            f"{money(paid)} is spent, and this costs {price}."
        )
    return ""


def waive(store: Store, budget: Budget) -> None:
    """A waiver is for one day and one budget, since a new limit is meant to be kept."""
    store.remember("", _WAIVED, f"{date.today().isoformat()} {budget}")


def is_waived(store: Store, budget: Budget) -> bool:
    return store.recall("", _WAIVED, str, "") == f"{date.today().isoformat()} {budget}"


def _habits(store: Store, model: Model | None) -> tuple[float, float | None]:
    """From a model's recent calls: the length of a reply, and the cost of a fresh token if it reports one."""
    rows = store.database.query(
        "SELECT input - cached * ?, output, cost FROM usage WHERE model = ? AND job != 'connect' "
        "ORDER BY rowid DESC LIMIT ?",
        1 - _CACHED_PRICE,
        model.spec if model else "",
        _RECENT_CALLS,
    )
    reply = sum(written for _, written, _ in rows) / max(1, len(rows))
    if priced := [(sent + written, cost) for sent, written, cost in rows if cost is not None]:
        return reply, sum(cost for _, cost in priced) / max(1, sum(tokens for tokens, _ in priced))
    return reply, 0 if model and backend_of(model.endpoint).is_free else None


def read_tokens(typed: str) -> int:
    """A budget as people type it. Zero is none."""
    if (amount := _amount(typed)) is None or not math.isclose(amount, round(amount)):
        raise Problem("A budget of tokens is a whole number, such as 200000, 200k or 1.5M; 0 for none.")
    return round(amount)


def read_cost(typed: str) -> float:
    if (amount := _amount(typed.strip().removeprefix("$"))) is None:
        raise Problem("A budget of cost is a number, such as 5 or 0.50; 0 for none.")
    return amount


def _amount(typed: str) -> float | None:
    text = typed.strip().lower().replace("_", "")
    if text in ("", "none", "off"):
        return 0
    found = _AMOUNT.fullmatch(text)
    amount = float(found[1].replace(",", "")) * _UNITS[found[2]] if found and found[1] else None
    return amount if amount is not None and amount <= _LARGEST else None
