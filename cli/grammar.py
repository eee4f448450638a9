"""Commands declare their arguments with these helpers, and `Parser` reads a command line by them."""

from __future__ import annotations

import argparse
from types import SimpleNamespace

from ..core.base.text import storable, visible
from . import output

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from .invocation import Invocation

    Run = Callable[[Invocation, "Args"], None]
    Declaration = Callable[[argparse._ActionsContainer], object]

Args = SimpleNamespace


class UsageError(Exception):
    """Arguments that make no sense together, in a way that argparse cannot express."""


class Command:
    def __init__(self, run: Run, declarations: tuple[Declaration, ...], only_looks: bool) -> None:
        self.run, self.declarations, self.only_looks = run, declarations, only_looks

    def parser(self, prog: str, summary: str) -> Parser:
        parser = Parser(prog, f"{summary[0].upper()}{summary[1:]}.")
        for declare in self.declarations:
            declare(parser)
        return parser


def command(*declarations: Declaration, only_looks: bool = False) -> Callable[[Run], Command]:
    """With `only_looks`, the command neither waits for a restore nor finishes one that was interrupted."""
    return lambda run: Command(run, declarations, only_looks)


def value(names: str, help: str, **options: Any) -> Declaration:
    """An argument that is text unless it has a `type`. Bytes that were not text become U+FFFD."""
    options.setdefault("type", storable)
    if not names.startswith("-") and "choices" not in options:
        options.setdefault("metavar", names.upper())
    return lambda parser: parser.add_argument(*names.split(), help=help, **options)


def literal(name: str, help: str) -> Declaration:
    """A command's only positional, which may start with a dash unless it is one of the command's options."""

    def declare(parser: argparse._ActionsContainer) -> None:
        vars(parser)["takes_literal"] = True
        value(name, help)(parser)

    return declare


def flag(name: str, help: str) -> Declaration:
    return lambda parser: parser.add_argument(name, action="store_true", help=help)


def one_of(*declarations: Declaration) -> Declaration:
    def declare_group(parser: argparse._ActionsContainer) -> None:
        group = parser.add_mutually_exclusive_group()
        for declare in declarations:
            declare(group)

    return declare_group


CANVAS = value("canvas", "a canvas's name or id")
NODE = value("node", "a node's id, or the start of it")
NODES = value("nodes", "nodes' ids, or the starts of them", nargs="+", metavar="NODE")
MODEL = value("--model", "a model of the default endpoint, or ENDPOINT/MODEL", default="", metavar="M")
VERSION = value("--version", "a version, counted from 1; by default the one in use", type=int, metavar="N")


class Parser(argparse.ArgumentParser):
    takes_literal = False

    def __init__(self, prog: str, description: str, epilog: str | None = None) -> None:
        super().__init__(
            prog,
            description=description,
            epilog=epilog,
            # Every argument makes a formatter, and one that measures the terminal imports shutil.
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=80),
            allow_abbrev=False,  # a new flag could make a script's abbreviation ambiguous
        )
        self.add_argument("--json", action="store_true", help="print one JSON document")

    def read(self, words: list[str]) -> Args:
        if self.takes_literal and "--" not in words:
            words = self._with_literals_last(words)
        # Only the intermixed parser takes an optional positional after a flag, but it can lose a `--`.
        # So each word after that goes through behind a NUL, which no real argument can hold.
        if "--" in words:
            at = words.index("--")
            words = [*words[:at], *(f"\0{word}" for word in words[at + 1 :])]
        return Args(**vars(self.parse_intermixed_args(words)))

    def _get_value(self, action: argparse.Action, word: str) -> Any:
        return super()._get_value(action, word.removeprefix("\0"))

    def _with_literals_last(self, words: list[str]) -> list[str]:
        """Whatever is neither an option nor its value goes after a `--`."""
        options, literals, rest = [], [], iter(words)
        for word in rest:
            if (option := self._option_string_actions.get(word.partition("=")[0])) is None:
                literals.append(word)
                continue
            options.append(word)
            if option.nargs != 0 and "=" not in word and (given := next(rest, None)) is not None:
                options.append(given)
        return [*options, "--", *literals] if literals else options

    def print_help(self, file: object = None) -> None:
        self.formatter_class = argparse.RawDescriptionHelpFormatter
        output.write(self.format_help())

    def error(self, message: str) -> NoReturn:
        super().error(visible(message.replace("\0", "")))
