"""The entry point. It imports only the module of the command that is run, so that a command starts fast."""

from __future__ import annotations

import gc
import os
import sys

from .. import __version__
from ..core.errors import Problem
from . import output
from .grammar import Args, Command, UsageError
from .invocation import Invocation
from .quick import read_plainly
from .signals import OnEndingSignals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .parser import Parser

# By module. The command NAME is that module's `run_NAME`.
COMMANDS = {
    "workspace": {
        "open": "open the workspace at a canvas, a canvas file or a session",
        "demo": "open the workspace at the example canvas",
    },
    "canvases": {
        "new": "create a canvas",
        "list": "list the canvases",
        "rename": "rename a canvas",
        "delete": "delete, restore or erase a canvas",
    },
    "files": {
        "import": "import canvas files, or ChatGPT's and Claude.ai's exports",
        "export": "write a canvas as ThoughtDAG JSON, Markdown or Mermaid",
    },
    "materials": {
        "attach": "bring in a file, a web page or stdin, as a material",
        "materials": "list a canvas's materials, and say which files have changed",
        "refresh": "read a material's file or page again",
        "read": "print a material's pages, or its outline",
        "clip": "keep a passage of a document as a note",
        "digest": "sum a document up in a node that can stand in its place",
    },
    "backups": {
        "backup": "write everything to one file, or choose a folder for automatic backups",
        "restore": "bring a backup back",
    },
    "usage": {
        "usage": "count the tokens and cost spent, or set a daily budget",
    },
    "reading": {
        "log": "draw a canvas",
        "show": "print one node in full",
        "search": "list the nodes that hold a text",
    },
    "requests": {
        "context": "print the request that answers a node",
        "receipt": "print what an answer was asked with",
        "diff": "compare two versions of a turn: answers and requests",
    },
    "asking": {
        "ask": "ask a question and stream the answer",
        "regenerate": "answer a turn again",
        "replay": "answer the stale turns again, in dependency order",
    },
    "shaping": {
        "wire": "add, change, switch or remove a wire",
        "archive": "take nodes out of every request, or restore them",
        "remove": "delete nodes, and join up the paths through them",
        "undo": "undo the last edit",
        "redo": "redo the last edit that was undone",
    },
    "editing": {
        "edit": "change a node's text or settings",
        "mark": "mark a node",
        "pin": "keep a turn from being condensed",
        "highlight": "highlight part of an answer",
        "note": "add a note",
    },
    "condensing": {
        "condense": "fold long stretches into a second, shorter tree",
        "compare": "ask one question of a condensed tree and of its original",
    },
    "repairing": {
        "repair": "take a wrong turn out, with what rests on it",
        "blame": "find what in a turn's context makes its answer wrong",
        "suggest": "suggest what to connect to a question, or cut from it",
        "checkup": "list the faults in a canvas's wiring",
    },
    "bench": {
        "bench": "run or score the repair benchmark, or open one of its cases",
    },
    "models": {
        "connect": "connect a model and make it the default",
        "models": "list what is connected",
    },
    "indexing": {
        "index": "bring the index of your agents' history up to date",
        "status": "say what the index holds, and what was skipped",
        "sources": "list, add or disable the folders that are indexed",
        "events": "print what one log holds, as JSON lines",
        "forget": "remove a session from the index for good",
        "purge": "empty the index",
    },
    "history": {
        "why": "list the turns that changed or discussed a file, a line or a page",
        "find": "list the turns that hold a phrase",
        "recall": "print one turn of a session in full",
        "sessions": "list your agents' sessions",
        "link": "join a project that has moved to its history",
    },
    "profile": {
        "profile": "show or change the preferences and identity that go with every question",
    },
    "mirroring": {
        "mirror": "mirror sessions onto a canvas, or append what is new",
        "mask": "lift the mask from the secrets of files and mirrors, or put it back",
        "handoff": "print a node's context for an agent, or start one with it",
        "resume": "resume a session in its own agent",
    },
    "memory": {
        "memory": "search memory, or show what a question would recall",
        "recalled": "show what memory brought for a turn, and strike or bring items",
        "cite": "quote a past turn onto a canvas, as a note",
    },
    "topics": {
        "topics": "list, edit or propose topics, and label turns with them",
        "inbox": "list, file or discard the facts that have no topic",
    },
    "dossiers": {
        "dossier": "print, write or review a topic's dossier",
    },
    "serving": {
        "mcp": "serve the history to an agent, over stdio",
        "setup": "register the MCP server with agents, or tell them when to use it",
    },
    "doctor": {
        "doctor": "check the terminal, settings, store and model; say how to mend each",
    },
    "completion": {
        "completion": "print the completion script for bash, zsh or fish",
    },
}


class _Onlooker(Invocation):
    def _begin(self) -> None:
        """It takes no lock, and mends nothing."""


def main(argv: Sequence[str] | None = None) -> int:
    """0 on success, 1 with one line on stderr, 2 for wrong usage."""
    try:
        with OnEndingSignals(_interrupt):
            if "_ARGCOMPLETE" in os.environ:  # a shell asks, and has the words in other variables
                from .completion import complete

                complete()
            else:
                _dispatch(list(sys.argv[1:] if argv is None else argv))
    except SystemExit as ending:  # argparse's, or the workspace's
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


def summaries() -> dict[str, str]:
    return {name: summary for group in COMMANDS.values() for name, summary in group.items()}


def load(name: str) -> Command:
    module = next(module for module, names in COMMANDS.items() if name in names)
    command: Command = getattr(__import__(f"{__package__}.{module}", fromlist=["_"]), f"run_{name}")
    return command


def parser_of(name: str) -> Parser:
    return load(name).parser(f"thoughtdag {name}", summaries()[name])


def split_at_command(words: list[str]) -> tuple[list[str], list[str]]:
    """Up to the command's name, and the rest. The options before that name take no values."""
    end = next((index + 1 for index, word in enumerate(words) if not word.startswith("-")), len(words))
    return words[:end], words[end:]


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
    args = read_plainly(command, rest) or parser_of(chosen.command).read(rest)
    invocation = (_Onlooker if command.only_looks else Invocation)(json=chosen.json or args.json)
    try:
        command.run(invocation, args)
    except UsageError as error:
        parser_of(chosen.command).error(str(error))
    finally:
        invocation.close()


def top_parser() -> Parser:
    from argparse import SUPPRESS

    from .parser import Parser

    groups = ("\n".join(f"  {name:<12}{text}" for name, text in group.items()) for group in COMMANDS.values())
    parser = Parser(
        "thoughtdag",
        "A conversation is a graph, and the wires are the context.\nWith no command, opens the workspace.",
        "commands:\n" + "\n\n".join(groups) + "\n\n`thoughtdag COMMAND --help` describes one.",
    )
    parser.usage = "thoughtdag [--json] [COMMAND ...]"
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.add_argument("command", nargs="?", default="open", help=SUPPRESS)
    return parser


def _nearest(word: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, summaries(), 1)
    return f"Did you mean '{close[0]}'?" if close else "`thoughtdag --help` lists them."


def _interrupt() -> None:
    raise KeyboardInterrupt


def _fail(message: str) -> int:
    output.tell(f"thoughtdag: {message}")
    return 1
