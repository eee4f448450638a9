"""This runs every check, in the order of the report."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ...core.base.errors import Problem
from ...core.base.paths import Paths
from . import findings as configuration
from . import models, sources, storage
from .findings import Finding, broken, from_problem

Check = Callable[[], Iterable[Finding]]


def examine(
    paths: Paths,
    terminal: dict[str, Check],
    keys: Check,
    connect: bool = False,
    tick: Callable[[], object] = lambda: None,
) -> list[Finding]:
    """The workspace gives the checks of the `terminal` and the `keys`. Only `connect` uses the network."""
    areas: dict[str, dict[str, Check]] = {
        "terminal": terminal,
        "settings": {
            "config.toml": partial(configuration.config_file, paths),
            "keys": keys,
            "theme": partial(configuration.themes, paths),
            "models.toml": partial(configuration.models_file, paths),
        },
        "sources": {
            "agents": partial(sources.agents, paths),
            "index": partial(sources.index, paths),
            "watching": partial(sources.watching, paths),
        },
        "store": {
            "folder": partial(storage.folder, paths),
            "disk": partial(storage.disk, paths),
            "sqlite": partial(storage.sqlite, paths),
            "canvases": partial(storage.canvases, paths),
            "topics": partial(storage.topics, paths),
            "backups": partial(storage.backups, paths),
        },
        "model": {
            "default": partial(models.default, paths),
            "decisions": partial(models.decisions, paths),
            "server": partial(models.server, paths, connect),
        },
        "optional": {"ocr": models.ocr, "runtime": models.runtime},
    }
    findings = []
    for area, checks in areas.items():
        for name, check in checks.items():
            tick()
            findings += [each._replace(area=area, check=name) for each in _outcome(check)]
    return findings


def _outcome(check: Check) -> Iterator[Finding]:
    """It turns a check's failure into a finding, so that the other checks still run."""
    try:
        yield from check()
    except Problem as problem:
        yield from_problem(problem)
    except OSError as error:
        yield broken(f"Cannot read {error.filename or 'it'}: {error.strerror}.", "Check its permissions.")
    except ImportError as error:
        yield broken(f"The library {error.name} cannot be loaded.", "Install thoughtdag again.")
    except Exception as error:  # its text might hold a key
        yield broken(
            f"The check failed with {type(error).__name__}.", "Report that as a fault in thoughtdag."
        )
