"""This is the library of roles for fan-outs and reviewers: a few of ours, and the user's in `roles.toml`."""

import re
from pathlib import Path
from typing import NamedTuple

from ..base.errors import Problem
from ..base.files import read_toml
from ..base.paths import Paths
from ..base.text import excerpt, storable

FILE = "roles.toml"
DEFAULT_REVIEWER = "reviewer"
LONGEST_NAME = 40

_BUILT_IN = {
    "reviewer": "Act as a fair reviewer. Say what holds, what does not and what is missing, with the most "
    "important first. Give a reason and a remedy for each fault.",
    "skeptic": "Act as a skeptic. Find the assumption that matters most, make the best case against it, "
    "and name the evidence that would settle the matter. If it survives, say so.",
    "code-reviewer": "Act as a code reviewer. Look for wrong behaviour, unhandled inputs, races and security "
    "holes before style. For each, point to the code, give an input that shows it, and propose a fix.",
    "statistician": "Act as a statistician. Ask what was measured, on how many cases and against which "
    "baseline. Point out confounders and chance, and say how much the numbers can support.",
    "literature": "Act as someone who knows the prior work. Say what has been tried, how it went and which "
    "terms would find it. Name only sources that you are sure of, and say where you are unsure.",
    "simplifier": "Act as an engineer who must maintain this for years. Find the simplest thing that would "
    "work, say what can be left out, and say what leaving it out costs.",
    "tutor": "Act as a patient tutor. Explain in plain words with one worked example, and point out the step "
    "at which a newcomer would most likely go wrong.",
}
_FORM = 'Write each role as name = "its prompt", or as [name] with a line prompt = "its prompt".'


class Role(NamedTuple):
    name: str
    prompt: str


def library(paths: Paths) -> dict[str, Role]:
    """The user's role replaces ours of the same name, and an empty one hides it."""
    path = paths.config / FILE
    theirs: dict[str, str] = {}
    for written, value in read_toml(path).items():
        name = _key(written)
        if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
            raise Problem(
                f"{path} has a role named '{excerpt(written, 60)}'. "
                f"Give it a name of 1 to {LONGEST_NAME} printable characters."
            )
        if name in theirs:
            raise Problem(f"{path} has two roles named '{name}'. Rename one of them.")
        theirs[name] = _prompt(path, name, value)
    return {name: Role(name, prompt) for name, prompt in (_BUILT_IN | theirs).items() if prompt}


def named(paths: Paths, names: list[str]) -> list[Role]:
    roles = library(paths) if names else {}
    for name in names:
        if _key(name) not in roles:
            raise Problem(
                f"There is no role '{excerpt(name, 60)}'. Choose from {excerpt(', '.join(roles), 300)}, "
                f"or add it to {paths.config / FILE}."
            )
    return [roles[_key(name)] for name in names]


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", "-", name.strip().casefold())


def _prompt(path: Path, name: str, value: object) -> str:
    if isinstance(value, dict) and [key.lower() for key in value] == ["prompt"]:
        (value,) = value.values()
    if not isinstance(value, str):
        raise Problem(f"{path} has a role '{name}' that is not just a prompt. {_FORM}")
    return storable(value).strip()
