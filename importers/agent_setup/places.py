"""Which files `setup` looks after, and changing them all or not at all."""

import os
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from ...core.base.projects import Locator
from . import claude_config, codex_config, rules
from .user_files import UserFile, read, write_all

Part = Literal["mcp", "rules"]

_RULE_FILES = {
    "CLAUDE.md": "claude-code",
    ".claude/CLAUDE.md": "claude-code",
    "AGENTS.md": "codex",
    "AGENTS.override.md": "codex",
}
_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_CODEX_BYTES = 32 * 1024


class _Format(Protocol):
    def is_in(self, file: UserFile) -> bool: ...
    def added(self, file: UserFile) -> str: ...
    def removed(self, file: UserFile) -> str | None: ...


class State(NamedTuple):
    part: Part
    runner: str
    path: str
    registered: bool
    changed: bool
    warning: str = ""


def inspect(part: Part, folder: str) -> list[State]:
    return [
        State(part, runner, str(file.path), form.is_in(file), False, _warning(part, runner, file, file.text))
        for runner, file, form in _places(part, _top(folder))
    ]


def change(part: Part, folder: str, remove: bool) -> list[State]:
    states, changes = [], {}
    top = _top(folder)
    places = _places(part, top)
    if part == "rules" and remove:
        # The file in force may have been another when the block was written.
        known = {file.path for _, file, _ in places}
        others = [
            (runner, read(top / name)) for name, runner in _RULE_FILES.items() if top / name not in known
        ]
        places += [(runner, file, rules.Rules()) for runner, file in others if rules.Rules().is_in(file)]
    for runner, file, form in places:
        text = form.removed(file) if remove else form.added(file)
        warning = _warning(part, runner, file, text)
        states.append(State(part, runner, str(file.path), not remove, text != file.text, warning))
        if text != file.text:
            changes[file.target] = file, text  # one name may be a link to the other
    write_all(list(changes.values()))
    return states


def _top(folder: str) -> Path:
    # An agent reads the files of the worktree that it runs in, not those of the main checkout.
    return Path(Locator().locate(os.path.realpath(folder))[1] or folder)


def _places(part: Part, top: Path) -> list[tuple[str, UserFile, _Format]]:
    if part == "rules":
        return _rule_places(top)
    return [
        ("claude-code", read(top / ".mcp.json"), claude_config),
        ("codex", read(codex_config.path(), private=True), codex_config),
    ]


def _rule_places(top: Path) -> list[tuple[str, UserFile, _Format]]:
    """The files that the agents read now. A new file hides another from some agent, so it points to that.

    Claude Code reads AGENTS.md only while it finds no file of its own, here or above. Pi reads CLAUDE.md only
    where there is no AGENTS.md. Codex reads AGENTS.override.md in place of AGENTS.md.
    """
    claude, nested, agents, override = (read(top / name) for name in _RULE_FILES)
    codex = override if (override.text or "").strip() else agents
    if claude.text is None and nested.text is not None:
        claude = nested
    has_own = any(
        os.path.lexists(each / name)
        for each in (top, *top.parents)
        for name in _CLAUDE_FILES
        if each != Path.home()
    )
    if not has_own and agents.text is not None:
        return [("claude-code", agents, rules.Rules()), ("codex", codex, rules.Rules())]
    imports = claude is not nested and (codex is agents or agents.text is not None)
    return [
        ("claude-code", claude, rules.Rules(rules.TO_AGENTS if imports else "")),
        ("codex", codex, rules.Rules(rules.TO_CLAUDE if codex is agents and claude is not nested else "")),
    ]


def _warning(part: Part, runner: str, file: UserFile, text: str | None) -> str:
    start, found, _ = (text or "").partition(rules.END)
    if (
        (part, runner) != ("rules", "codex")
        or not found
        or len(start.encode(file.encoding, "replace")) < _CODEX_BYTES
    ):
        return ""
    return (
        f"Codex reads only the first 32 KiB of {file.path}, so it will not see the block. Move the block up."
    )
