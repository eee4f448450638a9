"""The generated parts of docs/commands.md and docs/config.md. `make snapshots` writes them again."""

import json
import re
import tomllib
from pathlib import Path

import msgspec
from msgspec import inspect

from thoughtdag.cli.catalogue import parser_of, summaries
from thoughtdag.core.models import connections
from thoughtdag.core.models.catalogue import APIS
from thoughtdag.core.models.endpoint import Endpoint
from thoughtdag.core.store.settings import Settings
from thoughtdag.importers.agents.agent import agents
from thoughtdag.themes import palette

ROOT = Path(__file__).resolve().parents[1]
MARKER = "<!-- The rest is made from the code by `make snapshots`. -->\n"

# What the declarations do not say themselves. A key that is missing here, or left over, fails the test.
MODELS = {
    "version": "The file's format",
    "default": "The model that answers, as `ENDPOINT/MODEL`",
    "endpoints": "A table for each endpoint, by its name",
    "removed": "The names of endpoints that were removed. `NAME/MODEL` with one of them is refused",
}
ENDPOINT = {
    "api": "How the server is spoken to",
    "url": "The base URL, which all but `local` need. `user:password@` in it is sent as basic authentication",
    "key_env": "The environment variable that holds the key",
    "key_file": "A file, private to you, that holds the key. It comes before `key_env`",
    "window": "The context window in tokens, for every model here. Unset, the server is asked",
    "max_tokens": "The output cap. Unset, none is sent, except to Anthropic, which requires one",
    "temperature": "Sent only if set",
    "join_roles": "Join adjacent messages of one role, for chat templates that need turns to alternate",
}
THEME = {
    "version": "The file's format",
    "base": "The built-in theme that gives the rest: by default `dark`, or `light` if `dark = false`",
    "dark": "Whether the background is dark",
    "code": "A Pygments style, for code blocks",
    "background": "The screen's colour; `default` is the terminal's own",
    "surface": "The colour behind the header, dialogs and fields",
    "styles.text": "Ordinary text",
    "styles.muted": "Labels and secondary text",
    "styles.dim": "Hints, and what is not sent",
    "styles.border": "Rules, and the borders of inactive panes",
    "styles.accent": "Headings, keys, and the active pane's border",
    "styles.reference": "Quote and full references",
    "styles.good": "Success, and added text",
    "styles.warning": "Warnings, and stale answers",
    "styles.error": "Errors, and removed text",
    "styles.cursor": "The row under the cursor",
    "styles.highlight": "Highlighted passages",
}
VARIABLES = {
    "TDAG_HOME": "Keeps the settings and all data in this one folder",
    "XDG_CONFIG_HOME": "Settings are in `thoughtdag/` under it; by default `~/.config`",
    "XDG_DATA_HOME": "Data is in `thoughtdag/` under it; by default `~/.local/share`",
    "TDAG_BASE_URL": "An OpenAI-compatible server. With `TDAG_MODEL`, it comes before `models.toml`",
    "TDAG_MODEL": "The model's name on that server",
    "TDAG_API_KEY": "That server's key, if it needs one",
    "TDAG_DECISION_MODEL": "Comes before `decision_model` in `config.toml`",
    "SHELL": "Runs a `!COMMAND` from the composer; by default `/bin/sh`",
    "TDAG_ASCII": "`1` draws the workspace and commands' output in ASCII. `0` does not, whatever the locale",
    "TDAG_DEBUG": "Prints the traceback of a fault in a command",
    "NO_COLOR": "If set at all, the workspace uses bold, underline and reverse in place of colours",
    "TERM": "With `COLORTERM`, tells how many colours there are",
    "COLORTERM": "`truecolor` or `24bit` switches 24-bit colour on",
    "VISUAL": "The editor; it comes before `EDITOR`",
    "EDITOR": "The editor. With neither, the first of nano, vim and vi that is installed",
    "TMUX": "Set by tmux. Copies then go through its buffer, and agents start in a new window",
    "TAVILY_API_KEY": "The key for searching the web with Tavily",
    "OLLAMA_API_KEY": "The key for searching the web with Ollama",
    "SEMANTIC_SCHOLAR_API_KEY": "Optional; without it, Semantic Scholar is often busy",
    "HF_ENDPOINT": "A mirror to download the built-in model from",
    "TESSDATA_PREFIX": "The folder of Tesseract's language files",
    "HTTPS_PROXY": "With `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`, the proxy for all but loopback",
    "SSL_CERT_FILE": "A file of the certificates to trust, in place of the system's",
    "SSL_CERT_DIR": "A folder of them",
    "OLLAMA_HOST": "Where `connect ollama` looks for its server",
}


def check_page(request, name, lines):
    page, made = ROOT / "docs" / name, "\n".join(lines) + "\n"
    introduction, _, listed = page.read_text().partition(MARKER)
    if request.config.getoption("--snapshot-update"):
        page.write_text(introduction + MARKER + (listed := made))
    assert listed == made, f"docs/{name} is behind the code. Run `make snapshots`."


