"""The files that the user edits."""

from collections.abc import Iterator

from ...core.base.errors import Problem
from ...core.base.paths import Paths
from ...core.models.connections import Connections
from ...core.store.settings import Settings, load_settings
from ...themes.palette import load_palette, theme_files
from .findings import Finding, from_problem, ok, short


def settings_or_defaults(paths: Paths) -> Settings:
    """A fault in the file is reported once, and the other checks go on."""
    try:
        return load_settings(paths)
    except Problem:
        return Settings()


def config_file(paths: Paths) -> Iterator[Finding]:
    load_settings(paths)
    path = paths.config / "config.toml"
    yield ok(short(path) if path.exists() else f"None in {short(paths.config)}, so the defaults hold")


def themes(paths: Paths) -> Iterator[Finding]:
    chosen = settings_or_defaults(paths).theme.strip().lower()
    for name in [chosen] * bool(chosen) + [each for each in theme_files(paths) if each != chosen]:
        try:
            load_palette(paths, name)
        except Problem as problem:
            yield from_problem(problem, "broken" if name == (chosen or "dark") else "advice")
        else:
            yield from [ok(name)] * (name == chosen)


def models_file(paths: Paths) -> Iterator[Finding]:
    if (path := Connections(paths).path).exists():
        yield ok(short(path))
