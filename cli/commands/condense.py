"""These commands condense a canvas, and test the result."""

from functools import partial
from pathlib import Path

from ...core.base.errors import Problem
from ...core.base.files import write_text
from ...core.base.text import count
from ...core.condense import twins
from ...core.condense.distiller import Distiller
from ...core.condense.losses import Check, check, listed
from ...core.condense.review import Distillate, Review
from ...core.condense.runs import Run, scan, why_none
from ...core.graph import edits
from ...core.graph.compare import diff_text
from ...core.materials.drafts import Draft
from ...core.models.endpoint import Model
from ...core.store.workspace import Workspace
from ...services import answers, condense
from .. import output
from ..grammar import CANVAS, MODEL, NODE, Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from ..jobs import approve, perform
from ..stdin import text_of
from .requests import marked_diff


@command(
    CANVAS,
    one_of(
        flag("--list", "list the runs and what each would save; calls no model"),
        value("--write", "distil the runs, and write the review to a new file", type=Path, metavar="FILE"),
        value("--apply", "build from the runs that an edited review approves", type=Path, metavar="FILE"),
        value("--redo", "distil the run behind a distill node again", metavar="NODE"),
        value("--archive-original", "archive the tree that NODE's was condensed from", metavar="NODE"),
    ),
    value(
        "--fit", "only the fewest, oldest runs that bring a request within N tokens", type=int, metavar="N"
    ),
    value(
        "--for",
        "with --fit, the turn after which you would ask; by default the newest",
        dest="target",
        metavar="NODE",
    ),
    flag("--yes", "approve every distillate unseen"),
    one_of(flag("--extract", "use each run's brief, and call no model"), MODEL),
    value(
        "--note", "an instruction for the model; every run is then distilled anew", default="", metavar="TEXT"
    ),
)
def run_condense(run: Invocation, args: Args) -> None:
    if args.note and args.extract:
        raise UsageError("--note is for a model, and --extract calls none")
    workspace = run.workspace(args.canvas)
    if args.archive_original is not None:
        id = workspace.canvas.resolve(args.archive_original)
        run.report_edit(workspace.commit(partial(twins.archive_original, id=id)))
        return
    if args.redo is not None:
        _redo(run, args, workspace)
        return
    review = Review(workspace)
    if args.fit is not None and not args.apply:
        _fit(run, review, args)
    elif args.target is not None:
        raise UsageError("--for goes with --fit")
    if args.apply:
        from ...importers.exports.review_file import apply_review

        apply_review(review, args.apply)
        _build(run, review)
    elif args.list or not review.runs:
        _list(run, review, {} if args.list else {"distilled": [], "copies": {}})
    elif args.write:
        from ...importers.exports.review_file import write_review

        if args.write.is_file():
            raise Problem(f"{args.write} is there already, and may hold your edits. Choose a new name.")
        _distil(run, args, review, approving=False)
        write_text(args.write, write_review(review))
        run.report(
            {"file": str(args.write), "runs": _runs(review)}, f"Wrote {args.write}. Edit it, then --apply it."
        )
    else:
        _distil(run, args, review, approving=True)
        for each in review.runs:
            review.approve(each)
        _build(run, review)


@command(CANVAS, NODE, value("question", "the question; - reads stdin"))
def run_compare(run: Invocation, args: Args) -> None:
    workspace = run.workspace(args.canvas)
    question = edits.require_text(text_of(args.question), "question")
    comparison = condense.comparison(run.services, workspace, workspace.canvas.resolve(args.node), question)
    original, condensed = comparison.original, comparison.condensed
    approve(run, comparison, given=True)
    perform(comparison, quiet=True)
    if condensed.outcome and not condensed.answered:
        raise Problem(condensed.outcome.notice)
    document, lines = {}, []
    for side in (original, condensed):
        assert side.generation and side.outcome
        id = None if side.outcome.withdrawn else side.generation.node
        notice = side.outcome.notice
        document[side.name.lower()] = {"id": id, "answer": side.text, "tokens": side.tokens, "notice": notice}
        lines += output.section(
            f"{side.name}, ≈{side.tokens:,} tokens", "\n".join(filter(None, (side.text, notice)))
        )
    if original.answered:
        same = original.text == condensed.text
        lines += output.section(
            "Difference", "None." if same else marked_diff(diff_text(original.text, condensed.text))
        )
    offer = (
        f"`thoughtdag condense CANVAS --archive-original {condensed.draft.parents[0]}` archives the original."
    )
    run.report(document, *lines[1:], "", offer)
    if original.outcome and not original.answered and not original.outcome.withdrawn:
        raise Problem(f"The original gave no whole answer. {original.outcome.notice}")


