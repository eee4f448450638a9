"""The user's switches and edits are kept, and hold wherever a brief goes: to them, or to an agent."""

from msgspec import Struct
from msgspec.structs import replace

from ..store.store import Store
from .brief import Brief
from .lines import Line, Place

EDITED = " (edited by the user)"


class Choice(Struct, frozen=True):
    on: bool
    text: str = ""  # empty for the line's own


Choices = dict[str, Choice]


def key_of(runner: str, session: str) -> tuple[str, str]:
    """Returns the scope and the key in the store. A canvas's own choices are erased with it."""
    return (session, "brief") if runner == "canvas" else ("", f"brief {runner} {session}")


def _name(line: Line) -> str:
    """It stays the same while the session grows."""
    if line.kind == "changed":
        return f"changed {line.text.rsplit(' +', 1)[0]}"
    turn = line.place.node if line.place.runner == "canvas" else line.place.turn
    return f"{line.kind} {turn} {line.step} {line.text[:20]}"


def _key(place: Place) -> tuple[str, str]:
    return key_of(place.runner, place.session)


def as_chosen(store: Store, brief: Brief) -> dict[Line, Line]:
    """Returns each of a brief's lines that the user changed, as it now is."""
    kept = {key: store.recall(*key, Choices, {}) for key in {_key(line.place) for line in brief.lines}}
    return {
        line: replace(line, on=choice.on, text=choice.text + EDITED if choice.text else line.text)
        for line in brief.lines
        if (choice := kept[_key(line.place)].get(_name(line)))
    }


def choose(store: Store, line: Line, choice: Choice | None) -> None:
    """None gives the line back as it was observed."""

    def change(kept: Choices) -> Choices:
        others = {name: each for name, each in kept.items() if name != _name(line)}
        return others | {_name(line): choice} if choice else others

    store.revise(*_key(line.place), Choices, {}, change)
