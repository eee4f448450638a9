"""This command prints, writes and reviews a topic's dossier."""

from collections.abc import Sequence

from ...core.base.errors import Problem
from ...core.base.text import count
from ...core.memory.dossiers import review
from ...core.memory.dossiers.dossiers import Sentence, dossier_path
from ...core.memory.dossiers.observed import FILLED_BY
from ...core.memory.dossiers.review import Change
from ...core.memory.dossiers.view import View, view
from ...core.memory.topics import topics
from ...core.memory.topics.topics import Topic
from ...services import history
from ...services.topics import dossier_writer, writing_model
from .. import output
from ..grammar import Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from .topics import EVERYWHERE, approve_in_scope, source_of


@command(
    value("topic", "a topic's id or name"),
    one_of(
        flag("--build", "write it from the topic's newest hundred turns; the rest wait for --update"),
        flag("--update", "read the new turns, and the facts that wait"),
        flag("--rebuild", "start over; only what you wrote stays"),
        flag("--review", "list the changes that wait for an answer"),
        value("--accept", "accept these changes, or all", nargs="*", metavar="CHANGE"),
        value("--reject", "reject these changes, or all", nargs="*", metavar="CHANGE"),
        value("--edit", "accept a change in your own words", nargs=2, metavar=("CHANGE", "TEXT")),
        flag("--undo", "take back the last change"),
        flag("--changelog", "list what has changed"),
        flag("--path", "print the path of its Markdown file"),
    ),
    flag("--yes", "agree to the price, and accept every change unseen"),
    one_of(
        flag("--extract", "keep what was observed, and call no model"),
        value("--model", "the model that writes, as ENDPOINT/NAME or NAME", default=""),
    ),
    value("--cap", "the most tokens to spend; 80,000 by default", type=int, metavar="N"),
    EVERYWHERE,
)
def run_dossier(run: Invocation, args: Args) -> None:
    writes = args.build or args.update or args.rebuild
    if not writes and (args.extract or args.model or args.cap is not None):
        raise UsageError("--extract, --model and --cap go with --build, --update or --rebuild")
    history.catch_up(run.services)
    topic = topics.find_topic(run.paths, args.topic)
    if args.path:
        path = str(dossier_path(run.paths, topic.id))
        run.report({"path": path}, path)
        return
    if args.changelog:
        _changelog(run, topic)
        return
    more: dict[str, object] = {}
    entry = None
    if writes:
        more, entry = _write(run, args, topic)
    elif args.undo:
        output.tell(f"Undone: {review.undo(run.paths, topic).summary}.")
    elif args.edit:
        entry = review.answer(run.paths, run.services.store, topic, args.edit[:1], True, args.edit[1])
    elif args.accept is not None or args.reject is not None:
        entry = review.answer(
            run.paths, run.services.store, topic, args.accept or args.reject or None, args.reject is None
        )
    if entry and entry.summary:
        output.tell(f"{entry.summary}.")
    _show(run, args, topic, entry.applied if entry else [], more)


def _write(run: Invocation, args: Args, topic: Topic) -> tuple[dict[str, object], review.Entry | None]:
    from ...core.memory.dossiers.writer import Mode
    from ..jobs import perform

    if args.cap is not None and args.cap < 1:
        raise UsageError("--cap is a number of tokens, above 0")
    model = None if args.extract else writing_model(run.services, args.model)
    mode: Mode = "build" if args.build else "update" if args.update else "rebuild"
    writer = dossier_writer(run.services, topic, mode, model, args.everywhere, args.cap)
    approve_in_scope(run, writer, args.yes)
    written = perform(writer)
    if writer.stopped:
        raise Problem(written.message)
    output.tell(written.message)
    document = {
        "estimate": writer.plan.tokens,
        "spent": written.spent,
        "read": written.read,
        "refused": written.refused,
        "notices": written.notices,
    }
    return document, review.answer(run.paths, run.services.store, topic, None, True) if args.yes else None


def _show(
    run: Invocation, args: Args, topic: Topic, applied: Sequence[Change], more: dict[str, object]
) -> None:
    page = view(run.paths, run.services.store, topic)
    held, waiting = page.held, review.pending(run.paths, run.services.store, topic)
    sections = {
        title: [each for each in sentences if each not in held] for title, sentences in page.sections.items()
    }
    # What was taken out for resting on a retracted turn is not printed again.
    applied = [each for each in applied if each.new or not each.held]
    document = {
        "topic": topic.id,
        "sections": {
            title: [_sentence(each) | {"outdated": page.outdated.get(each, "")} for each in sentences]
            for title, sentences in sections.items()
        },
        "extractive": page.observed,
        "held_back": [{**_sentence(each), "reason": reason} for each, reason in held.items()],
        "review": list(map(_change, waiting)),
        "applied": list(map(_change, applied)),
        **more,
    }
    lines = []
    if not args.review and not (page.unsaved and more and waiting):
        lines.append(topic.name + (" (as observed, with no model)" if page.observed else ""))
        for title, sentences in sections.items():
            empty = FILLED_BY.get(title, "Nothing yet.") if page.observed else "Nothing yet."
            lines += output.section(
                title, "\n".join(_flagged(page, each) for each in sentences) or f"({empty})"
            )
        if applied and (
            len(applied) != sum(map(len, sections.values())) or any(each.old for each in applied)
        ):
            lines += output.section("Changed", "\n".join(line for each in applied for line in _diff(each)))
    if waiting and (args.review or more):
        diff = [f"{each.id} {line}" for each in waiting for line in _diff(each)]
        lines += output.section("To review", "\n".join(diff))
        lines.append("Answer with --accept or --reject, alone or with ids, or with --edit ID TEXT.")
    elif waiting:
        note = f", {len(held):,} of them held back" if held else ""
        lines += ["", f"{count(len(waiting), 'change')} to review{note}. --review lists them."]
    run.report(document, *(lines or ["Nothing waits for review."]))


def _changelog(run: Invocation, topic: Topic) -> None:
    entries = review.changelog(run.paths, topic)
    document = [
        {
            "time": each.time,
            "summary": each.summary,
            "undone": each.undone,
            "changes": list(map(_change, each.applied)),
        }
        for each in entries
    ]
    lines = []
    for entry in entries:
        lines.append(f"{entry.time}  {entry.summary}{' (undone)' if entry.undone else ''}")
        lines += [f"  {line}" for each in entry.applied for line in _diff(each)]
    run.report({"changelog": document}, *(lines or ["Nothing has changed yet."]))


def _sentence(sentence: Sentence) -> dict[str, object]:
    return {"text": sentence.text, "sources": list(map(source_of, sentence.sources))}


def _change(change: Change) -> dict[str, object]:
    old, new = (each and _sentence(each) for each in (change.old, change.new))
    return {
        "id": change.id,
        "section": change.section,
        "old": old,
        "new": new,
        "held": change.held,
        "merged": list(map(_sentence, change.merged)),
    }


def _line(sentence: Sentence) -> str:
    return sentence.text + "".join(f" [{ref.chip} {ref.session[:8]} {ref.turn}]" for ref in sentence.sources)


def _flagged(page: View, sentence: Sentence) -> str:
    reason = page.outdated.get(sentence)
    return _line(sentence) + (f" (possibly out of date: {reason})" if reason else "")


def _diff(change: Change) -> list[str]:
    why = f" (held back: its source is {change.held})" if change.held else ""
    sides = (*(("-", each) for each in change.removed), ("+", change.new))
    return [f"{sign} {change.section}: {_line(each)}{why}" for sign, each in sides if each]
