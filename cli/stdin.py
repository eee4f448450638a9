"""This reads stdin, for a text that is given in place of an argument or for the user's approval."""

import sys

from ..core.base.errors import Problem
from ..core.base.files import MEGABYTE
from ..importers.decoding import decode
from . import output

STDIN = "-"
STDIN_LIMIT = 16 * MEGABYTE


def text_of(argument: str) -> str:
    if argument != STDIN:
        return argument
    text, warnings = decode(bytes_of_stdin(STDIN_LIMIT), "stdin")
    for warning in warnings:
        output.tell(f"warning: {warning}")
    return text.rstrip("\n")


def bytes_of_stdin(limit: int) -> bytes:
    if output.is_terminal(sys.stdin):
        output.tell("Type the text, then Ctrl-D on a line of its own.")
    try:
        data = sys.stdin.buffer.read(limit + 1) if sys.stdin else b""
    except OSError as error:
        raise Problem(f"Cannot read stdin: {error.strerror}. Give the text as an argument.") from None
    if len(data) > limit:
        raise Problem(f"stdin is over the limit of {limit // MEGABYTE} MB. Send less of it.")
    return data


def require_approval(consequence: str, given: bool) -> None:
    """Returns only if the user agrees, with --yes or at a terminal."""
    if given:
        return
    if not (output.is_terminal(sys.stdin) and output.is_terminal(sys.stderr)):
        raise Problem(f"{consequence} Add --yes to go ahead.")
    output.tell(f"{consequence} Go ahead? [y/N] ", end="")
    if sys.stdin.buffer.readline().strip().lower() not in (b"y", b"yes"):
        raise Problem("Not approved, so nothing was done.")
