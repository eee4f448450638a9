"""This reads the user's and a project's `mcpServers`, and keeps which projects the user has approved."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE, locked, read_text, write_text
from ...core.base.json_values import Json, pick
from ...core.base.text import excerpt
from ..home import Services
from .search_services import SCHOLAR_KEY_ENV, SERVICES

OURS, THEIRS = "mcp.json", ".mcp.json"
# It is in no backup, so that restoring somebody's backup approves nothing.
_APPROVALS = "mcp-approved.json"
SERVERS = 30


class Server(msgspec.Struct):
    type: str = ""
    command: str = ""
    args: list[str | int] = []
    env: dict[str, str | int] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}


class Config(NamedTuple):
    path: Path
    servers: Json  # as they are written, by name

    @property
    def text(self) -> str:
        """It is neither masked nor expanded, since the user must see all that would run."""
        return json.dumps(self.servers, indent=2)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


def config_at(path: Path) -> Config:
    document = _json_at(path)
    servers = document.get("mcpServers", {})
    if not isinstance(servers, dict):
        raise Problem(f"In {path}, mcpServers is not an object. Give each server under its name.")
    servers = {name: entry for name, entry in servers.items() if not pick(bool, entry, "disabled")}
    if len(servers) > SERVERS:
        raise Problem(f"{path} has more than the limit of {SERVERS} servers. Disable some.")
    return Config(path, servers)


def is_approved(services: Services, config: Config) -> bool:
    return _json_at(services.paths.config / _APPROVALS).get(str(config.path)) == config.digest


def set_approved(services: Services, config: Config, approved: bool) -> None:
    path = services.paths.config / _APPROVALS
    with locked(services.paths.config / ".config.lock"):
        digests = _json_at(path) | {str(config.path): config.digest}
        if not approved:
            del digests[str(config.path)]
        write_text(path, json.dumps(digests, indent=2) + "\n")


def usable(services: Services, folder: Path | None) -> tuple[Json, str]:
    """Returns the servers that may be started, and why the project's are not among them."""
    ours, theirs, note = config_at(services.paths.config / OURS), {}, ""
    try:
        if folder and (project := config_at(folder / THEIRS)).servers:
            if not is_approved(services, project):
                raise Problem(
                    f"The servers in {project.path} are new or have changed, so they are not started. "
                    "Run `thoughtdag tools approve` there."
                )
            theirs = project.servers
    except Problem as problem:
        note = str(problem)
    if not ours.servers and not theirs:
        raise Problem(note or f"No MCP server is set up. Add one under mcpServers in {ours.path}.")
    # A project cannot stand in for a server whose tools the user has allowed.
    return theirs | ours.servers, note


def our_keys(services: Services) -> set[str]:
    """Returns the names of the variables from which we read keys."""
    from ...core.models.catalogue import PRESETS

    names = {"TDAG_API_KEY", SCHOLAR_KEY_ENV}
    names.update(each.key_env for each in PRESETS)
    names.update(each.key_env for each in SERVICES.values())
    names.update(each.key_env for each in services.connections.endpoints.values())
    return names


def server_of(entry: object, withheld: set[str]) -> Server:
    """It fills in `${NAME}` and `${NAME:-default}`, as other clients do."""

    def variable(found: re.Match[str]) -> str:
        name, default = found.groups()
        if name in withheld:
            raise Problem(f"it asks for {name}, and no server is given a key of ours")
        if name not in os.environ and default is None:
            raise Problem(f"it needs {excerpt(name, 60)}, which is not set")
        return os.environ.get(name) or default or ""

    def filled(text: str | int) -> str:
        return re.sub(r"\$\{(?:env:)?(\w+)(?::-([^{}]*))?\}", variable, str(text))

    try:
        written = msgspec.convert(entry, Server)
    except msgspec.ValidationError as error:
        raise Problem(f"its entry is wrong: {excerpt(error, 120)}") from None
    if bool(written.command) == bool(written.url):
        raise Problem("its entry needs either a command or a url")
    return Server(
        written.type,
        filled(written.command),
        [filled(each) for each in written.args],
        {name: filled(value) for name, value in written.env.items()},
        filled(written.cwd),
        filled(written.url),
        {name: filled(value) for name, value in written.headers.items()},
    )


def _json_at(path: Path) -> Json:
    # A project's file may be a link to a pipe, which would never end.
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises for a folder that cannot be read)
        return {}
    try:
        document = json.loads(read_text(path, MEGABYTE).strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise Problem(f"{path} is not valid JSON: {excerpt(error, 120)}. Mend it.") from None
    if not isinstance(document, dict):
        raise Problem(f"{path} does not hold a JSON object. Mend it.")
    return document
