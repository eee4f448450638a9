"""This module reads and writes the user's settings in `config.toml`."""

from typing import Annotated, Any, Literal

import msgspec

from ..base.errors import Problem, TooNew
from ..base.files import locked, read_toml, toml_text, write_text
from ..base.paths import Paths
from ..base.text import excerpt

VERSION = 1


def _about(description: str) -> msgspec.Meta:
    """docs/config.md is made from these."""
    return msgspec.Meta(description=description)


class History(msgspec.Struct, forbid_unknown_fields=True):
    folders: Annotated[list[str], _about("Folders of logs, besides the agents' own")] = []
    canvases: Annotated[list[str], _about("Folders of ThoughtDAG canvases to index")] = []
    disabled: Annotated[list[str], _about("Folders of logs to leave out")] = []
    exclude: Annotated[list[str], _about("Projects to keep out of the index")] = []


Amount = Literal["lean", "standard", "generous"]
AMOUNTS: dict[Amount, int] = {"lean": 4000, "standard": 12_000, "generous": 40_000}


class Memory(msgspec.Struct, forbid_unknown_fields=True):
    recall: Annotated[bool, _about("Recall dossiers and past turns when asking")] = True
    update: Annotated[bool, _about("Update memory from conversations")] = True
    decision_model: Annotated[str, _about("`ENDPOINT/MODEL` that judges for memory; if empty, rules do")] = ""
    amount: Annotated[Amount, _about("The most that recall may bring")] = "standard"


class Budget(msgspec.Struct, forbid_unknown_fields=True):
    tokens: Annotated[int, msgspec.Meta(ge=0), _about("Tokens a day; 0 is no limit")] = 0
    cost: Annotated[
        float, msgspec.Meta(ge=0), _about("Cost a day, as providers report it; 0 is no limit")
    ] = 0


class Backups(msgspec.Struct, forbid_unknown_fields=True):
    folder: Annotated[str, _about("Where changed canvases are copied; if empty, they are not")] = ""


class Tools(msgspec.Struct, forbid_unknown_fields=True):
    search: Annotated[
        Literal["", "searxng", "tavily", "ollama"], _about("The service that searches the web")
    ] = ""
    search_url: Annotated[str, _about("Its address; only SearXNG needs one")] = ""
    arxiv_url: Annotated[str, _about("Where arXiv is searched; if empty, it is not")] = (
        "https://export.arxiv.org/api/query"
    )
    semantic_scholar_url: Annotated[
        str, _about("Where Semantic Scholar is searched; if empty, it is not")
    ] = "https://api.semanticscholar.org/graph/v1/paper/search"
    allowed: Annotated[list[str], _about("MCP tools whose calls need no approval")] = []


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    version: Annotated[int, _about("The file's format")] = VERSION
    theme: Annotated[
        str, _about("A theme's name. Empty picks `dark`, or `terminal` where there are only 16 colours")
    ] = ""
    ascii: Annotated[
        bool, _about("Draw the workspace in ASCII. A locale that is not UTF-8 switches this on too")
    ] = False
    view: Annotated[Literal["lanes", "tree", "map"], _about("How a canvas is drawn until you switch it")] = (
        "lanes"
    )
    stale_notice: Annotated[bool, _about("Send a stale answer under a line that says so")] = True
    keys: Annotated[dict[str, str | list[str]], _about("A key, or a list of keys, by command id")] = {}
    history: History = msgspec.field(default_factory=History)
    memory: Memory = msgspec.field(default_factory=Memory)
    budget: Budget = msgspec.field(default_factory=Budget)
    backups: Backups = msgspec.field(default_factory=Backups)
    tools: Tools = msgspec.field(default_factory=Tools)


def load_settings(paths: Paths) -> Settings:
    path = paths.config / "config.toml"
    table: dict[str, object] = {}
    for key, value in read_toml(path).items():
        if key.lower() in table:
            raise Problem(f"{path} sets `{excerpt(key.lower(), 60)}` twice. Remove one of the lines.")
        table[key.lower()] = value
    if isinstance(version := table.get("version"), int) and version > VERSION:
        raise TooNew(path, version, "version")
    if isinstance(view := table.get("view"), str):
        table["view"] = view.lower()
    if isinstance(history := table.get("history"), dict):
        table["history"] = {
            key.lower(): [each] if isinstance(each, str) else each for key, each in history.items()
        }
    for name in ("memory", "budget", "backups", "tools"):
        if isinstance(section := table.get(name), dict):
            table[name] = {
                key.lower(): each.lower() if key.lower() == "amount" and isinstance(each, str) else each
                for key, each in section.items()
            }
    try:
        return msgspec.convert(table, Settings, strict=False)
    except msgspec.ValidationError as error:
        known = ", ".join(Settings.__struct_fields__)
        raise Problem(
            f"{path} has a bad setting: {excerpt(error, 200)}. Mend it; the settings are {known}."
        ) from None


def save_setting(paths: Paths, key: str, value: str | float | list[str]) -> None:
    """Change `key` or `table.key`, and keep the rest of the file as the user wrote it, comments included."""
    import tomlkit

    def as_written(table: Any, name: str) -> str:
        return next((written for written in table if written.lower() == name), name)

    path = paths.config / "config.toml"
    section, _, name = key.rpartition(".")
    with locked(paths.config / ".config.lock"):
        load_settings(paths)  # a file that we cannot read is not ours to rewrite
        document = tomlkit.parse(toml_text(path) if path.exists() else f"version = {VERSION}\n")
        table: Any = (
            document.setdefault(as_written(document, section), tomlkit.table()) if section else document
        )
        table[as_written(table, name)] = value
        write_text(path, tomlkit.dumps(document))