def _fit(run: Invocation, review: Review, args: Args) -> None:
    canvas = review.canvas
    if not review.runs:
        return
    originals = [node for node in canvas.nodes.values() if not (node.copied_from or node.condensed_from)]
    newest = max(originals or canvas.nodes.values(), key=lambda node: node.order).id
    request = Draft("", (newest if args.target is None else canvas.resolve(args.target),)).preview(canvas)
    gauge = answers.gauge(run.services, review.workspace)
    reached = gauge.price(review.fit(request, int(args.fit / gauge.scale)))
    if reached > args.fit:
        output.tell(
            f"warning: Condensing reaches ≈{reached:,} tokens at best, not {args.fit:,}. Prune as well."
        )
    review.runs = [each for each in review.runs if review.entry(each).checked]


def _runs(review: Review) -> list[dict[str, object]]:
    return [
        {"nodes": each.ids, "saving": review.saving(each), "tokens": each.tokens, "stage": review.stage(each)}
        for each in review.runs
    ]


def _list(run: Invocation, review: Review, more: dict[str, object]) -> None:
    rows = [
        (
            f"{each.ids[0]}…{each.ids[-1]}",
            count(len(each.ids), "turn"),
            f"saves ≈{review.saving(each):,}",
            each.title,
        )
        for each in review.runs
    ]
    reason = "" if rows else "It fits already." if scan(review.canvas) else why_none(review.canvas)
    run.report({"runs": _runs(review), "reason": reason, **more}, *(output.table(rows) or [reason]))


def _model(run: Invocation, args: Args) -> Model | None:
    connections = run.services.connections
    if not args.extract and (args.model or args.note or connections.configured):
        return connections.resolve(args.model)
    return None


def _approve(run: Invocation, args: Args, distiller: Distiller, unseen: str) -> None:
    """`unseen` says what is then done with distillates that nobody has read."""
    consequence = f"It {unseen} unseen (--write FILE lets you review first)." if unseen else ""
    approve(run, distiller, args.yes or not unseen, consequence)
    if distiller.runs and distiller.model is None and not args.extract:
        output.tell("No model is connected, so each distillate is its run's brief.")


def _distil(run: Invocation, args: Args, review: Review, approving: bool) -> None:
    has_model = run.services.connections.configured and not args.extract
    runs = review.runs if args.note else condense.runs_to_distil(review, has_model)
    distiller = condense.distiller(run.services, review, runs, _model(run, args) if runs else None, args.note)
    _approve(run, args, distiller, f"approves {count(len(review.runs), 'run')}" if approving else "")
    try:
        perform(distiller)
    except Problem as problem:
        kept = f"{distiller.done:,} of {count(len(runs), 'distillate')} done and kept"
        raise Problem(f"{problem} The canvas is unchanged; {kept}.") from None


def _build(run: Invocation, review: Review) -> None:
    approved = review.approved()
    copy = condense.build_tree(review)
    texts = {each.ids: distillate for each, distillate in approved}
    results = [_result(id, each, texts[each.ids]) for id, each in copy.distilled.items()]
    document = {"distilled": [document for document, _ in results], "copies": copy.copies}
    run.report(
        document,
        *(line for _, lines in results for line in lines),
        f"Copied {count(len(copy.copies), 'node')}.",
    )


def _redo(run: Invocation, args: Args, workspace: Workspace) -> None:
    id = workspace.canvas.resolve(args.redo)
    distiller = condense.redistiller(run.services, workspace, id, _model(run, args), args.note)
    _approve(run, args, distiller, "replaces the distillate")
    (behind,), (distillate,) = distiller.runs, perform(distiller)
    workspace.commit(lambda canvas: twins.redistil(canvas, id, behind, distillate))
    document, lines = _result(id, behind, distillate)
    run.report({"distilled": [document], "copies": {}}, *lines)


def _result(id: str, each: Run, distillate: Distillate) -> tuple[dict[str, object], list[str]]:
    found: Check = check(each, distillate.text)
    missing, invented = [loss.value.text for loss in found.missing], [value.text for value in found.invented]
    for warning in filter(
        None, (found.longer and "The distillate is longer than its run.", distillate.notice)
    ):
        output.tell(f"warning: {id}: {warning}")
    document: dict[str, object] = {
        "id": id,
        "condensed_from": each.ids,
        "missing": missing,
        "invented": invented,
        "saving": found.saving,
        "longer": found.longer,
        "extractive": distillate.origin == "extract",
        "notes": each.carried,
    }
    lists = (("Not carried over", missing), ("Not in the run", invented))
    notes = [*each.carried, *(f"{name}: {listed(values)}" for name, values in lists if values)]
    heading = f"{id}  {count(len(each.ids), 'turn')}, saves ≈{found.saving:,}  {each.title}"
    return document, [heading, *(f"  {note}" for note in notes)]
