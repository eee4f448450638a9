"""This turns an answer's code block into changes to the project's files, which are shown and then written."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.base import project_files
from ..core.base.errors import Problem
from ..core.base.files import MEGABYTE
from ..core.base.project_files import FileChange, Writing, confined
from ..core.base.projects import working_checkout
from ..core.base.text import count
from ..core.graph.canvas import Canvas
from ..core.graph.context import compile_request
from ..core.graph.model import Node
from ..core.graph.walk import walk
from ..core.store.workspace import Workspace
from ..core.text import patches, text_files
from ..core.text.code_blocks import CodeBlock, code_blocks
from ..core.text.comparison import hunk_lines
from ..core.text.masking import MASK, mask
from ..core.text.patches import FilePatch, Hunk, Places
from ..core.text.text_files import TextFile

BLOCK_LIMIT = MEGABYTE


class Proposal(NamedTuple):
    node: str
    writing: Writing
    diff: str  # from the files as they are on disk

    @property
    def names(self) -> str:
        names = [file.name for file in self.writing.files]
        return ", ".join(names) if len(names) <= 3 else count(len(names), "file")

    @property
    def replaces(self) -> bool:
        return any(file.before is not None for file in self.writing.files)


def block_of(node: Node, number: int) -> CodeBlock:
    blocks = code_blocks(node.answer)
    if not blocks:
        raise Problem("That node's answer has no code block.")
    if not 1 <= number <= len(blocks):
        raise Problem(
            f"There is no code block {number}: that answer has {count(len(blocks), 'block')}, counted from 1."
        )
    return blocks[number - 1]


def nearest_blocks(canvas: Canvas, id: str) -> tuple[Node, list[CodeBlock]]:
    """Returns the node's own blocks, or else those of the nearest earlier turn that has any."""
    for each in reversed(walk(canvas, id)):
        node = canvas.nodes[each]
        fenced = "```" in node.answer or "~~~" in node.answer
        if fenced and (each == id or not node.archived) and (blocks := code_blocks(node.answer)):
            return node, blocks
    raise Problem("No answer on this path has a code block.")


def is_diff(block: CodeBlock) -> bool:
    return bool(re.match(r"(?i)(?:u?diff|patch)(?:$|[\s:])", block.info)) or patches.looks_like_diff(
        block.text
    )


def named_path(block: CodeBlock) -> str:
    """A fence names a file as in `python src/app.py`, `python:app.py` or `python title="app.py"`."""
    info = block.info[:1000]
    if found := re.search(r"""\b(?:title|file|filename|path)=(?:"([^"]+)"|'([^']+)'|([^\s}]+))""", info):
        return found[1] or found[2] or found[3]
    words = re.split(r"[\s:]+", info)
    return next(
        (word for word in words if re.fullmatch(r"[\w./@+-]+", word) and re.search(r"[./]\D", word)), ""
    )


def suggested_path(block: CodeBlock) -> str:
    """Returns the file that the fence names, spelled from the working folder as a typed path is."""
    name = named_path(block)
    return os.path.relpath(_root() / name) if name and not is_diff(block) else ""


def propose(canvas: Canvas, node: Node, block: CodeBlock, to: Path | None = None) -> Proposal:
    """Works out what the block would change, and writes nothing.

    A diff is applied, and any other block is saved. With `to`, a diff is saved too, unless it would replace
    a file that is no diff. It is then applied to that file.
    """
    _require_whole(node, block)
    draft = _Draft(_root())
    target = "" if to is None else confined(draft.root, Path.cwd().relative_to(draft.root) / to)
    if is_diff(block) and not target:
        draft.apply(block.text, _files_meant(canvas, node, block, draft.root))
    elif is_diff(block) and draft.file(target) and not target.endswith((".diff", ".patch")):
        draft.apply(block.text, [target])
        if others := [name for name in draft.texts if name != target]:
            raise Problem(f"The diff changes {others[0]}, not only {target}. Apply it without naming a file.")
    elif name := target or named_path(block):
        draft.save(confined(draft.root, name), block.text)
    else:
        raise Problem(
            f"Block {block.number} is not a diff and names no file. Say where to save it with --to."
        )
    return draft.proposal(node.id)


def write(workspace: Workspace, proposal: Proposal) -> None:
    if proposal.writing.files:
        workspace.write_files(f"write {proposal.names}", proposal.node, proposal.writing)


def _root() -> Path:
    try:
        return Path(working_checkout())
    except OSError:
        raise Problem("The working folder has been removed. Start again in the project.") from None


def _require_whole(node: Node, block: CodeBlock) -> None:
    if len(block.text) > BLOCK_LIMIT:
        raise Problem(f"Block {block.number} is over the limit of {BLOCK_LIMIT // MEGABYTE} MB.")
    if node.version.status != "done":
        # More text would join a block whose fence was never closed.
        longer = code_blocks(f"{node.answer}more")
        if longer[block.number - 1 : block.number] != [block]:
            raise Problem(f"The answer breaks off inside block {block.number}, so its code is not whole.")


