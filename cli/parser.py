"""argparse, as every command uses it."""

import argparse
from typing import Any, NoReturn

from ..core.text import visible
from . import output
from .grammar import Args


class Parser(argparse.ArgumentParser):
    takes_literal = False

    def __init__(self, prog: str, description: str, epilog: str | None = None) -> None:
        super().__init__(
            prog,
            description=description,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # or a new flag could break a script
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
        output.write(self.format_help())

    def error(self, message: str) -> NoReturn:
        super().error(visible(message.replace("\0", "")))
