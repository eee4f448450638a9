"""An answer may be made of steps. This module says which of them later turns are sent, and in what words."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from ..base.text import count, fenced, one_line
from ..text.tokens import estimate
from .blobs import Blobs
from .model import Node, Step

_NAMED = 6  # the most files or commits that the line on the calls names


def switch_key(node: Node, step: Step) -> str:
    return f"{node.version.id} {step.id}"


def is_on(node: Node, step: Step) -> bool:
    """What was said is sent by default, and calls are not."""
    return (step.kind != "call") != (switch_key(node, step) in node.switched)


def caption(step: Step) -> str:
    called = f"{step.name} {step.text}".strip()
    return called if step.outcome == "ok" else f"{called} ({step.outcome})"


def spoken(step: Step) -> str:
    if step.kind == "text":
        return step.text
    occasion = f"rejected {step.name}, and said" if step.name else "said"
    return f"[The user {occasion}: {step.text}]"


def call_text(step: Step, arguments: str, result: str) -> str:
    details = "\n\n".join(filter(None, (arguments, result)))
    return f"[Call: {caption(step)}]" + (f"\n{fenced(details)}" if details else "")


def details_of(blobs: Blobs, node: Node, step: Step) -> tuple[str, str]:
    """Returns a call's arguments and its result, with their secrets masked unless the user lifted that."""
    read = blobs.__getitem__ if node.source and node.source.unmasked else blobs.masked
    return step.arguments and read(step.arguments), read(step.result) if step.result else step.error


def step_blobs(node: Node) -> list[str]:
    steps = (step for version in node.versions for step in version.steps)
    return [blob for step in steps for blob in (step.arguments, step.result) if blob]


def priced(step: Step, arguments: str = "", result: str = "") -> Step:
    text = call_text(step, arguments, result or step.error) if step.kind == "call" else spoken(step)
    return replace(step, tokens=estimate(text) + 1)


def tally(calls: Iterable[Step]) -> str:
    return ", ".join(
        f"{number} {name}" for name, number in Counter(each.name for each in calls).most_common(_NAMED)
    )


def calls_line(steps: tuple[Step, ...]) -> str:
    """Returns the one line that stands for a turn's calls, whichever of them are sent whole."""
    if not (calls := [each for each in steps if each.kind == "call"]):
        return ""
    parts = [f"{count(len(calls), 'tool call')}: {tally(calls)}."]
    outcomes = Counter(each.outcome for each in calls if each.outcome != "ok")
    if outcomes:
        parts.append(", ".join(f"{number} {outcome}" for outcome, number in outcomes.items()) + ".")
    files = list(dict.fromkeys(change.path for each in calls for change in each.changes))
    commits = [
        f"{hash[:7]} {one_line(subject, 60)}".strip() for each in calls for hash, subject in each.commits
    ]
    for verb, names in (("Changed", files), ("Committed", commits)):
        if names:
            more = f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else ""
            parts.append(f"{verb}: {', '.join(names[:_NAMED])}{more}.")
    return f"[{' '.join(parts)}]"
