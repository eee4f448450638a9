"""These commands manage topics, and the inbox of facts that wait for a topic."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...core.base.errors import Problem
from ...core.base.text import count, one_line
from ...core.memory import overview
from ...core.memory.refs import TurnRef
from ...core.memory.topics import inbox, labels, topics
from ...core.memory.topics.topics import Topic
from ...services import history
from ...services import topics as use_cases
from .. import output
from ..grammar import Args, UsageError, command, flag, value
from ..invocation import Invocation

if TYPE_CHECKING:
    from ...core.jobs.job import Job

EVERYWHERE = flag("--everywhere", "send a model the turns of every project, not only this one's")
_TOPIC_ACTIONS = {
    "add": "NAME SENTENCE",
    "edit": "TOPIC NAME SENTENCE",
    "remove": "TOPIC",
    "propose": "",
    "label": "",
    "include": "TOPIC SESSION TURN",
    "exclude": "TOPIC SESSION TURN",
}
_INBOX_ACTIONS = {"file": "FACT TOPIC", "discard": "FACT"}


def source_of(ref: TurnRef) -> dict[str, object]:
    return {"session": ref.session, "turn": ref.turn, "runner": ref.runner, "date": ref.date}


def approve_in_scope(run: Invocation, job: "Job[Any]", yes: bool) -> None:
    from ..jobs import approve

    if job.plan.elsewhere and not job.plan.calls:
        raise Problem(
            f"This project has no turn to send. Other projects have {job.plan.elsewhere:,}: "
            "run this in one of them, or add --everywhere."
        )
    if job.plan.calls:
        if yes:
            output.tell(job.plan.summary)
        approve(run, job, yes)


def _usage(actions: dict[str, str]) -> str:
    return "; ".join(f"{action} {words}".strip() for action, words in actions.items())


def _action(words: Sequence[str], actions: dict[str, str]) -> str:
    if words and words[0] not in actions:
        raise UsageError(f"choose one of: {_usage(actions)}")
    if words and len(words) - 1 != len(actions[words[0]].split()):
        raise UsageError(f"{words[0]} takes {actions[words[0]] or 'no arguments'}")
    return words[0] if words else ""


def _number(word: str, name: str) -> int:
    if not (word.isascii() and word.isdigit() and len(word) < 10):
        raise UsageError(f"{name} is a number")
    return int(word)


@command(
    value("action", _usage(_TOPIC_ACTIONS), nargs="*"),
    value("--of", "list this topic's turns", metavar="TOPIC"),
    flag("--add", "with propose: add the proposed topics"),
    flag("--yes", "agree to the price of the model's work"),
    value(
        "--project",
        "with add or edit: a project that it belongs to; by default this one",
        action="append",
        default=[],
        metavar="DIR",
    ),
    flag(
        "--everywhere", "send a model the turns of every project; with add or edit, the topic belongs to all"
    ),
)
def run_topics(run: Invocation, args: Args) -> None:
    action, words = _action(args.action, _TOPIC_ACTIONS), args.action[1:]
    if (action and args.of is not None) or (args.add and action != "propose"):
        raise UsageError("--of goes with no action, and --add with propose")
    history.catch_up(run.services)
    more: dict[str, object] = {}
    lines: list[str] = []
    if action == "add":
        more = topics.add_topic(run.paths, words[0], words[1], _projects(run, args))._asdict()
    elif action == "edit":
        projects = _projects(run, args) if args.project or args.everywhere else None
        more = topics.edit_topic(run.paths, words[0], words[1], words[2], projects)._asdict()
    elif action == "remove":
        lines = [f"Removed {topics.remove_topic(run.paths, words[0]).name}. Its dossier and labels are kept."]
    elif action in ("include", "exclude"):
        topic = topics.find_topic(run.paths, words[0])
        hit = history.turn(run.services, words[1], _number(words[2], "TURN"))
        labels.correct_label(run.paths, topic.id, TurnRef.of_hit(hit), action == "include")
    elif action:
        more, lines = (_label if action == "label" else _propose)(run, args)
    found, coverage = overview.overview(run.paths, run.services.store)
    listed = [
        {**each.topic._asdict(), **{key: item for key, item in each._asdict().items() if key != "topic"}}
        for each in found
    ]
    document = {"topics": listed, "indexed": coverage.turns, "labelled": coverage.labelled, **more}
    if args.of is not None:
        _turns(run, topics.find_topic(run.paths, args.of), document)
        return
    rows = [(each.topic.id, count(each.turns, "turn"), _state(each), each.topic.name) for each in found]
    lines += output.table(rows)
    for each in found:
        if each.problem:
            output.tell(f"warning: {each.problem}")
    run.report(document, *(lines or ["There is no project in the history yet, and no topic."]))


def _projects(run: Invocation, args: Args) -> list[str]:
    return [] if args.everywhere else use_cases.projects_for(run.services, args.project)


def _state(project: overview.Project) -> str:
    states = []
    if not project.built:
        states.append("as observed")
    elif project.new:
        states.append(f"{project.new:,} new")
    if project.facts:
        states.append(f"{count(project.facts, 'fact')} waiting")
    if project.review:
        states.append(f"{project.review:,} to review")
    return ", ".join(states) or "up to date"


def _label(run: Invocation, args: Args) -> tuple[dict[str, object], list[str]]:
    from ..jobs import perform

    model = use_cases.writing_model(run.services)
    labeller = use_cases.labeller(run.services, model, args.everywhere)
    approve_in_scope(run, labeller, args.yes)
    step = perform(labeller)
    if step.notice:
        output.tell(f"warning: {step.notice}")
    document = {"by_model": step.labelled, "left": step.left, "notice": step.notice}
    return document, [step.message.removesuffix(step.notice).strip() if model else "Labelled by words."]


def _propose(run: Invocation, args: Args) -> tuple[dict[str, object], list[str]]:
    from ..jobs import perform

    if (model := use_cases.writing_model(run.services)) is None:
        projects = [each for each in topics.all_topics(run.paths) if each.whole]
        for project in projects if args.add else ():
            topics.put_topic(run.paths, project)
        listed = [
            {"name": each.name, "about": each.about or f"All work in {each.projects[0]}."}
            for each in projects
        ]
        said = "Each project is a topic already. A connected model proposes finer ones."
        return {"proposed": listed, "notice": ""}, [said]
    proposer = use_cases.proposer(run.services, model, args.everywhere)
    approve_in_scope(run, proposer, args.yes)
    proposals, notice = perform(proposer)
    if notice:
        output.tell(f"warning: {notice}")
    lines = [f"{each.name}: {each.about}" for each in proposals]
    if args.add:
        for each in proposals:
            topics.add_topic(run.paths, each.name, each.about, _projects(run, args))
    elif proposals:
        lines.append("Keep one with `topics add NAME SENTENCE`, or all with `topics propose --add`.")
    proposed = [each._asdict() for each in proposals]
    return {"proposed": proposed, "notice": notice}, lines or ["No subject comes up often enough to propose."]


def _turns(run: Invocation, topic: Topic, document: dict[str, object]) -> None:
    listed, rows = [], []
    for each, asked in use_cases.turns_of(run.services, topic)[0]:
        question = one_line(asked, 120)
        listed.append({**source_of(each.ref), "question": question, "by": each.origin, "new": each.new})
        rows.append((each.ref.chip, f"{each.ref.session} {each.ref.turn}", each.origin, question))
    run.report({**document, "turns": listed}, *(output.table(rows) or [f"No turn belongs to {topic.name}."]))


@command(value("action", _usage(_INBOX_ACTIONS), nargs="*"))
def run_inbox(run: Invocation, args: Args) -> None:
    if action := _action(args.action, _INBOX_ACTIONS):
        id = _number(args.action[1], "FACT")
        if action == "file":
            filed = inbox.file_to(run.paths, run.services.store, id, args.action[2])
        else:
            filed = inbox.discard(run.paths, id)
        run.report({"id": id, "message": filed.message}, filed.message)
        return
    facts = inbox.waiting(run.paths)
    listed = [{"id": each.id, "text": each.text, "source": source_of(each.source)} for each in facts]
    rows = [(str(each.id), each.source.chip, each.text) for each in facts]
    run.report({"facts": listed}, *(output.table(rows) or ["The inbox is empty."]))
