"""This lists every command, and imports only the module of the one that is run, so that it starts fast."""

from argparse import SUPPRESS

from .grammar import Command, Parser

# Commands are grouped by module. The command NAME is that module's `run_NAME`.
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
        "import": "import canvas files, share links, or ChatGPT's and Claude.ai's exports",
        "export": "write a canvas as ThoughtDAG JSON, a web page, Markdown, a transcript or Mermaid",
        "share": "print a link that holds a canvas, for ThoughtDAG's viewer; nothing is uploaded",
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
    "nodes": {
        "log": "draw a canvas",
        "show": "print one node in full, or one of its code blocks",
        "search": "list the nodes that hold a text",
    },
    "map": {
        "map": "draw a canvas's landmarks, with each stretch between them folded to a line",
        "takeaways": "have a model sum up each turn in a line and propose marks, or accept them",
    },
    "code": {
        "apply": "apply an answer's diff to the project, or save its code to a file",
    },
    "steps": {
        "step": "print one step of a turn, or choose whether later turns are sent it",
    },
    "requests": {
        "context": "print the request that answers a node",
        "receipt": "print what an answer was asked with",
        "diff": "compare two versions of a turn: answers and requests",
    },
    "quick": {
        "q": "ask a quick question, with files and piped text, on this project's quick canvas",
    },
    "answers": {
        "ask": "ask a question and stream the answer",
        "regenerate": "answer a turn again",
        "replay": "answer the stale turns again, in dependency order",
        "keep": "accept stale answers as they are",
    },
    "edits": {
        "wire": "add, change, switch or remove a wire",
        "archive": "take nodes out of every request, or restore them",
        "remove": "delete nodes, and join up the paths through them",
        "undo": "undo the last edit",
        "redo": "redo the last edit that was undone",
        "edit": "change a node's text or settings",
        "mark": "mark a node",
        "pin": "keep a turn from being condensed",
        "highlight": "highlight part of an answer",
        "note": "add a note",
    },
    "condense": {
        "condense": "fold long stretches into a second, shorter tree",
        "compare": "ask one question of a condensed tree and of its original",
    },
    "repair": {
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
    "tools": {
        "tools": "list the tools that a model can use, and set them up",
    },
    "index": {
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
        "link": "join a project to its history or to another, or part a folder from one",
    },
    "briefs": {
        "brief": "print what was said, changed and committed in a session or a project",
    },
    "profile": {
        "profile": "show or change the preferences and identity that go with every question",
    },
    "mirrors": {
        "mirror": "mirror sessions onto a canvas, or append what is new",
        "mask": "lift the mask from the secrets of files and mirrors, or put it back",
        "handoff": "print a node's context for an agent, or start one with it",
        "resume": "resume a session in its own agent",
    },
    "memory": {
        "memory": "search memory, or show what a question would recall",
        "recalled": "show what memory brought for a turn, and strike or bring items",
        "embeddings": "let recall match by meaning too, with a small model on this machine",
        "cite": "quote a past turn onto a canvas, as a note",
    },
    "topics": {
        "topics": "list, edit or propose topics, and label turns with them",
        "inbox": "list, file or discard the facts that have no topic",
    },
    "dossiers": {
        "dossier": "print, write or review a topic's dossier",
    },
    "agents": {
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


def summaries() -> dict[str, str]:
    return {name: summary for group in COMMANDS.values() for name, summary in group.items()}


def load(name: str) -> Command:
    module = next(module for module, names in COMMANDS.items() if name in names)
    command: Command = getattr(__import__(f"{__package__}.commands.{module}", fromlist=["_"]), f"run_{name}")
    return command


def parser_of(name: str) -> Parser:
    return load(name).parser(f"thoughtdag {name}", summaries()[name])


def split_at_command(words: list[str]) -> tuple[list[str], list[str]]:
    """It splits the words after the command's name. The options before that name take no values."""
    end = next((index + 1 for index, word in enumerate(words) if not word.startswith("-")), len(words))
    return words[:end], words[end:]


def top_parser() -> Parser:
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
