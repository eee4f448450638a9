"""This completes commands in the shell.

The shell's script asks this program at each Tab, so it offers whatever the parsers declare.
"""

import os
from argparse import SUPPRESS, Action, Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import argcomplete
from argcomplete.completers import SuppressCompleter

from ...core.base.text import visible
from ...services.files import canvas_names
from ...services.home import Services
from .. import output
from ..catalogue import parser_of, split_at_command, summaries, top_parser
from ..grammar import Args, Parser, command, value
from ..invocation import Invocation

PROGRAMS = ("thoughtdag", "tdag")
# An argument's kind is read from its name in the help: FILE_OR_URL is a file, and RUN_DIR a folder.
_FOLDERS, _FILES = {"DIR", "PROJECT", "OLD", "NEW"}, {"FILE", "PATH"}


@command(value("shell", "the shell that will load it", choices=("bash", "zsh", "fish")), only_looks=True)
def run_completion(run: Invocation, args: Args) -> None:
    # The shell's own fallback is off, since it would offer files where a node or a question goes.
    script = argcomplete.shellcode(PROGRAMS, use_defaults=False, shell=args.shell)
    if run.json:
        output.write_json({"shell": args.shell, "script": script})
    else:
        output.write_exact(script)


def complete() -> None:
    """Answer the shell's request, and end the process."""
    line, point = os.environ["COMP_LINE"], int(os.environ["COMP_POINT"])
    head, _ = split_at_command(argcomplete.split_line(line, point)[3][1:])
    if head and head[-1] in summaries():
        parser = parser_of(head[-1])
        os.environ["_ARGCOMPLETE"] = str(len(head) + 1)  # the words that this parser is not to see
    else:
        parser = top_parser()
    _Finder()(_with_completers(parser), always_complete_options=False, default_completer=SuppressCompleter())


class _Finder(argcomplete.CompletionFinder):
    def quote_completions(
        self, completions: list[str], cword_prequote: str, last_wordbreak_pos: int | None
    ) -> list[str]:
        quoted = super().quote_completions(completions, cword_prequote, last_wordbreak_pos)
        if os.environ.get("_ARGCOMPLETE_SHELL") != "bash" or cword_prequote:
            return quoted
        # argcomplete leaves these bare, and bash would read a comment, or somebody's home folder.
        return [
            "\\" + each if each[:1] == "#" or (each[:1] == "~" and "/" not in each) else each
            for each in quoted
        ]


def _with_completers(parser: Parser) -> Parser:
    for action in parser._actions:
        if action.dest == "command":
            action.help = None if action.help == SUPPRESS else action.help
            vars(action)["completer"] = lambda **_: summaries()
        elif action.nargs != 0 and not action.choices:
            vars(action)["completer"] = _values
    return parser


def _values(prefix: str, action: Action, parsed_args: Namespace, **_: object) -> dict[str, str]:
    kinds = set(str(action.metavar or action.dest).upper().split("_"))
    found = canvas_names(Services(), vars(parsed_args).get("restore") is True) if "CANVAS" in kinds else []
    if kinds & (_FILES | _FOLDERS):
        found += _entries(prefix, only_folders=not kinds & _FILES)
    # A control character would reach the terminal, or split one candidate in two.
    return {each: "" for each in found if visible(each) == each and not {"\t", "\n"} & set(each)}


def _entries(prefix: str, only_folders: bool) -> Iterator[str]:
    folder, slash, start = prefix.rpartition("/")
    with suppress(OSError, RuntimeError):
        for entry in Path(folder + slash).expanduser().iterdir():
            if entry.name.startswith(start) and (start or not entry.name.startswith(".")):
                is_folder = os.path.isdir(entry)  # noqa: PTH112 (Path.is_dir can raise)
                if is_folder or not only_folders:
                    yield folder + slash + entry.name + ("/" if is_folder else "")
