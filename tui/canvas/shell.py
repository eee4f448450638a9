"""A draft that starts with `!` is the user's own command. Its output becomes the conversation's next node."""

import asyncio
from functools import partial

from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.materials.extract import Extract
from ...core.materials.snapshots import add_output
from ...importers.materials.shell_command import ShellCommand
from .answers import show
from .page import CanvasPage


async def run_typed(page: CanvasPage) -> None:
    app, state = page.workbench, page.state
    if state.command:
        raise Problem(f"A command is still running. {page.key('stop')} stops it.")
    if not (typed := state.draft.question[1:].strip()):
        raise Problem("Type a command after the !, such as !git diff.")
    command, parents = ShellCommand(typed), state.next_question.parents

    async def ended(task: asyncio.Task[Extract]) -> None:
        cursor = ""
        try:
            edit = partial(add_output, extract=task.result(), parents=parents)
            id = (await asyncio.to_thread(state.workspace.commit, edit)).subject
            if state.draft.parents == parents:
                state.draft, cursor, state.selected = replace(state.draft, parents=(id,)), id, []
        finally:
            state.command = None
            await show(app, state, cursor)
        said = f"The command ended: {command.ending}. Its output goes with the next question."
        app.page.say(said, "good" if command.succeeded else "warning")

    page.composer.renew(replace(state.draft, question="", pasted=False, parents=parents))
    state.command, state.tab = command, "turn"
    state.jobs.start(command, ended)
    await page.sync()