def _files_meant(canvas: Canvas, node: Node, block: CodeBlock, root: Path) -> list[str]:
    """Returns the file that the fence names, or else the project's files that the model was sent."""
    if name := named_path(block):
        return [confined(root, name)]
    names = []
    for each in compile_request(canvas, node.id, ()).files:
        if each.snapshot and each.snapshot.location.startswith("/"):
            try:
                names.append(confined(root, each.snapshot.location))
            except Problem:
                continue
    return list(dict.fromkeys(names))


class _Draft:
    """This holds the files as they would be. Each is read once, so what is shown is what is checked later."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.texts: dict[str, TextFile | None] = {}  # None for a file that is deleted
        self._read: dict[str, tuple[bytes | None, int | None, TextFile | None]] = {}
        self._executable: set[str] = set()

    def file(self, name: str) -> TextFile | None:
        if name not in self._read:
            data, mode = project_files.read(self.root, name)
            self._read[name] = data, mode, None if data is None else text_files.decode(data, name)
        return self.texts.get(name, self._read[name][2])

    def save(self, name: str, text: str) -> None:
        self.texts[name] = (self.file(name) or TextFile([])).holding(text)

    def apply(self, diff: str, meant: Sequence[str]) -> None:
        for patch in patches.parse(diff):
            if patch.name:
                self._patch(self._name_of(patch, meant), patch)
            else:
                for name, hunks in self._owners(patch.hunks, meant).items():
                    self._patch(name, FilePatch(name, hunks=hunks))

    def _name_of(self, patch: FilePatch, meant: Sequence[str]) -> str:
        name = confined(self.root, patch.name)
        if patch.deletes and (self.root / patch.name).is_symlink():
            raise Problem(f"{patch.name} is a symbolic link, so the diff cannot delete it.")
        if patch.creates or self.file(name):
            return name
        # A model often leaves out the folders of a file that it was sent.
        longer = [each for each in meant if each.endswith(f"/{name}")]
        return longer[0] if len(longer) == 1 else name

    def _owners(self, hunks: Sequence[Hunk], meant: Sequence[str]) -> dict[str, list[Hunk]]:
        if len(meant) == 1:
            return {meant[0]: list(hunks)}
        places = {}
        for name in meant:
            try:
                file = self.file(name)
            except Problem:  # The request may hold a PDF or an image.
                continue
            if file:
                places[name] = Places(file)
        owners: dict[str, list[Hunk]] = {}
        for hunk in hunks:
            names = [name for name, each in places.items() if each.of_hunk(hunk)[0]]
            if len(names) != 1:
                if names:
                    cause = f"it matches both {names[0]} and {names[1]}"
                elif places:
                    cause = "it matches none of the files that the model was sent"
                else:
                    cause = "the model was sent no file of this project"
                raise Problem(f"Hunk {hunk.number} names no file, and {cause}. Ask for a diff with headers.")
            owners.setdefault(names[0], []).append(hunk)
        return owners

    def _patch(self, name: str, patch: FilePatch) -> None:
        old = self.file(name)
        if patch.creates and old and old.lines:
            raise Problem(f"The diff creates {name}, which is there already.")
        needs_lines = any(any(hunk.side("-")) for hunk in patch.hunks)
        if old is None and not patch.creates and (patch.deletes or needs_lines):
            raise Problem(f"The diff changes {name}, but the project {self.root} has no such file.")
        new = patches.patched(old or TextFile([]), patch.hunks, name)
        if patch.deletes and patch.hunks and new.lines:
            raise Problem(f"The diff deletes {name}, but the file has lines that the diff does not list.")
        self.texts[name] = None if patch.deletes else new
        if patch.executable:
            self._executable.add(name)

    def proposal(self, node: str) -> Proposal:
        files: list[FileChange] = []
        shown: list[str] = []
        for name, new in self.texts.items():
            before, mode, old = self._read[name]
            after = new.encode(name) if new else None
            if after == before:
                continue
            if old and not os.access(self.root / name, os.W_OK):
                raise Problem(f"{name} is read-only. Make it writable first.")
            if after and len(after) > project_files.FILE_LIMIT:
                raise Problem(f"{name} would be over the limit of {project_files.FILE_LIMIT // MEGABYTE} MB.")
            if old and new and _masks_a_secret(old, new):
                raise Problem(f"That would write {MASK} over a secret in {name}. Make this change by hand.")
            files.append(FileChange(name, before, after, mode, name in self._executable))
            shown += [
                f"--- a/{name}" if old else "--- /dev/null",
                f"+++ b/{name}" if new else "+++ /dev/null",
            ]
            shown += hunk_lines(_shown_lines(old), _shown_lines(new))
        diff = "".join(f"{line}\n" for line in shown)
        return Proposal(node, project_files.writing_of(self.root, files), diff)


def _masks_a_secret(old: TextFile, new: TextFile) -> bool:
    """It is true if the file gains a line with a marker, and loses a line that holds a secret."""
    before, after = (Counter(line.text for line in file.lines) for file in (old, new))
    if not any(MASK in line for line in after - before):
        return False
    masked = Counter(mask("\n".join(line.text for line in old.lines)).split("\n"))
    return bool((before - masked) & (before - after))


def _shown_lines(file: TextFile | None) -> list[str]:
    lines = [line.text for line in file.lines] if file else []
    if file and lines and not file.final_newline:
        lines[-1] += "\n\\ No newline at end of file"
    return lines
