"""This appends lines that the user chose to the file from which a project's agents read their rules."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.projects import working_checkout, working_project
from ...core.base.text import excerpt
from .user_files import UserFile, read, write_all


class Addition(NamedTuple):
    file: UserFile
    added: list[str]  # its new lines

    @property
    def text(self) -> str:
        old, newline = self.file.text or "", self.file.newline
        ending = newline if old and not old.endswith(("\n", "\r")) else ""
        return old + ending + "".join(line + newline for line in self.added)

    @property
    def diff(self) -> str:
        before = (self.file.text or "").splitlines()[-3:]
        lines = [
            f"+++ {self.file.path}",
            *(f" {line}" for line in before),
            *(f"+{line}" for line in self.added),
        ]
        return "\n".join(lines)

    def write(self) -> None:
        self._replace_text(self.file.text, self.text)

    def undo(self) -> None:
        self._replace_text(self.text, self.file.text)

    def _replace_text(self, old: str | None, new: str | None) -> None:
        if read(self.file.path).text != old:
            raise Problem(f"{self.file.path} has changed meanwhile, so it was left as it is. Look again.")
        write_all([(self.file, new)])


def addition(project: str, runner: str, rules: Sequence[str]) -> Addition:
    """It is for the file that the project has. With both or neither, it is the one that the agent reads."""
    top = Path(working_checkout() if project == working_project() else project)
    if not project or not top.is_dir():
        raise Problem(
            f"The project's folder {excerpt(project, 200)} is not on this machine, so it has no rules."
        )
    names = ("CLAUDE.md", "AGENTS.md") if runner == "claude-code" else ("AGENTS.md", "CLAUDE.md")
    files = [read(top / name) for name in names]
    file = next((each for each in files if each.text is not None), files[0])
    if not file.target.is_relative_to(top.resolve()):
        raise Problem(f"{file.path} is a link out of the project, so it was left as it is. Edit it yourself.")
    had = " ".join((file.text or "").split())
    items = [f"- {text}" for text in (" ".join(rule.split()) for rule in rules) if text not in had]
    if not items:
        raise Problem(f"{file.path} says that already.")
    last = (file.text or "").rstrip().rpartition("\n")[2]
    return Addition(file, items if not last or last.startswith("- ") else ["", *items])
