"""These are the doctor's checks of the terminal, tmux, and the programs that the workspace hands work to."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from rich.console import Console

from ...core.base.errors import Problem
from ...core.base.glyphs import wants_ascii
from ...services.doctor.checks import Check
from ...services.doctor.findings import Finding, advice, broken, from_problem, ok
from .programs import editor_command

COLUMNS, ROWS = 80, 24
SLOW_ESCAPE_MILLISECONDS = 100
_PATIENCE_SECONDS = 5
_NO_COPY = "In the workspace, Y writes a file instead."


class Tmux(NamedTuple):
    """Each field is the value of the tmux format of that name. A client's are empty if none is attached."""

    version: str
    escape_time: str
    set_clipboard: str
    client_utf8: str
    client_termfeatures: str


def ask_tmux() -> Tmux | None:
    if not os.environ.get("TMUX"):
        return None
    formats = "#{version}|#{escape-time}|#{set-clipboard}|#{client_utf8}|#{client_termfeatures}"
    with suppress(OSError, subprocess.SubprocessError, TypeError):
        answer = subprocess.run(
            ["tmux", "display-message", "-p", formats],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
            check=True,
        )
        return Tmux(*answer.stdout.decode(errors="replace").strip().split("|"))
    return None


def _terminal_size() -> os.terminal_size | None:
    for descriptor in (1, 2, 0):  # the report may be going to a pipe
        with suppress(OSError):
            return os.get_terminal_size(descriptor)
    return None


def checks() -> dict[str, Check]:
    tmux = ask_tmux()
    return {
        "size": size,
        "colours": colours,
        "locale": locale,
        "tmux": partial(multiplexer, tmux),
        "clipboard": partial(clipboard, tmux),
        "editor": editor,
    }


def size() -> Iterator[Finding]:
    if (found := _terminal_size()) is None:
        yield advice("This is no terminal, and the workspace needs one.", "Over SSH, use `ssh -t`.")
    elif found.columns < COLUMNS or found.lines < ROWS:
        yield advice(f"{found.columns}×{found.lines} is cramped.", f"Make it {COLUMNS}×{ROWS} or larger.")
    else:
        yield ok(f"{found.columns}×{found.lines}")


def colours() -> Iterator[Finding]:
    term = os.environ.get("TERM", "")
    system = Console(force_terminal=True).color_system
    if system is None:
        report = broken if _terminal_size() else advice
        yield report(
            f"TERM={term} cannot draw the workspace.", "Use another terminal, or set TERM to its name."
        )
    elif "NO_COLOR" in os.environ:
        yield ok("None, since NO_COLOR is set")
    elif system == "standard":
        yield advice(
            f"Only 16 with TERM={term}, so the `terminal` theme is the default.",
            "Add to ~/.tmux.conf: set -g default-terminal tmux-256color"
            if os.environ.get("TMUX")
            else "If the terminal has more, set TERM=xterm-256color.",
        )
    else:
        yield ok(f"{'24-bit' if system == 'truecolor' else system}, with TERM={term}")


def locale() -> Iterator[Finding]:
    encoding = sys.__stdout__.encoding if sys.__stdout__ else "utf-8"
    if encoding.lower().replace("-", "") != "utf8":
        yield advice(
            f"The encoding is {encoding}, so letters that it lacks show as ?.",
            "Set LANG to a UTF-8 locale, such as C.UTF-8, and unset LC_ALL.",
        )
    else:
        yield ok("UTF-8, but TDAG_ASCII asks for ASCII symbols" if wants_ascii(encoding) else "UTF-8")


def multiplexer(tmux: Tmux | None) -> Iterator[Finding]:
    if tmux is None:
        if os.environ.get("TMUX"):
            yield advice("TMUX is set, but tmux does not answer.", "Put tmux on the PATH, or unset TMUX.")
        return
    found = []
    if int(tmux.escape_time or 0) > SLOW_ESCAPE_MILLISECONDS:
        delay = f"It holds Esc back for {tmux.escape_time} ms."
        found.append(advice(delay, "Add to ~/.tmux.conf: set -s escape-time 10"))
    if tmux.client_utf8 == "0":
        found.append(
            advice("It was attached without UTF-8, and draws symbols as _.", "Run `tmux -u attach`.")
        )
    yield from found or [ok(f"Version {tmux.version}, with an escape-time of {tmux.escape_time} ms")]


def clipboard(tmux: Tmux | None) -> Iterator[Finding]:
    if tmux is None:
        if os.environ.get("STY"):
            yield advice("GNU screen does not pass a copy (OSC 52) on.", f"Use tmux. {_NO_COPY}")
        elif os.environ.get("TERM_PROGRAM") == "Apple_Terminal" or os.environ.get("TERM") == "linux":
            yield advice("This terminal ignores a copy (OSC 52).", f"Use another one. {_NO_COPY}")
        else:
            yield ok("By OSC 52. If nothing arrives, allow that in the terminal's settings")
        return
    only_buffer = "so a copy reaches only tmux's own buffer."
    version = tuple(map(int, re.findall(r"\d+", tmux.version)[:2]))
    if () < version < (3, 2) and tmux.set_clipboard != "on":
        yield advice(
            "This tmux is before 3.2, and drops a copy.", "Add to ~/.tmux.conf: set -s set-clipboard on"
        )
    elif tmux.set_clipboard == "off":
        yield advice(f"set-clipboard is off, {only_buffer}", "Add to ~/.tmux.conf: set -s set-clipboard on")
    elif tmux.client_termfeatures and "clipboard" not in tmux.client_termfeatures.split(","):
        yield advice(
            f"tmux knows of no OSC 52 in this terminal, {only_buffer}",
            "If it has that, add to ~/.tmux.conf: set -as terminal-features ',*:clipboard'",
        )
    else:
        yield ok(f"By OSC 52 through tmux, whose set-clipboard is {tmux.set_clipboard}")


def editor() -> Iterator[Finding]:
    variable = next(filter(os.environ.get, ("VISUAL", "EDITOR")), "")
    try:
        program = editor_command()[0]
    except Problem as problem:
        found = from_problem(problem, "broken" if variable else "advice")
        yield found._replace(mend=found.mend.replace("EDITOR", variable or "EDITOR"))
    else:
        yield ok(f"{program}, from ${variable}" if variable else f"{program}, since $EDITOR is not set")
