"""These check that the models that are set up can be asked, and that OCR is installed.

A key is read, but never shown.
"""

import asyncio
from collections.abc import Iterator

from ...core.base.errors import Problem
from ...core.base.paths import Paths
from ...core.base.text import count, excerpt
from ...core.jobs.consultant import decision_model
from ...core.models.catalogue import backend_of, find_window, installed_agents, list_models
from ...core.models.connections import Connections
from ...core.models.endpoint import Model
from ...core.models.providers import local
from ...core.models.providers.program import Agent
from ...importers.materials import child
from ...importers.materials.pdf import ocr_languages
from .findings import Finding, advice, broken, ok, settings_or_defaults


def _connections(paths: Paths) -> Connections | None:
    try:
        return Connections(paths)
    except Problem:  # the check of models.toml reports it
        return None


def _described(model: Model) -> str:
    return backend_of(model.endpoint).describe(model.name)


def default(paths: Paths) -> Iterator[Finding]:
    if not (connections := _connections(paths)):
        yield advice("Unknown, since models.toml cannot be read.", "Mend that file first.")
    elif connections.configured:
        yield ok(_described(connections.resolve()))
    else:
        remedy = "Run `thoughtdag connect PRESET_OR_URL`, or press M in the workspace."
        for agent in installed_agents():
            remedy += f" `thoughtdag connect {agent.api}` uses your {agent.title}, with no key."
        yield advice("No model is connected. Everything but generating works.", remedy)


def decisions(paths: Paths) -> Iterator[Finding]:
    if (connections := _connections(paths)) and (
        model := decision_model(connections, settings_or_defaults(paths))
    ):
        yield ok(_described(model))


def server(paths: Paths, connect: bool) -> Iterator[Finding]:
    if not (connections := _connections(paths)) or not (model := connections.default):
        return
    if isinstance(backend := backend_of(model.endpoint), Agent) and backend.installed():
        yield ok(
            f"{backend.title} {asyncio.run(backend.version())}, whose login was not tried. {backend.adds}"
        )
    if not backend.has_address:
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
            local.how_to_install(),
        )


def ocr() -> Iterator[Finding]:
    try:
        languages = ocr_languages()
    except child.Died as death:
        yield broken(f"The reader of PDFs does not start: {death}.", "Install thoughtdag again.")
        return
    if languages:
        yield ok(f"Tesseract reads scanned pages in {', '.join(languages)}")
    else:
        yield advice(
            "Without Tesseract, a PDF's scanned pages have no text.",
            "Run `apt install tesseract-ocr` or `brew install tesseract`.",
        )
