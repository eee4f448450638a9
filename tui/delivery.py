"""This delivers a key or a paste, once its turn has come, to a dialog, a command or a text field."""

import asyncio
from contextlib import suppress

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

from .keys.keyboard import Input, is_unprintable_text, name_of
from .page import Page
from .workbench import Workbench


async def deliver(app: Workbench[Page], event: Input) -> None:
    page = app.page
    dialog = page.dialog
    if isinstance(event, events.Key) and page.focused and is_unprintable_text(event):
        event = events.Paste(event.character or "")
    if isinstance(event, events.Paste):
        event.text = event.text.replace("\r\n", "\n").replace("\r", "\n")
        used = dialog.paste(event.text) if dialog else await page.paste(event.text)
    elif dialog and event.key in ("escape", "ctrl+c"):
        dialog.finish(None)
        used = True
    elif dialog and name_of(event) in app.keymap["quit_anywhere"].keys:
        app.spawn(app.leave())
        used = True
    elif dialog and page.focused and name_of(event) in app.keymap["copy_typed"].keys:
        await app.keymap["copy_typed"].run(page)
        used = True
    elif dialog:
        used = await dialog.press(name_of(event))
    elif command := app.keymap.find(page.scopes(), name_of(event)):
        app.perform(command)
        used = True
    else:
        used = False
    if not used and page.focused:
        page.footer.expire_if_read()
        await App.on_event(app, event)  # the workbench's own handler would queue it again
        await typed_through(page)


async def typed_through(page: Page) -> None:
    """Wait for a key to bubble up from the field, since its bindings run only once it reaches the app."""
    for node in page.focused.ancestors_with_self if page.focused else ():
        await _drained(node)


async def _drained(pump: MessagePump) -> None:
    done = asyncio.Event()
    if pump.call_later(done.set):
        with suppress(TimeoutError):  # it may be removed before its turn comes
            await asyncio.wait_for(done.wait(), 5)
