"""This module keeps the connected endpoints and the default model in models.toml.

Environment variables override that file.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from ..base.errors import Problem, TooNew
from ..base.files import locked, read_toml, write_text
from ..base.paths import Paths
from ..base.text import excerpt
from .catalogue import APIS, CUSTOM, backend_class, backend_of
from .endpoint import Endpoint, Model, Tokens, origin_of, public_url
from .transport import check_key

VERSION = 1
FROM_VARIABLES = "env"


class _File(msgspec.Struct, forbid_unknown_fields=True):
    version: int = VERSION
    default: str = ""
    endpoints: dict[str, dict[str, Any]] = {}
    removed: list[str] = []  # so that ENDPOINT/MODEL is never taken for a model's name on another server


class _WindowCache(msgspec.Struct):
    version: int = VERSION
    windows: dict[str, Tokens] = {}


class Connections:
    def __init__(self, paths: Paths, environ: Mapping[str, str] = os.environ) -> None:
        self.paths = paths
        self.path = paths.config / "models.toml"
        self._key_folder = paths.config / "keys"
        self._cache_path = paths.data / "windows.json"
        self._environ = environ
        self._chosen: Model | None = None
        self.stated_windows: dict[Model, int | None] = {}  # what the servers have said in this process
        self._load()
        self._windows = self._read_windows()

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        endpoints = dict(self._saved)
        with suppress(Problem):  # `resolve` reports it
            endpoints[FROM_VARIABLES] = self._endpoint_from_variables()
        return endpoints

    @property
    def default(self) -> Model | None:
        try:
            return self.resolve()
        except Problem:
            return None

    @property
    def configured(self) -> bool:
        """Whether the user has set a model up, rightly or not."""
        return bool(self._default or self._variable("TDAG_BASE_URL") or self._variable("TDAG_MODEL"))

    def resolve(self, spec: str = "") -> Model:
        """The model for `ENDPOINT/NAME`, for a name on the default endpoint, or the default."""
        prefix, _, name = spec.partition("/")
        if name and (endpoint := self.endpoints.get(prefix)):
            return Model(endpoint, name)
        if name and (prefix in self._removed or prefix == FROM_VARIABLES):
            raise Problem(
                f"Not sent: {excerpt(spec, 80)} names the endpoint {prefix}, which is no longer connected. "
                f"Connect it again with --name {prefix}, or choose another model."
            )
        if self._chosen:
            endpoint, name = self._chosen.endpoint, self._chosen.name
        elif self._variable("TDAG_BASE_URL") or self._variable("TDAG_MODEL"):
            endpoint, name = self._endpoint_from_variables(), self._variable("TDAG_MODEL")
            if not (spec or name):
                raise Problem("TDAG_BASE_URL is set but TDAG_MODEL is not. Set it to the model's name.")
        elif self._default:
            prefix, _, name = self._default.partition("/")
            endpoint = self._saved[prefix]
        else:
            raise Problem(
                "No model is connected. Run `thoughtdag connect`, or set TDAG_BASE_URL and TDAG_MODEL."
            )
        return Model(endpoint, spec or name)

    def refresh(self) -> bool:
        """Take up what another process has saved. True if that changes the default model."""
        if self._stamp == _stamp_of(self.path):
            return False
        before = self.default
        self._load()
        self._chosen, self._windows = None, self._read_windows()
        return self.default != before

    def named_apart(self, endpoint: Endpoint) -> Endpoint:
        """A new server never takes a saved one's name, or what was meant for that one would go to it."""
        if endpoint.name not in self._saved or self._saved[endpoint.name].url == endpoint.url:
            return endpoint
        twin = next((name for name, saved in self._saved.items() if saved.url == endpoint.url), "")
        return replace(endpoint, name=twin or origin_of(endpoint.url).partition("://")[2])

    def choose(self, model: Model) -> None:
        """Save the model's endpoint, and make the model the default."""
        if not model.name.strip():
            raise Problem("The model has no name. Pick one from the list, or type it.")
        endpoint = _checked(model.endpoint.name, msgspec.to_builtins(model.endpoint), Path.cwd())
        model = Model(endpoint, backend_of(endpoint).saved_name(model.name, Path.cwd()))
        with self._changing():
            self._save(self._saved | {endpoint.name: endpoint}, model.spec)
        self._chosen = model

    def remove(self, name: str) -> None:
        with self._changing():
            if name not in self._saved:
                raise Problem(f"No endpoint named {name} is saved. `thoughtdag models` lists those that are.")
            default = "" if self._default.partition("/")[0] == name else self._default
            self._save({other: endpoint for other, endpoint in self._saved.items() if other != name}, default)
        if self._chosen and self._chosen.endpoint.name == name:
            self._chosen = None

    def save_key(self, endpoint: Endpoint, key: str) -> Endpoint:
        """Keep a key in a private file, and return the endpoint that reads it from there."""
        key = check_key(key, "That text")
        path = self._key_path(endpoint)
        with suppress(OSError):
            path.chmod(0o600)  # a replaced file keeps its mode
        write_text(path, key + "\n")
        return replace(endpoint, key_env="", key_file=str(path))

    def window(self, model: Model) -> int | None:
        """The configured window, else the one last discovered."""
        return model.endpoint.window or self._windows.get(_cache_key(model))

    def remember_window(self, model: Model, window: int | None) -> None:
        key = _cache_key(model)
        # A configured window is no discovery: it must not outlive its line in the file.
        if model.endpoint.window or self._windows.get(key) == window:
            return
        windows = self._read_windows() | {key: window}
        self._windows = {name: size for name, size in windows.items() if size}
        with suppress(Problem):  # losing the cache must not lose an answer
            write_text(self._cache_path, msgspec.json.encode(_WindowCache(windows=self._windows)).decode())

    def _read_windows(self) -> dict[str, int]:
        try:
            return msgspec.json.decode(self._cache_path.read_bytes(), type=_WindowCache).windows
        except (OSError, ValueError):
            return {}

    def _variable(self, name: str) -> str:
        return self._environ.get(name, "").strip()

    def _endpoint_from_variables(self) -> Endpoint:
        if not self._variable("TDAG_BASE_URL"):
            raise Problem("TDAG_MODEL is set but TDAG_BASE_URL is not. Set both, or neither.")
        try:
            url = CUSTOM.backend.base_url(self._variable("TDAG_BASE_URL"))
        except Problem as problem:
            raise Problem(f"TDAG_BASE_URL: {problem}") from None
        return Endpoint(
            FROM_VARIABLES, CUSTOM.backend.api, url, "TDAG_API_KEY" if self._variable("TDAG_API_KEY") else ""
        )

    def _key_path(self, endpoint: Endpoint) -> Path:
        # The host is part of the name, so that a key typed for a new server never goes to the old one.
        host = public_url(endpoint.url).partition("://")[2].partition("/")[0]
        return self._key_folder / quote(f"{endpoint.name}@{host}", safe="@")

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with locked(self.paths.config / ".config.lock"):
            self._load()  # another process, or the user's editor, may have changed the file
            yield

    def _load(self) -> None:
        self._stamp = _stamp_of(self.path)
        table = _lower_keys(read_toml(self.path))
        if re.fullmatch("[0-9]{1,9}", version := str(table.get("version"))) and int(version) > VERSION:
            raise TooNew(self.path, version, "version")
        try:
            file = msgspec.convert(table, _File, strict=False)
            saved = {
                name: _checked(name, fields, self.path.parent) for name, fields in file.endpoints.items()
            }
        except msgspec.ValidationError as error:
            raise Problem(f"{self.path}: {error}. Mend that setting.") from None
        except Problem as problem:
            raise Problem(f"{self.path}: {problem}") from None
        prefix, _, name = file.default.partition("/")
        if file.default and not (name and prefix in saved):
            raise Problem(f'{self.path}: `default` names no model here. Write it as "ENDPOINT/MODEL".')
        self._saved, self._default, self._removed = saved, file.default, set(file.removed)

    def _save(self, endpoints: dict[str, Endpoint], default: str) -> None:
        import tomli_w

        tables = {name: msgspec.to_builtins(endpoint) for name, endpoint in endpoints.items()}
        for table in tables.values():
            del table["name"]
        removed = self._removed.union(self._saved).difference(endpoints)
        file = {"version": VERSION, "default": default, "removed": sorted(removed), "endpoints": tables}
        write_text(self.path, tomli_w.dumps({key: value for key, value in file.items() if value != []}))
        in_use = {endpoint.key_file for endpoint in endpoints.values()}
        for old in self._saved.values():
            if old.key_file == str(self._key_path(old)) and old.key_file not in in_use:
                Path(old.key_file).unlink(missing_ok=True)
        self._saved, self._default, self._removed = endpoints, default, removed
        self._stamp = _stamp_of(self.path)


