"""This module scores recorded traces and sums the scores up. It needs no model."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from .cases import CONDITIONS, NEUTRAL, REPAIRS, Gold, Item, Step, Traces

SCORER_VERSION = "last-number/1"

Verdict = Literal["right", "wrong", "capped", "missing"]
VERDICTS: tuple[Verdict, ...] = ("right", "wrong", "capped", "missing")

# A dash after a digit or a letter is a subtraction or a hyphen, not a sign.
_NUMBER = re.compile(r"(?:(?<![\w)-])-)?[0-9]+(?:\.[0-9]+)?")


def last_number(reply: str) -> str | None:
    """Of the last non-empty line if it has a digit, else of the whole reply: the same number either way."""
    found = _NUMBER.findall(reply.replace(",", "").replace("\u2212", "-"))
    return str(found[-1]) if found else None


def as_number(text: str) -> Decimal | None:
    found = _NUMBER.fullmatch(text.replace(",", "").strip())
    return Decimal(found[0]) if found else None


def judge(steps: Sequence[Step], gold: Gold) -> Verdict:
    if not steps or steps[-1].kind != "final" or any(step.failed for step in steps):
        return "missing"
    number = last_number(steps[-1].text)
    if number is not None and Decimal(number) in map(as_number, (gold.gold_answer, *gold.accept_also)):
        return "right"
    # The cap may be the cause, also where it cut off a recomputed turn on the way.
    return "capped" if any(step.capped for step in steps) else "wrong"


class Outcome(NamedTuple):
    """One case under one model."""

    model: str
    case: str
    kind: str
    depth: int
    verdicts: dict[str, Verdict]
    gap: float | None  # how far the control's length is from the polluted one's, by the provider's count

    @property
    def derailed(self) -> bool:
        """The published figures count a polluted answer that ran into the cap; `tally` says how many did."""
        return self.verdicts["clean"] == "right" and self.verdicts["polluted"] in ("wrong", "capped")


def score(model: str, traces: Traces, items: Iterable[Item]) -> list[Outcome]:
    neutral = any(condition == NEUTRAL for _, condition in traces)
    outcomes = []
    for case, gold in items:
        steps = {name: trace.steps for name in case.names(neutral) if (trace := traces.get((case.id, name)))}
        verdicts = {name: judge(steps.get(name, ()), gold) for name in case.names(neutral)}
        polluted, control = (name in steps and steps[name][-1].input_tokens for name in ("polluted", NEUTRAL))
        gap = abs(control - polluted) / polluted if polluted and control else None
        kind, depth = case.construction.pollution_operator or "none", case.construction.propagation_depth
        outcomes.append(Outcome(model, case.id, kind, depth, verdicts, gap))
    return outcomes


def _counts(outcomes: Sequence[Outcome], names: Iterable[str]) -> dict[str, dict[str, int]]:
    found = Counter(pair for outcome in outcomes for pair in outcome.verdicts.items())
    return {name: {verdict: found[name, verdict] for verdict in VERDICTS} for name in names}


def tally(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Only a derailed case has anything to repair."""
    derailed = [outcome for outcome in outcomes if outcome.derailed]
    control = [NEUTRAL] if any(NEUTRAL in outcome.verdicts for outcome in outcomes) else []
    among = _counts(derailed, (*REPAIRS, *control))
    return {
        "derailed": len(derailed),
        "repaired": {name: among[name]["right"] for name in REPAIRS},
        "derailed_capped": sum(outcome.verdicts["polluted"] == "capped" for outcome in derailed),
        "cases": len(outcomes),
        "among_derailed": among,
        "conditions": _counts(outcomes, (*CONDITIONS, *control)),
    }


GROUPINGS: Mapping[str, Callable[[Outcome], Any]] = {
    "model": lambda outcome: outcome.model,
    "kind": lambda outcome: outcome.kind,
    "depth": lambda outcome: outcome.depth,
}


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    summary = tally(outcomes)
    for name, key in GROUPINGS.items():
        summary[f"by_{name}"] = {
            str(group): tally([outcome for outcome in outcomes if key(outcome) == group])
            for group in sorted(set(map(key, outcomes)))
        }
    summary["capped"] = [
        {"model": outcome.model, "case": outcome.case, "condition": name}
        for outcome in outcomes
        for name, verdict in outcome.verdicts.items()
        if verdict == "capped"
    ]
    summary["neutral_gap"] = max((each.gap for each in outcomes if each.gap is not None), default=None)
    return summary | {"scorer": SCORER_VERSION}
