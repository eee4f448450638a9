"""This lists every command in the order of the help.

It also holds the doctor command, whose checks need that list.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from ...core.base.paths import Paths
from ...core.base.text import count
from .. import welcome
from ..atlas import commands as atlas
from ..canvas.commands import (
    code,
    composing,
    condense,
    context,
    cursor,
    exports,
    materials,
    mirrors,
    nodes,
    questions,
    recall,
    tools,
    undo,
    versions,
)
from ..canvas.commands import map as the_map
from ..canvas.condense import commands as reviewing
from ..canvas.reader import commands as reader
from ..canvas.repair import commands as repairing
from ..keys.keymap import Commands, Keymap
from ..memory import commands as memory
from ..page import Page
from . import backups, canvases, general, usage

if TYPE_CHECKING:
    from ...services.doctor.findings import Finding

checks = Commands("Doctor", "page")


@checks.add("doctor", "", "Doctor: check the terminal, settings, store and model")
async def doctor(page: Page) -> None:
    from .doctor import show

    await show(page, partial(diagnose, page.workbench.paths))


GROUPS = (
    questions.commands,
    context.commands,
    recall.commands,
    versions.commands,
    nodes.commands,
    undo.commands,
    materials.commands,
    reader.commands,
    repairing.commands,
    condense.commands,
    reviewing.commands,
    mirrors.commands,
    atlas.commands,
    memory.commands,
    general.pages,
    general.moving,
    cursor.commands,
    the_map.commands,
    code.commands,
    questions.typing,
    composing.commands,
    tools.commands,
    exports.commands,
    canvases.commands,
    backups.commands,
    usage.commands,
    checks,
    general.commands,
    welcome.commands,
)


def diagnose(paths: Paths, connect: bool, tick: Callable[[], object] = lambda: None) -> "list[Finding]":
    """Run the doctor, with the checks that only the workspace can make, since it knows every command."""
    from ...services.doctor.checks import examine
    from ...services.doctor.findings import ok, settings_or_defaults
    from ..terminal import checks

    def keys() -> "Iterator[Finding]":
        if rebound := settings_or_defaults(paths).keys:
            Keymap(GROUPS, rebound)
            yield ok(f"{count(len(rebound), 'command')} rebound")

    return examine(paths, checks.checks(), keys, connect, tick)
