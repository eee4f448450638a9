"""This defines a finding and the verdict on all findings.

It also checks the settings, the themes and `models.toml`.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ...core.base.errors import Problem
from ...core.base.paths import Paths
from ...core.base.text import count
from ...core.models.connections import Connections
from ...core.store.settings import Settings, load_settings
from ...themes.palette import load_palette, theme_files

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
    if advised := [each for each in findings if each.status == "advice"]:
        return f"Nothing is broken. {count(len(advised), 'finding')} with advice."
    return "Nothing is broken."


def settings_or_defaults(paths: Paths) -> Settings:
    """A fault in the file is reported once, and the other checks go on."""
    try:
        return load_settings(paths)
    except Problem:
        return Settings()


def config_file(paths: Paths) -> Iterator[Finding]:
    load_settings(paths)
    path = paths.config / "config.toml"
    yield ok(short(path) if path.exists() else f"None in {short(paths.config)}, so the defaults hold")


def themes(paths: Paths) -> Iterator[Finding]:
    chosen = settings_or_defaults(paths).theme.strip().lower()
    others = [each for each in theme_files(paths) if each != chosen]
    for name in [chosen, *others] if chosen else others:
        try:
            load_palette(paths, name)
        except Problem as problem:
            yield from_problem(problem, "broken" if name == (chosen or "dark") else "advice")
        else:
            if name == chosen:
                yield ok(name)


def models_file(paths: Paths) -> Iterator[Finding]:
    if (path := Connections(paths).path).exists():
        yield ok(short(path))
