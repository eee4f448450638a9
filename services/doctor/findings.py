"""What a check finds."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ...core.base.errors import Problem
from ...core.base.text import count

Status = Literal["ok", "advice", "broken"]
MARKS: dict[Status, str] = {"ok": "✓", "advice": "!", "broken": "✗"}


class Finding(NamedTuple):
    status: Status
    detail: str
    mend: str = ""
    area: str = ""
    check: str = ""


def ok(detail: str) -> Finding:
    return Finding("ok", detail)


def advice(detail: str, mend: str) -> Finding:
    return Finding("advice", detail, mend)


def broken(detail: str, mend: str) -> Finding:
    return Finding("broken", detail, mend)


def from_problem(problem: Problem, status: Status = "broken") -> Finding:
    """A problem's last sentence says what to do."""
    *cause, mend = re.split(r"(?<=[.!?]) (?=[A-Z`])", str(problem))
    return Finding(status, " ".join(cause), mend) if cause else Finding(status, mend, "Mend that.")


def short(path: Path | str) -> str:
    return re.sub(f"^{re.escape(str(Path.home()))}(?=/)", "~", str(path))


def verdict(findings: Sequence[Finding]) -> str:
    if failed := [each.check for each in findings if each.status == "broken"]:
        return f"Broken: {', '.join(dict.fromkeys(failed))}. The findings say how to mend each."
    advised = sum(each.status == "advice" for each in findings)
    return "Nothing is broken." + f" {count(advised, 'finding')} with advice." * bool(advised)
