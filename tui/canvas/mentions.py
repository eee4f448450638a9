"""Typing `@` in the composer picks a node, a file or an address.

It is wired in for as long as the question names it.
"""

import asyncio
import re
from functools import partial
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from ...core.base.text import one_line
from ...core.graph.model import Node
from ...core.materials.drafts import Mention, named_in
from ...core.materials.snapshots import add_material
from ...core.mirror.secrets import is_lifted, is_maskable
from ...importers.materials.folders import labelled, names_several
from ...importers.materials.locations import is_url, names_a_source, with_range
from ...importers.materials.project_files import project_files
from ...services import repository
from ..dialogs.picker import Picker
from ..flows.waits import stoppable
from ..widgets.cells import short
from ..widgets.rows import Row
from .intake import TypeAhead, read_whole
from .labels import label
from .page import CanvasPage

LISTED = 200

Choice = tuple[str, str]  # "node", "file", "address" or "text", and which


class MentionPicker(Picker[Choice]):
    """When nothing matches, what is typed stays plain text, such as a decorator or a handle."""

    async def press(self, key: str) -> bool:
        if key == "backspace" and not self.typed:
            self.finish(("text", ""))
        elif key == "space" and len(named := self._named_files()) == 1:
            self.finish(named[0])
        elif key in ("space", "enter") and (not self.list.rows or (key, self.typed) == ("space", "")):
            self.finish(("text", f"@{self.typed} " if key == "space" else f"@{self.typed}"))
        elif key == "space" and is_url(self.typed):  # only Enter fetches
            self.finish(("text", f"@{self.typed} "))
        elif key == "tab" and not is_url(self.typed):
            self.choose()
        else:
            await super().press(key)
        return True

    def _named_files(self) -> list[Choice]:
        files = [row.value for row in self.list.rows if row.value and row.value[0] == "file"]
        exact = [each for each in files if each[1] == self.typed]
        return exact or [each for each in files if each[1].endswith(f"/{self.typed}")]


def _is_path(typed: str) -> bool:
    """A question mark or a bracket after a name is more often punctuation than a pattern."""
    return "*" in typed or "/" in typed


def _holding(words: list[str], texts: list[str]) -> list[int]:
    """Return the indexes of the texts that hold every word."""
    found = list(range(len(texts)))
    for word in words:
        found = [index for index in found if word in texts[index]]
    return found


def _best_paths(words: list[str], paths: list[str], folded: list[str]) -> list[str]:
    """Rank the matching paths, with matches in the file's name first. `paths` come shortest first."""
    found = _holding(words, folded)
    named = _holding(words, [folded[index].rpartition("/")[2] for index in found])[:LISTED]
    best = dict.fromkeys([*(found[each] for each in named), *found[:LISTED]])
    return [paths[index] for index in best][:LISTED]


async def _pick(page: CanvasPage) -> Choice:
    state, palette = page.state, page.palette
    nodes = [node for node in state.canvas.nodes.values() if node.kind != "frame" and not node.archived]
    nodes.sort(key=lambda node: -node.order)
    files, titles = await asyncio.to_thread(
        lambda: (sorted(project_files(Path()), key=len), [node.title.casefold() for node in nodes])
    )
    folders = {f"{parent}/" for each in files for parent in PurePosixPath(each).parents[:-1]}
    files = sorted([*files, *folders], key=lambda path: (path.endswith("/"), len(path)))
    folded = [each.casefold().rstrip("/") if each.endswith("/") else each.casefold() for each in files]

    def node_row(node: Node) -> Row[Choice]:
        price = short(state.gauge.price(node.tokens))
        return Row(label(node, palette), ("node", node.id), [(price, palette.muted)])

    def path_row(path: str) -> Row[Choice]:
        kind, note = ("address", "enter fetches it") if is_url(path) else ("file", "file")
        note = "all its files" if path.endswith("/") or "*" in path else note
        return Row([("□ ", palette.muted), (path, palette.text)], (kind, path), [(note, palette.dim)])

    def rows(typed: str) -> list[Row[Choice]]:
        name = re.sub(r":[\d,-]*$", "", typed)
        words, selection = name.casefold().split(), typed[len(name) :].rstrip(":")
        paths = [path + selection for path in _best_paths(words, files, folded)]
        if typed.endswith("/") and typed in folders:
            paths = [typed, *(path for path in paths if path != typed)]
        elif typed not in paths and (names_a_source(typed) or (_is_path(typed) and names_several(typed))):
            paths.insert(0, typed)
        # A node has no range to choose, so it is listed only if its title holds that too.
        found = _holding(typed.rstrip(":").casefold().split(), titles)[:LISTED]
        listed, named = [node_row(nodes[index]) for index in found], list(map(path_row, paths))
        # What looks like a file's name means the file as it is now, and not a turn that mentions it.
        return named + listed if _is_path(typed) or "." in typed else listed + named

    picker = MentionPicker(
        "Wire in a file (:10-40 for some lines), a folder, a pattern such as src/*.py, or a node",
        rows(""),
        narrow=rows,
        height=12,
    )
    return await page.ask(picker) or ("text", f"@{picker.typed}")


def _mention_of(node: Node, others: tuple[Mention, ...]) -> Mention:
    """Name a node for a mention. Nodes with the same title get different names, so each can be deleted."""
    text = f"@“{one_line(node.title, 32)}”"
    taken = any(each.text == text and each.node != node.id for each in others)
    return Mention(f"{text[:-1]} ({node.id})”" if taken else text, node.id)


async def _bring_in(
    page: CanvasPage, source: str, ahead: TypeAhead
) -> tuple[Mention | None, tuple[str, ...]]:
    if names_several(source):
        reading = stoppable(partial(repository.read_several, source))
        if (found := await ahead.waited_for(page, f"Reading {source}", reading)) is None:
            return None, ()
        return Mention(f"@{source}", (await page.commit(found[0])).subject), found[1]
    if (extract := await read_whole(page, *with_range(source), ahead)) is None:
        return None, ()
    saved = await page.commit(partial(add_material, extract=labelled(extract)))
    return Mention(f"@{source}", saved.subject), extract.warnings


async def mention(page: CanvasPage) -> None:
    state, field = page.state, page.composer.field
    assert field
    kind, which = await _pick(page)
    if kind == "text":
        field.insert(which)
        if name := which.strip("@ "):
            page.say(f"@{one_line(name, 40)} is only text: nothing was wired in.", "warning")
        return
    page.composer.read()
    others, ahead, new = named_in(state.draft.question, state.draft.mentions), TypeAhead(), None
    try:
        new, warnings = (
            (_mention_of(state.canvas.node(which), others), ())
            if kind == "node"
            else await _bring_in(page, which, ahead)
        )
    finally:
        field.insert(f"{new.text} {ahead.text}" if new else ahead.text)
    if new is None:
        return
    page.composer.read()
    state.draft = replace(state.draft, mentions=(*(each for each in others if each.text != new.text), new))
    await page.sync()
    node = state.canvas.node(new.node)
    if not is_lifted(node) and await asyncio.to_thread(is_maskable, state.canvas, node):
        masked = f"{node.title} is wired in, with its secrets masked. {page.key('preview_draft')} shows it."
        page.say(" ".join([masked, *warnings]), "warning")
    elif warnings:
        page.say(" ".join([f"{node.title} is wired in.", *warnings]), "warning")
    else:
        how = "quoted" if node.kind == "turn" else "wired in"
        page.say(f"{node.title} is {how}. Deleting its name from the question takes the wire away.")
