"""This changes the [memory] table of config.toml from the Memory page."""

import asyncio
import os

from ...core.base.errors import Problem
from ...core.store.settings import AMOUNTS
from ..dialogs.picker import Menu
from ..flows.connect import pick_other_model
from ..widgets.rows import Row
from .page import MemoryPage

_NAMES = {"recall": "Recall when asking", "update": "Update from conversations"}


async def change(page: MemoryPage, key: str) -> None:
    app = page.workbench
    before = getattr(app.settings.memory, key)

    def store(value: str | bool) -> None:
        app.services.save_setting(f"memory.{key}", value)

    value: str | bool | None = not before
    if key == "amount":
        rows = [
            Row([(name, page.palette.text)], str(name), [(f"{tokens:,} tokens", page.palette.muted)])
            for name, tokens in AMOUNTS.items()
        ]
        about = "A ceiling, and never over two fifths of the model's window."
        value = await page.ask(Menu("Amount", rows, about, list(AMOUNTS).index(before)))
    elif key == "decision_model":
        value = await _decision_model(page)
    if value is not None and value != before:
        await asyncio.to_thread(store, value)
        shown = "on" if value is True else value or "off"
        await page.wrote(
            f"{_NAMES.get(key, key.replace('_', ' ').capitalize())}: {shown}", lambda: store(before)
        )


async def _decision_model(page: MemoryPage) -> str | None:
    if os.environ.get("TDAG_DECISION_MODEL", "").strip():
        raise Problem("TDAG_DECISION_MODEL chooses it. Start without that variable to choose here.")
    text, connected = page.palette.text, page.services.connections.default
    rows = [Row([("Off: rules decide, and nothing is sent", text)], "")]
    rows += [Row([(connected.spec, text)], connected.spec)] if connected else []
    about = "It is sent your questions and the excerpts that they match, with secrets masked."
    chosen = await page.ask(Menu("Decision model", [*rows, Row([("Another model…", text)], "…")], about))
    if chosen != "…":
        return chosen
    spec = await pick_other_model(page, "Decision model")
    return None if spec is None else page.services.connections.resolve(spec).spec
