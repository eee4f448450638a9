"""Whether the models that are set up can be asked. A key is read, and never shown."""

import asyncio
import shlex
import sys
from collections.abc import Iterator

from ...core.base.errors import Problem
from ...core.base.paths import Paths
from ...core.base.text import count, excerpt
from ...core.jobs.consultant import decision_model
from ...core.models import local
from ...core.models.catalogue import find_window, list_models
from ...core.models.connections import Connections
from ...core.models.endpoint import Model, public_url
from ...core.models.keys import read_key
from .configuration import settings_or_defaults
from .finding import Finding, advice, ok, short


def _connections(paths: Paths) -> Connections | None:
    try:
        return Connections(paths)
    except Problem:  # the check of models.toml reports it
        return None


def _how_to_get_the_runtime() -> str:
    # An environment of pipx or uv has no pip of its own.
    if "/pipx/" in sys.prefix:
        return "Run: pipx inject thoughtdag-tui xllamacpp"
    if "/uv/tools/" in sys.prefix:
        return "Repeat your `uv tool install`, and add: --with xllamacpp"
    return f"Run: {shlex.quote(sys.executable)} -m pip install xllamacpp"


def _described(model: Model) -> str:
    """Raises what would stop a call before it is made."""
    endpoint = model.endpoint
    if endpoint.api == "local":
        if not local.available():
            raise Problem(f"The built-in model's runtime is not installed. {_how_to_get_the_runtime()}")
        return f"The built-in model, {short(local.check_file(model.name))}"
    key = (
        f"a key from {'a private file' if endpoint.key_file else 'a variable'}"
        if read_key(endpoint)
        else "no key"
    )
    return f"{model.spec} at {public_url(endpoint.url)}, with {key}"


def default(paths: Paths) -> Iterator[Finding]:
    if not (connections := _connections(paths)):
        yield advice("Unknown, since models.toml cannot be read.", "Mend that file first.")
    elif connections.configured:
        yield ok(_described(connections.resolve()))
    else:
        yield advice(
            "No model is connected. Everything but generating works.",
            "Run `thoughtdag connect PRESET_OR_URL`, or press M in the workspace.",
        )


def decisions(paths: Paths) -> Iterator[Finding]:
    if (connections := _connections(paths)) and (
        model := decision_model(connections, settings_or_defaults(paths))
    ):
        yield ok(_described(model))


def server(paths: Paths, connect: bool) -> Iterator[Finding]:
    if not (connections := _connections(paths)) or not (model := connections.default):
        return
    if model.endpoint.api == "local":
        return
    if not connect:
        yield ok("Not asked; `thoughtdag doctor --connect` does, and spends no tokens")
        return
    names = [each.name for each in asyncio.run(list_models(model.endpoint))]
    if not {model.name, f"{model.name}:latest"} & set(names):  # some servers answer to any name
        listed = (
            f"It answers, but lists {excerpt(', '.join(names), 200) or 'no model'}, and not {model.name}."
        )
        yield advice(listed, "If asking fails, connect again with a name that it lists.")
    elif window := asyncio.run(find_window(model)) or connections.window(model):
        yield ok(f"It lists {count(len(names), 'model')}; the window of this one is {window:,} tokens")
    else:
        yield advice(
            "It answers, but states no window, so a request cannot be checked against one.",
            "Run `thoughtdag connect` again, with `--window N`.",
        )


def runtime() -> Iterator[Finding]:
    if local.available():
        yield ok("The built-in model's runtime is installed")
    else:
        yield advice(
            "The built-in model's runtime is not installed. Servers do not need it.",
            _how_to_get_the_runtime(),
        )
