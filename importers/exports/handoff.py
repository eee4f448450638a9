"""This writes a node's context as a document for another agent, and makes the command that starts one with
it.
"""

import os
from functools import partial
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.files import write_text
from ...core.base.paths import Paths
from ...core.base.projects import working_project
from ...core.base.text import count, fenced, one_line
from ...core.graph import edits
from ...core.graph.context import Request
from ...core.materials.drafts import Draft
from ...core.mirror.departures import Departure, Mode, depart
from ...core.models.messages import image_of
from ...core.store.workspace import Workspace
from ..agents.launch import Launch, launch_new
from . import Masking, request_markdown
from .masked_canvas import learn_node
from .secrets import Secrets

TASK = "Say in a sentence or two where things stand, then wait for me."
_OPENING = "# Our conversation so far\n\nI chose these messages as the context for what comes next.\n"


# Claude Code cuts a mentioned file at 2,000 lines, and one read at 25,000 tokens.
_ONE_READ_LINES, _ONE_READ_TOKENS = 1900, 20_000


class Document(NamedTuple):
    text: str
    notes: list[str]  # for the user
    tokens: int


class Handoff(NamedTuple):
    departure: Departure
    request: Request
    text: str
    cwd: str  # where the nearest mirrored turn was made; empty if there is none

    def launch(self, paths: Paths, name: str, task: str = "") -> Launch:
        """The context goes into a private file, and the agent is told to read it."""
        file = paths.data / "handoffs" / f"{self.departure.token}.md"
        launch = launch_new(
            name,
            file,
            partial(self.departure.pointer, lines=self.text.count("\n")),
            task.strip() or TASK,
            self.cwd,
        )
        write_text(file, self.text)
        return launch


def context_of(workspace: Workspace, node: str) -> Request:
    """What a question asked from the node would be sent, so its own answer is included."""
    request = Draft("", (node,)).preview(workspace.canvas)
    for id in request.nodes:
        edits.settled(request.canvas.nodes[id])
    if not request.parts:
        raise Problem("That node has no context to hand over: it is archived, and nothing is wired into it.")
    return request


def hand_off(workspace: Workspace, request: Request, document: Document, mode: Mode) -> Handoff:
    """From here on, a session that starts with this text mounts at the node."""
    nodes = request.canvas.nodes
    departure = depart(workspace.store, workspace.id, request.reach.order[-2], mode)
    folders = [source.cwd for id in reversed(request.reach.order) if (source := nodes[id].source)]
    project = workspace.store.project(workspace.id)
    folders += [project] if project and project != working_project() else []
    # Unlike Path's, this test does not raise for a name that no folder can have.
    cwd = next(filter(os.path.isdir, dict.fromkeys(folders)), "")
    return Handoff(departure, request, departure.wrap(document.text), cwd)


def document_of(request: Request, masking: Masking = "unlifted") -> Document:
    secrets = Secrets()
    if masking != "none":
        for node in map(request.canvas.nodes.__getitem__, request.nodes):
            learn_node(secrets, request.canvas, node, spare_lifted=masking == "unlifted")
    text = f"{_OPENING}\n{request_markdown(request, secrets.hide)}"
    if names := [one_line(image.name, 200) for part in request.parts if (image := image_of(request, part))]:
        about = f"These messages came with {count(len(names), 'image')}, which this text cannot hold."
        text += f"\n## Images\n\n{about} Ask me for any that you need.\n\n" + fenced("\n".join(names)) + "\n"
    notes = [f"Masked {count(len(secrets.found), 'secret')}."] if secrets.found else []
    if (lines := text.count("\n")) > _ONE_READ_LINES or request.tokens > _ONE_READ_TOKENS:
        notes.append(f"At {lines:,} lines it is more than an agent reads at once, so it is told to read on.")
    return Document(text, notes, request.tokens)
