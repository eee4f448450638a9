"""This is the entry point, which runs one command and turns its failure into a line and a status."""

from __future__ import annotations

import gc
import os
import sys

from .. import __version__
from ..core.base.errors import Problem
from . import output
from .catalogue import load, parser_of, split_at_command, summaries, top_parser
from .grammar import Args, UsageError
from .invocation import Invocation
from .signals import OnEndingSignals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_OBJECTS_A_COLLECTION = 50_000  # imports make about as many, and none of them is garbage


def main(argv: Sequence[str] | None = None) -> int:
    """It returns 0 on success, 1 on a failure, with one line on stderr, and 2 for wrong usage."""
    if argv is None:
        gc.set_threshold(_OBJECTS_A_COLLECTION)
    try:
        with OnEndingSignals(_interrupt):
            if "_ARGCOMPLETE" in os.environ:  # a shell wants completions, and passes the words in variables
                from .commands.completion import complete

                complete()
            else:
                _dispatch(list(sys.argv[1:] if argv is None else argv))
    except SystemExit as ending:  # argparse or the workspace raised it
        return int(ending.code or 0)
    except output.ReaderGone:  # `log | head` has all that it wants
        return 0
    except Problem as problem:
        return _fail(str(problem))
    except KeyboardInterrupt:
        return _fail("Stopped.")
    except Exception as error:
        if os.environ.get("TDAG_DEBUG"):
            raise
        return _fail(f"A fault in thoughtdag: {error!r}. Run it again with TDAG_DEBUG=1, and report that.")
    finally:
        # The process is ending, and its last search for garbage would find none that matters.
        if argv is None:
            gc.freeze()
    return 0


def _dispatch(words: list[str]) -> None:
    head, rest = split_at_command(words)
    if len(head) == 1 and not head[0].startswith("-"):  # nothing for a parser to do
        chosen = Args(command=head[0], json=False, version=False)
    else:
        chosen = Args(**vars(top_parser().parse_args(head)))
    if chosen.version:
        version = {"version": __version__}
        output.write_json(version) if chosen.json else output.write_lines(f"thoughtdag {__version__}")
        return
    if chosen.command not in summaries():
        top_parser().error(f"there is no command '{chosen.command}'. {_nearest(chosen.command)}")
    command = load(chosen.command)
    args = parser_of(chosen.command).read(rest)
    invocation = Invocation(json=chosen.json or args.json)
    if not command.only_looks:
        invocation.services.wait_for_restore()
    try:
        command.run(invocation, args)
    except UsageError as error:
        parser_of(chosen.command).error(str(error))
    finally:
        invocation.services.close()


def _nearest(word: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, summaries(), 1)
    return f"Did you mean '{close[0]}'?" if close else "`thoughtdag --help` lists them."


def _interrupt() -> None:
    raise KeyboardInterrupt


def _fail(message: str) -> int:
    output.tell(f"thoughtdag: {message}")
    return 1
