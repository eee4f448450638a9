"""This delivers a key or a paste, once its turn has come, to a dialog, a command or a text field."""

import asyncio
from contextlib import suppress

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

from .dialogs.dialog import Dialog
from .keys.inputs import Burst, Escaped, Input, in_latin, is_unprintable_text, name_of, pasted_part
from .page import Page
from .terminal.internals import known_key
from .workbench import Workbench

FEW_KEYS = 8  # so many can pile up while a key is held down


async def deliver(app: Workbench[Page], event: Input) -> None:
    page = app.page
    if isinstance(event, Burst):
        await _take_apart(app, event)
    elif isinstance(event, events.Paste):
        await _paste(page, event.text.replace("\r\n", "\n").replace("\r", "\n"))
    elif isinstance(event, Escaped) and not _is_alt(app, event):
        app.keyboard.put_first(events.Key("escape", None), event.second)
    elif page.focused and is_unprintable_text(event):
        await _paste(page, event.character or "")
    elif not await _press(app, _name_here(app, event)) and page.focused:
        page.footer.expire_if_read()
        # The workbench's own handler would queue it again. The copy is a plain key, as Textual expects.
        await App.on_event(app, events.Key(event.key, event.character))
        await typed_through(page)


def _is_typing(page: Page) -> bool:
    """Whether letters are text now. A list's filter is no widget, but its dialog takes a paste."""
    return bool(page.focused or (page.dialog and type(page.dialog).paste is not Dialog.paste))


def _is_alt(app: Workbench[Page], event: Escaped) -> bool:
    """In a text field it is always Alt, since after Esc the rest of the text would run as commands."""
    page = app.page
    if _is_typing(page):
        return True
    return (
        not page.dialog and event.key.startswith("alt+") and bool(app.keymap.find(page.scopes(), event.key))
    )


def _name_here(app: Workbench[Page], event: events.Key) -> str:
    page, name = app.page, name_of(event)
    if not _is_typing(page):
        return name if app.keymap.find(page.scopes(), name) else in_latin(name)
    return "ctrl+w" if name == "alt+backspace" and not page.focused else name


async def _take_apart(app: Workbench[Page], burst: Burst) -> None:
    """Serve the first key of a burst, or in a text field as much of it as is a paste."""
    text, last = burst.text, burst.last
    if text and _is_typing(app.page) and not _is_plain_typing(app, text):
        text, last = await app.keyboard.whole(burst), True
        if pasted := pasted_part(text):
            app.keyboard.put_first(events.Paste(pasted), Burst(text[len(pasted) :], last))
            return
    if text and (key := known_key(text[0])):
        app.keyboard.put_first(key, Burst(text[1:], last))


def _is_plain_typing(app: Workbench[Page], text: str) -> bool:
    """Whether keys and a paste would come to the same, so that there is no need to wait for more."""
    if len(text) > FEW_KEYS or not text.isprintable():
        return False
    return not any(app.keymap.find(["composer"], character) for character in text)


async def _paste(page: Page, text: str) -> None:
    used = page.dialog.paste(text) if page.dialog else await page.paste(text)
    if not used and page.focused:
        from .widgets.field import Field

        if isinstance(page.focused, Field):
            page.footer.expire_if_read()
            page.focused.paste(text)
            await typed_through(page)


async def _press(app: Workbench[Page], key: str) -> bool:
    """Return whether a dialog or a command used the key."""
    page = app.page
    if (dialog := page.dialog) is None:
        if command := app.keymap.find(page.scopes(), key):
            app.perform(command)
        return command is not None
    if key in ("escape", "ctrl+c"):
        dialog.finish(None)
    elif key in app.keymap["quit_anywhere"].keys:
        app.spawn(app.leave())
    elif page.focused and key in app.keymap["copy_typed"].keys:
        await app.keymap["copy_typed"].run(page)
    else:
        return await dialog.press(key)
    return True


async def typed_through(page: Page) -> None:
    """Wait for a key to bubble up from the field, since its bindings run only once it reaches the app."""
    for node in page.focused.ancestors_with_self if page.focused else ():
        await _drained(node)


async def _drained(pump: MessagePump) -> None:
    done = asyncio.Event()
    if pump.call_later(done.set):
        with suppress(TimeoutError):  # it may be removed before its turn comes
            await asyncio.wait_for(done.wait(), 5)
