"""This command counts what was spent, and sets the daily budget."""

from typing import get_args

from ...core.base.errors import Problem
from ...core.usage import spending
from ...core.usage.budget import read_cost, read_tokens
from ..grammar import Args, UsageError, command, value
from ..invocation import Invocation


@command(
    value("canvas", "only this canvas, by its name or id", nargs="?"),
    value("--by", "day by default, or node for one canvas", choices=get_args(spending.Grouping)),
    value("--budget-tokens", "set the daily budget of tokens, such as 200k; 0 for none", metavar="N"),
    value("--budget-cost", "set the daily budget of cost, as providers report it; 0 for none", metavar="X"),
)
def run_usage(run: Invocation, args: Args) -> None:
    setting = _set_budget(run, args)
    canvas = None if args.canvas is None else run.services.store.find(args.canvas).id
    by: spending.Grouping = args.by or ("node" if canvas else "day")
    lines, budget = spending.spending(run.services.store, by, canvas), run.services.settings.budget
    whole, today = spending.total(lines), spending.today(run.services.store)
    document = {
        "by": by,
        "rows": [_row(line, by) for line in lines],
        "total": _figures(whole),
        "today": _figures(today),
        "budget": {"tokens": budget.tokens or None, "cost": budget.cost or None},
    }
    table = [] if setting and not args.by else [*_table(lines, whole, by), ""]
    run.report(document, *table, spending.standing(today, budget))


def _set_budget(run: Invocation, args: Args) -> bool:
    typed = (("tokens", args.budget_tokens, read_tokens), ("cost", args.budget_cost, read_cost))
    try:
        limits = {name: read(text) for name, text, read in typed if text is not None}
    except Problem as problem:
        raise UsageError(str(problem)) from None
    if limits and args.canvas is not None:
        raise UsageError("a budget is for all canvases together, so it takes no CANVAS")
    for name, limit in limits.items():
        run.services.save_setting(f"budget.{name}", limit)
    return bool(limits)


def _figures(tally: spending.Tally) -> dict[str, object]:
    return {"tokens": tally.tokens, **tally._asdict()}


def _row(line: spending.Line, by: spending.Grouping) -> dict[str, object]:
    place = {"canvas": line.canvas} if by == "node" else {}
    return {**place, by: line.key, "label": line.label, **_figures(line.tally)}


def _table(lines: list[spending.Line], whole: spending.Tally, by: spending.Grouping) -> list[str]:
    if not lines:
        return ["No model has been called."]
    figures = spending.aligned(lines, whole)
    labels = [f"{line.key}  {line.label}".strip() if by == "node" else line.label for line in lines]
    # A model's name or a node's id may come from a file, and hold a line break.
    rows = [
        f"{row}  {label}".replace("\n", " ")
        for row, label in zip(figures, [by, *labels, "in all"], strict=True)
    ]
    return [*rows, whole.legend] if whole.legend else rows