def table(headings, rows):
    def line(cells):
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return ["", line(headings), "|" + "---|" * len(headings), *map(line, rows)]


def sentence(text):
    """A help text as Markdown, with its flags as code."""
    flag = r"`[^`]*`|(?<![\w-])--[a-z][a-z-]*|(?<=; )-(?= )"
    return re.sub(flag, lambda found: f"`{found[0].strip('`')}`", text)


def written(action):
    """As argparse would show it, whose own wording changes between Python's versions."""
    name = action.metavar or ("|".join(action.choices) if action.choices else action.dest.upper())
    forms = {0: "", "?": f"[{name}]", "*": f"[{name}...]", "+": f"{name}..."}
    values = " ".join(name) if isinstance(name, tuple) else forms.get(action.nargs, name)
    return f"{', '.join(action.option_strings)} {values}".strip()


def arguments(parser):
    """Without those that every command has."""
    return [each for each in parser._actions if each.dest not in ("help", "json")]


def commands():
    lines = ["", " ·\n".join(f"[{name}](#{name})" for name in sorted(summaries()))]
    for name in summaries():
        parser = parser_of(name)
        declared = sorted(arguments(parser), key=lambda each: bool(each.option_strings))
        usage = [parser.prog, *(written(each) for each in declared if not each.option_strings)]
        lines += ["", f"## {name}", "", f"`{' '.join(usage)}`", "", parser.description]
        if declared:
            lines += table(("Argument", "Meaning"), [(f"`{written(a)}`", sentence(a.help)) for a in declared])
        for group in parser._mutually_exclusive_groups:
            names = [f"`{(each.option_strings or [written(each)])[-1]}`" for each in group._group_actions]
            lines += ["", f"Only one of {', '.join(names[:-1])} and {names[-1]} can be given."]
    return lines


def _kind(kind):
    match kind:
        case inspect.Metadata():
            return _kind(kind.type)
        case inspect.LiteralType():
            return ", ".join(f"`{json.dumps(each)}`" for each in kind.values)
        case inspect.UnionType():
            return _kind(kind.types[0])
    names = {"Str": "text", "Int": "integer", "Float": "number", "Bool": "boolean", "Dict": "table"}
    return names.get(name := type(kind).__name__.removesuffix("Type"), name.lower())


def _fields(struct, meanings=None, prefix=""):
    for field in struct.fields:
        if isinstance(field.type, inspect.StructType):
            yield from _fields(field.type, prefix=f"{field.name}.")
        elif (struct.cls, field.name) != (Endpoint, "name"):  # which is the table's own
            default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
            shown = (
                "required" if field.required else "unset" if default is None else f"`{json.dumps(default)}`"
            )
            meaning = (
                meanings.pop(field.name)
                if meanings is not None
                else field.type.extra_json_schema["description"]
            )
            is_api = (struct.cls, field.name) == (Endpoint, "api")
            kind = ", ".join(f'`"{each}"`' for each in APIS) if is_api else _kind(field.type)
            yield f"`{prefix}{field.name}`", kind, shown, meaning
    assert not meanings


def _theme():
    dark = {"base": "dark"} | tomllib.loads((ROOT / "themes/dark.toml").read_text())
    dark |= {f"styles.{name}": style for name, style in dark["styles"].items()}
    keys = {*palette._File.__struct_fields__, *(f"styles.{name}" for name in palette.STYLES)}
    assert keys - {"styles"} == THEME.keys()
    return [(f"`{key}`", f"`{json.dumps(dark[key])}`", meaning) for key, meaning in THEME.items()]


def variables():
    found = dict(VARIABLES)
    for runner, agent in agents().items():
        for name in agent.variables:
            found.setdefault(name, f"Moves [the logs](history.md#where-logs-are-found) of `{runner}`")
    return found


def configuration():
    def keys(struct, meanings=None):
        rows = _fields(inspect.type_info(struct), meanings and dict(meanings))
        return table(("Key", "Value", "Default", "Meaning"), rows)

    ours = ", ".join(f"`{path.stem}`" for path in sorted((ROOT / "themes").glob("*.toml")))
    return [
        *("", "## config.toml", *keys(Settings)),
        *("", "## models.toml", *keys(connections._File, MODELS)),
        *("", "Each `[endpoints.NAME]` has these keys:", *keys(Endpoint, ENDPOINT)),
        *("", "## Themes", "", f"The built-in themes are {ours}. A style is one of Rich's, such as"),
        '`"bold #ffffff on blue"`.',
        *table(("Key", "Default", "Meaning"), _theme()),
        *("", "## Environment variables"),
        *table(("Variable", "Effect"), [(f"`{name}`", effect) for name, effect in variables().items()]),
    ]
