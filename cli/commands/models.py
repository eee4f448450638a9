"""These commands connect models, and list those that are connected."""

import asyncio
import os
import sys
from pathlib import Path

from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE
from ...core.models import hub
from ...core.models.catalogue import backend_of, list_models
from ...core.models.endpoint import DEFAULT_MODEL, Endpoint, Model, deployment_in, public_url
from ...core.models.providers.program import Agent
from ...services import models
from .. import output
from ..grammar import Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from ..output import bar
from ..stdin import require_approval


@command(
    value(
        "target",
        f"{models.PRESET_NAMES}; a saved endpoint; or an OpenAI-compatible URL",
        metavar="PRESET_OR_URL",
    ),
    value("--model", "its name; for `local`, a GGUF's path or OWNER/REPO/FILE.gguf", metavar="M"),
    value("--url", "where the server is, if not at the preset's usual address"),
    value("--name", "the name to save the endpoint under"),
    one_of(
        value("--key-env", "the environment variable that holds the key", metavar="VAR"),
        value("--key-file", "a file, private to you, that holds the key", metavar="FILE"),
    ),
    value("--window", "the context window in tokens, if the server does not say", type=int, metavar="N"),
    flag("--yes", "download the built-in model, or run an agent, without asking"),
)
def run_connect(run: Invocation, args: Args) -> None:
    if args.window is not None and args.window < 1:
        raise UsageError("--window must be above 0")
    endpoint = _endpoint(run, args)
    backend = backend_of(endpoint)
    name = _model_file(run, args.model, args.yes) if backend.runs_files else args.model
    if isinstance(backend, Agent):
        _approve_agent(backend, args)
        name = name or DEFAULT_MODEL
    name = name or deployment_in(args.url or args.target)
    if not name:
        _offer_models(run, endpoint)
        return
    model = Model(endpoint, name)
    verdict, window = asyncio.run(models.test(run.services, model))
    models.connect(run.services, model, window)
    size = f"a window of {window:,} tokens" if window else "an unknown window (--window sets it)"
    document = {"model": model.spec, "window": window}
    lines = [verdict, f"Connected {model.spec}, with {size}."]
    if isinstance(backend, Agent):
        document["added"] = backend.adds
        lines += [backend.disclosure()] if args.yes else []
    run.report(document, *lines)
    if os.environ.get("TDAG_BASE_URL") or os.environ.get("TDAG_MODEL"):
        output.tell("warning: TDAG_BASE_URL and TDAG_MODEL come first while they are set.")


@command(value("--remove", "forget a saved endpoint", metavar="ENDPOINT"))
def run_models(run: Invocation, args: Args) -> None:
    connections = run.services.connections
    if args.remove is not None:
        connections.remove(args.remove)
    try:
        model = connections.resolve()
        default, window, headline = model.spec, connections.window(model), f"Default: {model.spec}"
        headline += f" (window {window:,})" if window else " (window unknown)"
    except Problem as problem:
        default, window, headline = None, None, str(problem)
    endpoints = [
        {"name": each.name, "api": each.api, "url": public_url(each.url)}
        for each in connections.endpoints.values()
    ]
    files = list(map(str, hub.downloaded(run.paths)))
    run.report(
        {"default": default, "window": window, "endpoints": endpoints, "downloaded": files},
        headline,
        *output.section("Endpoints", "\n".join(output.table([tuple(each.values()) for each in endpoints]))),
        *output.section("Downloaded", "\n".join(files)),
    )


def _endpoint(run: Invocation, args: Args) -> Endpoint:
    endpoint = models.endpoint_named(run.services, args.target, args.url)
    if args.key_env or args.key_file:
        endpoint = replace(endpoint, key_env=args.key_env or "", key_file=args.key_file or "")
    endpoint = replace(endpoint, window=args.window or endpoint.window)
    return replace(endpoint, name=args.name) if args.name else run.services.connections.named_apart(endpoint)


def _approve_agent(agent: Agent, args: Args) -> None:
    if args.key_env or args.key_file:
        raise UsageError(f"{agent.title} uses its own login, so it takes no key")
    agent.path()  # nothing is asked about a program that is not there
    require_approval(agent.disclosure(), args.yes)


def _offer_models(run: Invocation, endpoint: Endpoint) -> None:
    listed = asyncio.run(list_models(endpoint))
    run.report(
        {"models": [{"name": each.name, "window": each.window} for each in listed]},
        *output.table([(each.name, f"window {each.window:,}" if each.window else "") for each in listed]),
    )
    found = "Nothing is connected yet" if listed else "The server lists no models"
    output.tell(f"{found}. Run this again with --model NAME.")


def _model_file(run: Invocation, name: str | None, approved: bool) -> str:
    """The path of the built-in model's GGUF, downloaded if need be."""
    if isinstance(file := models.model_file(name), Path):
        return str(file)
    if not file.path(run.paths).exists():
        size = f" ({file.size // MEGABYTE:,} MB)" if file.size else ""
        require_approval(f"This downloads {file.spec}{size} from the Hugging Face hub.", approved)
        try:
            asyncio.run(hub.download(file, run.paths, _show_progress))
        finally:
            if output.is_terminal(sys.stderr):
                output.tell("")
    return str(file.path(run.paths))


def _show_progress(done: int, total: int) -> None:
    if output.is_terminal(sys.stderr):
        output.tell(bar(done, total), end="\r")
