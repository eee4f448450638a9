"""This defines what each module in `runners/` provides, and finds the agents and their log folders."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from . import runners
from .survey import within as within
from .transcript import Transcript

if TYPE_CHECKING:
    from ...core.store.settings import History


class Agent:
    """Only `runner`, `folders`, `recognises` and one of `read_line` and `read_file` must be given."""

    runner: str
    variables: tuple[str, ...] = ()  # the environment variables that `folders` reads, besides HOME
    program: str = ""  # the command that runs it
    resuming: tuple[str, ...] = ()  # the arguments before a session's id
    opening: tuple[str, ...] = ()  # the arguments that start a session with a {prompt} about a {file}
    mention: str = "{}"  # how that prompt names the file

    def folders(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        """Its logs are in these folders, at any depth, or are these single files. They need not exist."""
        raise NotImplementedError

    def recognises(self, path: Path, head: bytes) -> bool:
        """It judges by content. `head` is the first megabyte, decompressed, and may end inside a line."""
        raise NotImplementedError

    def read_line(self, log: Transcript, line: bytes) -> None:
        """Take in one line. A `ValueError` counts it as corrupt; see `decoding.Records`."""
        raise NotImplementedError

    def read_file(self, path: Path, head: bytes, detail: str = "") -> Iterable[Transcript] | None:
        """For a log that is not appended to line by line: its sessions. None to read it by line.

        If `detail` names a session, only that one is wanted, and with `Transcript.detail` set.
        """
        return None

    def finish(self, log: Transcript, path: Path) -> None:
        """Add what the file's name and its neighbours say. It runs after every read."""

    def title_files(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        """Files outside the logs that name sessions."""
        return []

    def read_titles(self, path: Path) -> dict[str, str]:
        """It gives the titles by session id."""
        return {}

    def memory_files(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        """Its own notes outside any project: files, or folders of Markdown files. They need not exist."""
        return []

    def project_memory_files(self, project: Path, logs: Iterable[Path]) -> Iterator[Path]:
        """It gives the agent's notes for one project, given the logs that it wrote there."""
        return iter(())


@cache
def agents() -> dict[str, Agent]:
    from pkgutil import iter_modules

    modules = (import_module(f"{runners.__name__}.{each.name}") for each in iter_modules(runners.__path__))
    return {module.AGENT.runner: module.AGENT for module in modules if hasattr(module, "AGENT")}


def agent_named(runner: str) -> Agent | None:
    """It avoids importing the other agents if this one's module is named after it."""
    if (name := runner.replace("-", "_")).isidentifier():
        with suppress(ModuleNotFoundError, AttributeError):
            agent: Agent = import_module(f"{runners.__name__}.{name}").AGENT
            if agent.runner == runner:
                return agent
    return agents().get(runner)


LOG_SUFFIXES = (".jsonl", ".json", ".db", ".jsonl.zst", ".jsonl.zstd")


class Source(NamedTuple):
    folder: str
    runner: str  # empty for one that the user added
    enabled: bool


def expanded(folder: str) -> str:
    """A relative folder in the settings is taken from the home folder, so that it means one thing."""
    return os.path.normpath(Path.home() / os.path.expanduser(folder))  # noqa: PTH111


def spellings(folders: Iterable[str]) -> list[str]:
    """It gives the path as written and with symlinks resolved, as agents record a working folder."""
    written = set(map(expanded, folders))
    return sorted(written | set(map(os.path.realpath, written)))


def sources(settings: "History", environ: Mapping[str, str]) -> list[Source]:
    disabled = list(map(expanded, settings.disabled))
    found = [
        (os.path.normpath(folder.absolute()), runner)
        for runner, agent in agents().items()
        for folder in agent.folders(Path.home(), environ)
    ]
    found += [(expanded(folder), "") for folder in settings.folders]
    return [Source(folder, runner, not within(folder, disabled)) for folder, runner in found]
