"""This hands work to the programs around the workspace: an editor, the clipboard or an agent."""

import asyncio
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import App, SuspendNotSupported

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE, read_text
from ...core.base.text import visible
from .internals import SturdyApp

if TYPE_CHECKING:
    from ...importers.agents.launch import Launch

TEXT_LIMIT = 16 * MEGABYTE
WATCH_SECONDS = 0.25
EDITOR_PATIENCE_SECONDS = 2.0


class Host(SturdyApp, inherit_bindings=False):
    """An app that lends its terminal to other programs, which have to end before it does."""

    def __init__(self, ansi_color: bool | None) -> None:
        super().__init__(ansi_color=ansi_color)
        self.before_leaving: list[Callable[[], Awaitable[None]]] = []
        self.leaving = False


def editor_command() -> list[str]:
    chosen = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    try:
        command = shlex.split(chosen or next(filter(shutil.which, ("nano", "vim", "vi")), ""))
    except ValueError:
        command = []
    if not command or not shutil.which(command[0]):
        raise Problem(f"Cannot find the editor '{chosen or 'vi'}'. Set $EDITOR to one that is installed.")
    return command


def _scratch_file(text: str) -> Path:
    import tempfile

    name = ""
    try:
        handle, name = tempfile.mkstemp(prefix="thoughtdag-", suffix=".md")
        with os.fdopen(handle, "w", encoding="utf-8", newline="") as file:
            file.write(text)
    except OSError as error:
        if name:
            Path(name).unlink()
        raise Problem(
            f"Cannot write a file for the editor: {error.strerror}. Make room, or set $TMPDIR."
        ) from None
    return Path(name)


async def _end(editor: asyncio.subprocess.Process) -> None:
    """End the editor as a closed terminal would, so that it can write its own recovery file."""
    for number in (signal.SIGHUP, signal.SIGKILL):
        with suppress(ProcessLookupError, TimeoutError):
            editor.send_signal(number)
            await asyncio.wait_for(editor.wait(), EDITOR_PATIENCE_SECONDS)
            return


async def edit_outside(app: Host, text: str, on_save: Callable[[str], None]) -> str:
    """Edit in `$EDITOR`. Answers go on streaming, and each save is passed on at once, since the
    connection may drop before the editor ends."""
    command = editor_command()
    path, latest, failure = _scratch_file(text), text, ""

    def take_up() -> None:
        nonlocal latest
        edited = read_text(path, TEXT_LIMIT)
        # Editors add a final newline and even out line ends, which must not count as an edit.
        edited = edited if text.endswith("\n") else edited.removesuffix("\n")
        edited = text if edited == text.replace("\r\n", "\n").replace("\r", "\n") else edited
        if edited != latest:
            on_save(latest := edited)

    async def cut_short() -> None:
        if process:
            await _end(process)
        take_up()
        await asyncio.to_thread(path.unlink)

    process = None
    app.before_leaving.append(cut_short)
    try:
        # The batch holds back every repaint, which would otherwise be drawn over the editor.
        with app.batch_update(), app.suspend():
            try:
                process = await asyncio.create_subprocess_exec(*command, path)
                ended = asyncio.ensure_future(process.wait())
                while not (await asyncio.wait([ended], timeout=WATCH_SECONDS))[0]:
                    with suppress(Problem):  # some editors replace the file, and it is briefly gone
                        take_up()
                failure = f"The editor ended with status {ended.result()}" if ended.result() else ""
            except OSError as error:
                failure = f"Cannot run {command[0]}: {error.strerror}"
    except SuspendNotSupported:
        failure = "This terminal cannot hand over to an editor"
    finally:
        app.before_leaving.remove(cut_short)
    if app.leaving:
        raise Problem("The editor was closed. What it saved is kept as a draft.")
    take_up()
    await asyncio.to_thread(path.unlink)
    if failure:
        raise Problem(
            f"{failure}. {'Nothing was changed' if latest == text else 'What it saved is kept as a draft'}."
        )
    return latest


async def copy(app: App[int], text: str) -> None:
    app.copy_to_clipboard(text)
    # By default tmux drops a program's OSC 52, but sends its own for a buffer loaded with -w.
    if os.environ.get("TMUX"):
        with suppress(OSError, TimeoutError):
            quiet = asyncio.subprocess.DEVNULL
            tmux = await asyncio.create_subprocess_exec(
                "tmux", "load-buffer", "-w", "-", stdin=asyncio.subprocess.PIPE, stdout=quiet, stderr=quiet
            )
            await asyncio.wait_for(tmux.communicate(text.encode()), 3)


async def start_agent(app: App[int], launch: "Launch") -> bool:
    """True if it runs in a new tmux window. Otherwise it had this terminal, and has ended."""
    if await asyncio.to_thread(launch.in_new_window):
        return True
    await _lend(app, launch.run_here)
    return False


async def print_outside(app: App[int], text: str) -> None:
    """Print on the terminal's own screen, where the text can be scrolled and selected."""

    def show() -> None:
        print(f"{visible(text)}\nEnter goes back.", file=sys.__stdout__, flush=True)
        if sys.__stdin__:
            sys.__stdin__.readline()

    await _lend(app, show)


async def _lend(app: App[int], work: Callable[[], object]) -> None:
    try:
        with app.batch_update(), app.suspend():
            # Textual takes the terminal back only if the block ends without an exception.
            (outcome,) = await asyncio.gather(asyncio.to_thread(work), return_exceptions=True)
    except SuspendNotSupported:
        raise Problem(
            "This terminal cannot be lent to another program. Copy or save the text instead."
        ) from None
    if isinstance(outcome, BaseException):
        raise outcome
