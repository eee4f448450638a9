"""This finds the files that a shell command plainly read. What it changed cannot be told from its text."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ...core.history.commands import TOKENS, unquoted
from ...core.history.records import Touch
from .touches import absolute

# Each program that shows a file, with its options that take the next word as their value.
_VIEWERS = {
    name: frozenset(options.split())
    for name, options in {
        "cat": "",
        "tac": "-s --separator",
        "less": "-b -h -j -p -P -x -y -z",
        "more": "-n --lines",
        "head": "-n -c --lines --bytes",
        "tail": "-n -c -s --lines --bytes --pid --sleep-interval",
        "nl": "-b -d -f -h -i -l -n -s -v -w",
        "bat": "-l -r -H -m --language --line-range --highlight-line --style --theme --color --paging",
        "sed": "-e --expression",
    }.items()
}
_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_LONGEST = 4000  # characters; anything longer is a script rather than a look at a file

_MENTIONS_VIEWER = re.compile(rf"\b(?:{'|'.join(_VIEWERS)})\s").search
_EXPANDS = re.compile(r"[$`*?{]|^~").search
_PRINTS_LINES = re.compile(r"(?:(?:\d+|\$|/[^/]*/)(?:,(?:\+?\d+|\$|/[^/]*/))? *[pq][\s;]*)+|p").fullmatch


def touches_of(command: str, cwd: str) -> list[Touch]:
    # One character more than is read, to tell that the command goes on.
    paths = _distinct_paths(command[: _LONGEST + 1], cwd)
    return [Touch("read", path) for path in paths] if paths else []


@lru_cache(maxsize=256)  # an agent runs the same few commands again and again
def _distinct_paths(command: str, cwd: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_paths_read(command, cwd))) if _MENTIONS_VIEWER(command, 0, _LONGEST) else ()


def _paths_read(command: str, start: str) -> Iterator[str]:
    cwd: str | None = start  # None once it has changed to somewhere that only the shell knew
    outside: list[str | None] = []
    for program, *arguments in _simple_commands(command):
        program = program.rpartition("/")[2]
        if program in _VIEWERS:
            for path in _operands(program, arguments):
                if (cwd is not None or path.startswith("/")) and _is_plain(path):
                    yield absolute(path, cwd or "")
        elif program in ("cd", "pushd", "popd"):
            known = len(arguments) == 1 and _is_plain(arguments[0])
            known = known and (cwd is not None or arguments[0].startswith("/"))
            cwd = absolute(arguments[0], cwd or "") if known else None
        elif program == "(":
            outside.append(cwd)
        elif program == ")" and outside:
            cwd = outside.pop()
        elif program in _SHELLS and arguments[:1] in (["-c"], ["-lc"]) and arguments[1:] and cwd is not None:
            yield from _paths_read(arguments[1], cwd)


def _simple_commands(command: str) -> Iterator[list[str]]:
    """The words of each, without redirections. A bracket is a command of its own."""
    words: list[str] = []
    redirected = False
    for operator, word, stray in TOKENS(command[:_LONGEST].replace("\\\n", " ")):
        if stray or operator.endswith("<<"):
            return  # an open quote, a backtick or a here-document: the rest is not plain
        if word:
            if not redirected:
                words.append(unquoted(word))
            redirected = False
        elif "<" in operator or ">" in operator:
            redirected = operator != "<"
        elif operator:
            if words:
                yield words
            if operator in "()":
                yield [operator]
            words = []
    if words and len(command) <= _LONGEST:
        yield words


def _operands(program: str, arguments: list[str]) -> list[str]:
    operands: list[str] = []
    options: list[str] = []
    values: list[str] = []
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            operands.extend(rest)
        elif word in _VIEWERS[program]:
            values.append(next(rest, ""))
        else:
            (options if word.startswith(("-", "+")) else operands).append(word)
    if program != "sed":
        return operands
    # Any other script or option may write: sed counts only when it prints a range of lines.
    scripts, files = (values, operands) if values else (operands[:1], operands[1:])
    harmless = set(options) <= {"-n", "-E", "-r", "-ne", "-nE", "-En", "--quiet", "--silent"}
    return files if harmless and all(map(_PRINTS_LINES, scripts)) else []


def _is_plain(path: str) -> bool:
    return path not in ("", "-") and not path.startswith("/dev/") and not _EXPANDS(path)
