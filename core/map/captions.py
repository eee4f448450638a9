"""These rules say what each row of the map is about. They call no model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath
from typing import Literal, NamedTuple

from ..base.text import count, one_line
from ..graph.model import Node, Step
from ..history.titles import headline, is_subject
from ..layout.drawing import MARK_GLYPHS, MARK_NAMES
from ..layout.map import UNMARKED, Map, time_of
from ..text.tokens import estimate

_LENGTH = 200
_LISTED = 8  # files or topics
_SEARCHED = 30  # how far into a stretch a question is looked for
_TELLING = 5  # tokens; a shorter question seldom names its subject


class Caption(NamedTuple):
    kind: Literal["stretch", "mark", "commit", "rejection", "node"]
    tag: str  # what makes the row stand, or how much it holds
    text: str


def caption_of(drawing: Map, id: str) -> Caption:
    nodes = drawing.canvas.nodes
    if stretch := drawing.stretches.get(id):
        return Caption("stretch", count(len(stretch), "turn"), subject_of([nodes[each] for each in stretch]))
    node = nodes[id]
    commits, rejections = commits_of(node), rejections_of(node)
    done = [subject or hash[:7] for hash, subject in commits]
    if (mark := node.version.mark) not in UNMARKED:
        text = node.version.takeaway or "; ".join(done) or _name(node)
        return Caption("mark", f"{MARK_GLYPHS[mark]} {MARK_NAMES[mark]}", one_line(text, _LENGTH))
    if commits:
        tag = count(len(commits), "commit") if commits[1:] else commits[0][0][:7] or "commit"
        tag = f"✓ {tag} ⊘ {len(rejections)}" if rejections else f"✓ {tag}"
        return Caption("commit", tag, one_line("; ".join(done), _LENGTH))
    if rejections:
        return Caption("rejection", "⊘ rejected", one_line("; ".join(rejections), _LENGTH))
    return Caption("node", "", _name(node))


def commits_of(node: Node) -> list[tuple[str, str]]:
    return [commit for step in node.version.steps for commit in step.commits]


def rejections_of(node: Node) -> list[str]:
    """Returns each rejected call, with the words that the user rejected it with."""
    steps = node.version.steps
    return [
        _rejection(step, following)
        for step, following in zip(steps, (*steps[1:], None), strict=False)
        if step.outcome == "rejected"
    ]


def _rejection(call: Step, following: Step | None) -> str:
    called = headline(call.text) or call.name
    if following and following.kind == "user" and following.name:
        return f"{one_line(called, 30)}: “{one_line(following.text, _LENGTH)}”"
    return one_line(called, _LENGTH)


def files_changed(nodes: Iterable[Node]) -> list[str]:
    """The files that the most turns changed come first."""
    paths: Counter[str] = Counter()
    for node in nodes:
        edited = [change.path for step in node.version.steps for change in step.changes]
        # A turn that was mirrored before there were steps has only its source's list.
        paths.update(list(dict.fromkeys(edited or (node.source.changed if node.source else ()))))
    return [path for path, _ in paths.most_common()]


def subject_of(nodes: Sequence[Node]) -> str:
    """Names a stretch by what it changed, or else by what it was about. It is empty if nothing tells."""
    files = _listed(_file_names(files_changed(nodes)))
    if files:
        return one_line(files, _LENGTH)
    topics = Counter(node.version.topic for node in nodes if node.version.topic)
    if topics and nodes[1:]:
        return one_line(_listed([topic for topic, _ in topics.most_common()]), _LENGTH)
    takeaway = next((node.version.takeaway for node in reversed(nodes) if node.version.takeaway), "")
    return one_line(takeaway or _spoken(nodes[:_SEARCHED]), _LENGTH)


def _spoken(nodes: Sequence[Node]) -> str:
    questions = [headline(node.asked) for node in nodes if is_subject(node.asked)]
    if telling := next((each for each in questions if estimate(each) >= _TELLING), ""):
        return telling
    # What people type to an agent is often a nudge, and then the work says more.
    if questions and not nodes[0].source:
        return questions[0]
    if read := _file_names(path for node in nodes if node.source for path in node.source.read):
        return f"read {_listed(read)}"
    return next((headline(node.answer) for node in nodes if is_subject(node.answer)), "")


def _name(node: Node) -> str:
    if node.kind != "turn":
        return node.title
    if node.version.takeaway or is_subject(node.asked):
        return one_line(node.version.takeaway or headline(node.asked), _LENGTH)
    return subject_of([node]) or node.title


def _file_names(paths: Iterable[str]) -> list[str]:
    # A Windows path is split at both kinds of slash.
    return list(dict.fromkeys(PureWindowsPath(path).name or path for path in paths))


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if names[_LISTED:] else ""
    return ", ".join(names[:_LISTED]) + more


def stamp(node: Node, above: Node | None) -> str:
    """Returns a row's day, or its time if the row above has the same day."""
    if (time := time_of(node)) is None:
        return ""
    before = time_of(above) if above else None
    if before and before.date() == time.date():
        return f"{time:%H:%M}"
    return f"{time.day} {time:%b %Y}" if before and before.year != time.year else f"{time.day} {time:%b}"


def stamp_of(drawing: Map, id: str, above: str | None) -> str:
    """Stamps a row. A folded one gives the days that it covers, and the next row goes on from its end."""
    nodes = drawing.canvas.nodes
    if not (ids := drawing.stretches.get(id)):
        return stamp(nodes[id], nodes[(drawing.stretches.get(above) or [above])[-1]] if above else None)
    times = sorted(filter(None, (time_of(nodes[ids[0]]), time_of(nodes[ids[-1]]))))
    if not times:
        return ""
    first, last = times[0], times[-1]
    if first.year != last.year:
        return f"{first:%b %Y}–{last:%b %Y}"
    before = time_of(nodes[above]) if above else None
    end = f"{last.day} {last:%b %Y}" if before and before.year != last.year else f"{last.day} {last:%b}"
    if first.month != last.month:
        return f"{first.day} {first:%b}–{end}"
    return end if first.day == last.day else f"{first.day}–{end}"
