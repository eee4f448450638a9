"""This binds commands to keys. One record feeds the keyboard, the footer, the palette and the help."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from textual.keys import Keys

from ...core.base.errors import Problem

Handler = Callable[..., Awaitable[None]]  # it is given the page
_T = TypeVar("_T")
_H = TypeVar("_H", bound=Handler)

_NAMED_KEYS = {key.value for key in Keys}
_SPELLINGS = {"esc": "escape", "return": "enter", " ": "space", "pgup": "pageup", "pgdn": "pagedown"}
_SHOWN = {
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
}
# In these scopes a printable key is text, not a command.
TYPING_SCOPES = ("composer", "anywhere")


class Command(NamedTuple):
    id: str
    keys: tuple[str, ...]
    title: str
    group: str
    scope: str  # a page says which scopes apply now
    run: Handler
    hint: str  # its word in the footer; empty if it is not shown there
    when: Callable[[Any], object]  # whether the hint is of use now


class Commands(list[Command]):
    """A group of commands, under one heading in the help."""

    def __init__(self, group: str, scope: str) -> None:
        self.group = group
        self.scope = scope

    def add(
        self,
        id: str,
        keys: str,
        title: str,
        hint: str = "",
        when: Callable[[Any], object] = bool,
        scope: str = "",
    ) -> Callable[[_H], _H]:
        def register(run: _H) -> _H:
            self.append(
                Command(id, tuple(keys.split()), title, self.group, scope or self.scope, run, hint, when)
            )
            return run

        return register


class Keymap:
    def __init__(self, groups: Iterable[Commands], rebound: Mapping[str, str | list[str]] = {}) -> None:
        commands = {command.id: command for group in groups for command in group}
        taken: dict[tuple[str, str], str] = {}
        chosen: dict[str, tuple[str, ...]] = {}
        for written, keys in rebound.items():
            if (id := written.lower().replace("-", "_")) not in commands:
                raise Problem(
                    f"config.toml binds '{written}', which is no command. docs/keys.md lists the ids."
                )
            chosen[id] = tuple(
                _parse(key, commands[id]) for key in ([keys] if isinstance(keys, str) else keys) if key
            )
            for key in chosen[id]:
                if (other := taken.setdefault((commands[id].scope, key), id)) != id:
                    raise Problem(f"config.toml binds '{key}' to both {other} and {id}. Change one of them.")
        self.commands = [
            each._replace(
                keys=chosen.get(id, tuple(key for key in each.keys if (each.scope, key) not in taken))
            )
            for id, each in commands.items()
        ]
        self._by_id = {command.id: command for command in self.commands}
        self._by_key = {(command.scope, key): command for command in self.commands for key in command.keys}
        self._rebound = chosen.keys()

    def __getitem__(self, id: str) -> Command:
        return self._by_id[id]

    def find(self, scopes: Sequence[str], key: str) -> Command | None:
        """Find a key's command. A binding that the user chose wins, and after that the narrowest scope."""
        found = [self._by_key[scope, key] for scope in scopes if (scope, key) in self._by_key]
        return min(found, key=lambda command: command.id not in self._rebound, default=None)

    def within(self, scopes: Sequence[str]) -> list[Command]:
        return [command for scope in scopes for command in self.commands if command.scope == scope]

    def key(self, id: str) -> str:
        """Name the command's key for a message, or point to the palette if it has none."""
        command = self[id]
        return shown(command.keys[0]) if command.keys else f"“{command.title}” in the palette"


def cycled(choices: Sequence[_T], now: _T, step: int = 1) -> _T:
    """Return the choice that is `step` places after `now`, wrapping round at the ends."""
    return choices[(choices.index(now) + step) % len(choices)]


def shown(key: str) -> str:
    return _SHOWN.get(key, key)


def _parse(written: str, command: Command) -> str:
    key = written if len(written) == 1 else written.strip().lower().replace("-", "+")
    key = _SPELLINGS.get(key, key)
    if key.startswith("shift+") and len(key) == len("shift+a"):
        key = key[-1].upper()
    without_alt = key.removeprefix("alt+")
    if without_alt in ("enter", "escape") and without_alt != key:
        raise Problem(f"config.toml binds {command.id} to '{written}', which cannot be bound. Try 'alt+x'.")
    if without_alt not in _NAMED_KEYS and len(without_alt) != 1:
        raise Problem(
            f"config.toml binds {command.id} to '{written}', which is no key. Try 'x', 'ctrl+x' or 'f2'."
        )
    if command.scope in TYPING_SCOPES and (len(key) == 1 or key == "space") and key not in command.keys:
        raise Problem(
            f"config.toml binds {command.id} to '{key}', which is needed for typing. Add ctrl+ to it."
        )
    return key