def _stamp_of(path: Path) -> object:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def _checked(name: str, fields: dict[str, Any], folder: Path) -> Endpoint:
    """An endpoint that can be used and saved. A relative key file is taken to be in `folder`."""
    if not name or "/" in name:
        raise Problem(f"An endpoint cannot be named {name!r}. Give it a name without a slash.")
    fields = _lower_keys(fields)
    if (api := str(fields.get("api")).strip().lower()) not in APIS:
        raise Problem(f"Endpoint {name}: `api` is not known. Set it to one of: {', '.join(APIS)}.")
    try:
        endpoint = msgspec.convert(fields | {"name": name, "api": api}, Endpoint, strict=False)
        url = backend_class(api).base_url(endpoint.url)
    except msgspec.ValidationError as error:
        raise Problem(f"Endpoint {name}: {error}. Mend that setting.") from None
    except Problem as problem:
        raise Problem(f"Endpoint {name}: {problem}") from None
    if endpoint.key_env and not endpoint.key_env.isidentifier():
        raise Problem(f"Endpoint {name}: key_env is not a variable's name. Give the name, not the key.")
    return replace(endpoint, url=url, key_file=endpoint.key_file and _absolute(endpoint.key_file, folder))


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in table.items()}


def _absolute(path: str, folder: Path) -> str:
    return path if path.startswith("~") else str(folder / path)


def _cache_key(model: Model) -> str:
    return f"{public_url(model.endpoint.url)} {model.name}"
