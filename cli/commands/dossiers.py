"""This command prints, writes and reviews a topic's dossier."""

from collections.abc import Sequence

from ...core.base.errors import Problem
from ...core.base.text import count
from ...core.memory.dossiers import review
from ...core.memory.dossiers.dossiers import Sentence, dossier_path, load_dossier
from ...core.memory.dossiers.review import Change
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
        flag("--extract", "pick sentences by rule, and call no model"),
        value("--model", "the model that writes, as ENDPOINT/NAME or NAME", default=""),
    ),
    value("--cap", "the most tokens to spend; 80,000 by default", type=int, metavar="N"),
    EVERYWHERE,
)
def run_dossier(run: Invocation, args: Args) -> None:
    writes = args.build or args.update or args.rebuild
    if not writes and (args.extract or args.model or args.cap is not None):
        raise UsageError("--extract, --model and --cap go with --build, --update or --rebuild")
    topic = topics.find_topic(run.paths, args.topic)
    if args.path:
        path = str(dossier_path(run.paths, topic.id))
        run.report({"path": path}, path)
        return
    if args.changelog:
        _changelog(run, topic)
        return
    history.catch_up(run.services)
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
    dossier, waiting = load_dossier(run.paths, topic.id), review.pending(run.paths, run.services.store, topic)
    held = review.held_back(run.paths, run.services.store, topic)
    sections = {
        title: [each for each in sentences if each not in held]
        for title, sentences in (dossier.sections.items() if dossier else ())
    }
    # What was taken out for resting on a retracted turn is not printed again.
    applied = [each for each in applied if each.new or not each.held]
    document = {
        "topic": topic.id,
        "sections": {title: list(map(_sentence, sentences)) for title, sentences in sections.items()},
        "extractive": bool(dossier and dossier.extractive),
        "held_back": [{**_sentence(each), "reason": reason} for each, reason in held.items()],
        "review": list(map(_change, waiting)),
        "applied": list(map(_change, applied)),
        **more,
    }
    lines = []
    if dossier and not args.review:
        lines.append(topic.name + (" (extractive: sentences picked by rule)" if dossier.extractive else ""))
        for title, sentences in sections.items():
            lines += output.section(title, "\n".join(map(_line, sentences)))
        if applied and (
            len(applied) != sum(map(len, sections.values())) or any(each.old for each in applied)
        ):
            lines += output.section("Changed", "\n".join(line for each in applied for line in _diff(each)))
    if waiting and (args.review or more or not dossier):
        diff = [f"{each.id} {line}" for each in waiting for line in _diff(each)]
        lines += output.section("To review", "\n".join(diff))
        lines.append("Answer with --accept or --reject, alone or with ids, or with --edit ID TEXT.")
    elif waiting:
        note = f", {len(held):,} of them held back" if held else ""
        lines += ["", f"{count(len(waiting), 'change')} to review{note}. --review lists them."]
    nothing = (
        "Nothing waits for review." if args.review else f"{topic.name} has no dossier. --build writes it."
    )
    run.report(document, *(lines or [nothing]))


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
    return {"id": change.id, "section": change.section, "old": old, "new": new, "held": change.held}


def _line(sentence: Sentence) -> str:
    return sentence.text + "".join(f" [{ref.chip} {ref.session[:8]} {ref.turn}]" for ref in sentence.sources)


def _diff(change: Change) -> list[str]:
    why = f" (held back: its source is {change.held})" if change.held else ""
    sides = (("-", change.old), ("+", change.new))
    return [f"{sign} {change.section}: {_line(each)}{why}" for sign, each in sides if each]
