"""This writes a condense review as a Markdown file for the user to edit, and applies the edited file."""

import re
from pathlib import Path
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE, read_text
from ...core.base.text import count, one_line, visible
from ...core.condense.losses import check, listed
from ...core.condense.review import Review

SIZE_LIMIT = 256 * MEGABYTE
_INTRODUCTION = """\
# Condense review

Edit a distillate between its `~` lines, and put an x in its box to approve it. A run that is not approved
stays whole. Highlights are added for you. Then run `thoughtdag condense CANVAS --apply FILE`.
"""
_BOX = re.compile(r"(?i)\s*[-*+]\s*\[\s*(\S*)\s*\]\s*approve\b")
_FENCE = re.compile(r"(?i)\s*(~{3,})\s*(original|distillate)\s*(\w*)")


class Decision(NamedTuple):
    basis: str
    approved: bool
    text: str
    line: int


def write_review(review: Review) -> str:
    blocks = [_INTRODUCTION]
    for number, run in enumerate(review.runs, 1):
        distillate = review.distillate(run)
        text = distillate.text if distillate else ""
        found = check(run, text)
        lists = {
            "Not carried over": [loss.value.text for loss in found.missing if text],
            "Not in the run": [value.text for value in found.invented],
        }
        notes = [f"{count(len(run.ids), 'turn')}, ≈{run.tokens:,} tokens; saves ≈{review.saving(run):,}."]
        if found.longer:
            notes.append("The distillate is longer than the run.")
        notes += run.carried
        notes += [distillate.notice] if distillate and distillate.notice else []
        notes += [f"{name}: {listed(values)}" for name, values in lists.items() if values]
        original = "\n\n".join(f"{part.role}: {part.content}" for part in run.parts)
        blocks += [
            f"## Run {number}\n",
            _fenced("original", visible("\n".join([one_line(run.title, 80), *notes, "", original]))),
            f"- [{'x' if review.stage(run) == 'approved' else ' '}] Approve\n",
            _fenced(f"distillate {run.basis}", text),
        ]
    return "\n".join(blocks)


def _fenced(label: str, text: str) -> str:
    fence = "~" * max([6, *(len(run) + 1 for run in re.findall("~+", text))])
    return f"{fence} {label}\n{text}\n{fence}\n"


def read_review(path: Path) -> list[Decision]:
    def fault(line: int, cause: str) -> Problem:
        return Problem(f"{path}, line {line}: {cause}. Mend it; nothing was changed.")

    decisions: list[Decision] = []
    approved: bool | None = None
    lines = enumerate(read_text(path, SIZE_LIMIT).split("\n"), 1)
    for number, line in lines:
        if box := _BOX.match(line):
            if approved is not None:
                raise fault(number, "the box before this one has no distillate")
            if box[1].lower() not in ("", "x", "✓", "y", "yes"):
                raise fault(number, "a box holds an x or nothing")
            approved = bool(box[1])
        elif fence := _FENCE.match(line):
            body = []
            for _, inside in lines:
                if inside.strip() == fence[1]:
                    break
                if inside.lstrip().startswith(fence[1]):
                    raise fault(number, "this block is not closed before the next")
                body.append(inside)
            else:
                raise fault(number, "this block is never closed")
            if fence[2].lower() == "distillate":
                if approved is None:
                    raise fault(number, "this distillate has no Approve box above it")
                if any(each.basis == fence[3].lower() for each in decisions):
                    raise fault(number, "this run stands twice")
                decisions.append(Decision(fence[3].lower(), approved, "\n".join(body).strip(), number))
                approved = None
        elif decisions and line.strip() and not line.lstrip().startswith("#"):
            raise fault(number, "this text is outside a distillate, and would be lost")
    if not decisions or approved is not None:
        raise Problem(
            f"{path} is not a whole condense review. `thoughtdag condense CANVAS --write FILE` writes one."
        )
    return decisions


def apply_review(review: Review, path: Path) -> None:
    """Take the file's texts and verdicts into the review. A run that it leaves out is not approved."""
    runs = {run.basis: run for run in review.runs}
    decisions = {each.basis: each for each in read_review(path)}
    for each in decisions.values():
        if each.approved and each.basis not in runs:
            raise Problem(
                f"{path}, line {each.line}: that run has changed, or is not on this canvas. Review it again."
            )
        if each.approved and not each.text:
            raise Problem(
                f"{path}, line {each.line}: an approved distillate is empty. Write it, or clear its box."
            )
    for basis, run in runs.items():
        decision, old = decisions.get(basis), review.distillate(run)
        if decision and decision.text and not (old and old.text.split() == decision.text.split()):
            review.edit(run, decision.text)
        if decision and decision.approved:
            review.approve(run)
        elif review.stage(run) == "approved":
            review.withdraw(run)
