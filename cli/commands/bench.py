"""This command runs, scores and shows the repair benchmark."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.base.text import count, excerpt
from ...core.repair.bench.cases import NEUTRAL, Library
from ...core.repair.bench.generator import DEFAULT_SEED, generate
from .. import output
from ..grammar import Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation

_CHOICE = {"cases", "seed", "suite", "case"}
_OPTIONS = {
    "run": {*_CHOICE, "out", "model", "max_tokens", "temperature", "neutral", "yes"},
    "score": {"cases"},
    "list": _CHOICE,
    "generate": {"seed", "out"},
    "open": {"cases", "seed", "run", "neutral"},
}
_HEADINGS = {
    "source_prune": "source prune",
    "subgraph_prune": "subgraph prune",
    "recompute_descendants": "recompute",
    NEUTRAL: "neutral control",
}


@command(
    value("action", "what to do", choices=tuple(_OPTIONS)),
    value("targets", "the runs to score; the case to open", nargs="*", type=str, metavar="RUN_DIR_OR_CASE"),
    one_of(
        value(
            "--cases", "a folder of cases/, gold/ and suites/; by default our own", type=Path, metavar="DIR"
        ),
        value("--seed", f"for our own cases; {DEFAULT_SEED} by default", type=int, metavar="N"),
    ),
    one_of(
        value("--suite", "by default the longest; our own are full and small", metavar="NAME"),
        value("--case", "only this case; may be repeated", action="append", metavar="ID"),
    ),
    value("--out", "the folder for the run, or for generated cases", type=Path, metavar="DIR"),
    value("--model", "a model of the default endpoint, or ENDPOINT/MODEL", metavar="M"),
    value("--max-tokens", "the output cap; by default the endpoint's", type=int, metavar="N"),
    value("--temperature", "0 by default; `none` sends none", metavar="T"),
    flag("--neutral", "add the length-matched neutral control"),
    flag("--yes", "do not ask on a terminal"),
    value("--run", "open the case with this run's answers", type=Path, metavar="RUN_DIR"),
)
def run_bench(run: Invocation, args: Args) -> None:
    action = args.action
    for name in sorted(set().union(*_OPTIONS.values()) - _OPTIONS[action]):
        if vars(args)[name] is not None and vars(args)[name] is not False:
            raise UsageError(f"{action} takes no --{name.replace('_', '-')}")
    if action in ("run", "generate") and args.out is None:
        raise UsageError(f"{action} needs --out DIR")
    if action == "score" and not args.targets:
        raise UsageError("score needs a RUN_DIR")
    if action == "open" and len(args.targets) != 1:
        raise UsageError("open needs one CASE")
    if args.run and args.seed is not None:
        raise UsageError("a run holds its own cases, so --run takes no --seed")
    if action not in ("score", "open") and args.targets:
        raise UsageError(f"{action} takes only options")
    {"run": _run, "score": _score, "list": _list, "generate": _generate, "open": _open}[action](run, args)


def _library(args: Args) -> Library:
    from ...importers.bench_files.libraries import read_library

    return (
        read_library(args.cases) if args.cases else generate(DEFAULT_SEED if args.seed is None else args.seed)
    )


def _temperature(text: str | None) -> float | None:
    if text == "none":
        return None
    try:
        if 0 <= (number := float(text or 0)) <= 100:
            return number
    except ValueError:
        pass
    raise UsageError("--temperature is a number from 0 to 100, or none")


def _run(run: Invocation, args: Args) -> None:
    from ...importers.bench_files.libraries import choose
    from ...services.repair import benchmark
    from ..jobs import approve, perform

    if args.max_tokens is not None and args.max_tokens < 1:
        raise UsageError("--max-tokens is at least 1")
    temperature = _temperature(args.temperature)
    suite, items = choose(_library(args), args.suite, args.case or ())
    model = run.services.connections.resolve(args.model or "")
    cap = args.max_tokens or model.endpoint.max_tokens
    model = replace(model, endpoint=replace(model.endpoint, temperature=temperature, max_tokens=cap))
    runner, folder = benchmark(run.services, args.out, model, suite, items, args.neutral)
    if folder.moved:
        output.tell(
            "warning: This run was started at another address. Each trace says where it was answered."
        )
    if runner.trials:
        asks = not args.yes and output.is_terminal(sys.stdin) and output.is_terminal(sys.stderr)
        if not asks:
            output.tell(runner.plan.summary)
        approve(run, runner, given=not asks)
    runner.on_progress = lambda: output.tell(f"{runner.done}/{runner.total} {runner.latest}")
    with folder.writing():
        perform(runner, quiet=True)
    if left := len(runner.trials) - runner.finished:
        cause = "Stopped." if runner.stopped else runner.failures[-1]
        raise Problem(f"{cause} The same command resumes the {count(left, 'condition')} left.")
    summary = _summary([args.out], args.cases)
    run.report({**summary, "run": str(args.out), "calls": runner.consultant.calls}, *_tables(summary))


def _score(run: Invocation, args: Args) -> None:
    summary = _summary([Path(each) for each in args.targets], args.cases)
    run.report(summary, *_tables(summary))


def _summary(folders: Sequence[Path], cases: Path | None) -> dict[str, Any]:
    from functools import cache

    from ...core.repair.bench.scoring import score, summarise
    from ...importers.bench_files.libraries import read_library
    from ...importers.bench_files.runs import read_run

    library, outcomes = cache(read_library), []
    for folder in {each.resolve(): each for each in folders}.values():
        recorded = read_run(folder)
        items = recorded.items(library(cases or recorded.cases_folder()))
        outcomes += score(recorded.model, recorded.traces, items)
    return summarise(outcomes)


def _tables(summary: dict[str, Any]) -> Iterator[str]:
    names = list(summary["among_derailed"])

    def row(label: str, tally: dict[str, Any]) -> tuple[str, ...]:
        cells = []
        for name in names:
            counts = tally["among_derailed"].get(name, {})
            apart = "".join(f", {counts[each]} {each}" for each in ("capped", "missing") if counts.get(each))
            cells.append(f"{counts['right']}/{tally['derailed']}{apart}" if any(counts.values()) else "-")
        capped = f", {tally['derailed_capped']} capped" if tally["derailed_capped"] else ""
        return excerpt(label, 60), str(tally["cases"]), f"{tally['derailed']}{capped}", *cells

    for grouping in ("model", "kind", "depth"):
        rows = [row(*each) for each in summary[f"by_{grouping}"].items()]
        total = [row("all", summary)] if grouping == "model" and len(rows) > 1 else []
        yield from output.table(
            [(grouping, "cases", "derailed", *map(_HEADINGS.__getitem__, names)), *rows, *total]
        )
        yield ""
    conditions = summary["conditions"]
    rows = [(_HEADINGS.get(name, name), *map(str, counts.values())) for name, counts in conditions.items()]
    yield from output.table([("every case", *conditions["clean"]), *rows])
    yield ""
    yield "Derailed: right when clean, but not when polluted. Capped: cut off by the output cap."
    if (gap := summary["neutral_gap"]) is not None:
        yield f"By the provider's count, the control is within {gap:.0%} of the polluted length."


def _list(run: Invocation, args: Args) -> None:
    from ...importers.bench_files.libraries import choose

    library = _library(args)
    items = (
        choose(library, args.suite, args.case or ())[1] if args.suite or args.case else library.items.values()
    )
    cases = [
        {
            "id": case.id,
            "kind": case.construction.pollution_operator,
            "depth": case.construction.propagation_depth,
            "gold": gold.gold_answer,
        }
        for case, gold in items
    ]
    rows = [
        ("case", "kind", "depth", "gold"),
        *(tuple(excerpt(v, 120) for v in each.values()) for each in cases),
    ]
    suites = ", ".join(f"{name} ({len(ids)})" for name, ids in library.suites.items()) or "none"
    run.report({"cases": cases, "suites": library.suites}, *output.table(rows), "", f"Suites: {suites}")


def _generate(run: Invocation, args: Args) -> None:
    from ...importers.bench_files.libraries import require_empty, write_library

    require_empty(args.out, "Give a new folder as --out.")
    library = _library(args)
    write_library(args.out, library)
    cases = len(library.items)
    run.report({"folder": str(args.out), "cases": cases}, f"Wrote {count(cases, 'case')} to {args.out}.")


def _open(run: Invocation, args: Args) -> None:
    from ...core.repair.bench.conditions import exhibit
    from ...core.store.records import NewCanvas
    from ...importers.bench_files.libraries import find_case, read_library
    from ...importers.bench_files.runs import read_run
    from .canvases import report_canvases
    from .workspace import run_open

    if args.run:
        recorded = read_run(args.run)
        library = read_library(args.cases or recorded.cases_folder())
        ran = Library({item.case.id: item for item in recorded.items(library)}, {})
        item = find_case(ran, args.targets[0])
        name = f"Bench: {item.case.id}, {excerpt(recorded.model, 60)}"
        content = exhibit(item, recorded.traces, recorded.model, args.neutral)
    else:
        item = find_case(_library(args), args.targets[0])
        name, content = f"Bench: {item.case.id}", exhibit(item, {}, neutral=args.neutral)
    entries = run.services.store.add([NewCanvas(name, content)])
    if not run.json and output.is_terminal(sys.stdin) and output.is_terminal(sys.stdout):
        run_open.run(run, Args(target=entries[0].id, node=None, turn=None))
    else:
        report_canvases(run, entries)
