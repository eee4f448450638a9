"""One export, as it stands and with its secrets masked."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from ...core.answers.pins import model_for
from ...core.graph.canvas import Canvas
from ...core.graph.context import Request, compile_request
from ...core.models.connections import Connections
from ...core.store.workspace import Workspace
from ..thoughtdag_file import write_canvas
from .highlights import highlights_markdown
from .markdown import canvas_markdown, request_markdown
from .mermaid import canvas_mermaid
from .secrets import Secrets

Format = Literal["thoughtdag", "markdown", "mermaid", "highlights", "context", "request"]
SUFFIXES: dict[Format, str] = {
    "thoughtdag": ".thoughtdag.json",
    "markdown": ".md",
    "mermaid": ".mmd",
    "highlights": "-highlights.md",
    "context": "-context.md",
    "request": "-request.json",
}
OF_ONE_NODE = ("context", "request")


class Content(NamedTuple):
    canvas: Canvas
    name: str
    foreign: str


class Export:
    """`nodes` is a selection, or the one node of a context or a request. None of them means all.

    The canvas is masked before it is written out, since titles are cut short and Markdown is escaped,
    and either would hide a secret from the rules but not from a reader.
    """

    def __init__(
        self,
        workspace: Workspace,
        format: Format,
        nodes: Sequence[str] = (),
        connections: Connections | None = None,
    ) -> None:
        self.format, self.nodes = format, nodes
        self._connections = connections
        self._whole = format == "thoughtdag"  # only that has receipts, originals and foreign fields
        foreign = workspace.store.foreign(workspace.id) if self._whole else ""
        self._plain = Content(workspace.canvas, workspace.name, foreign)
        self._texts: dict[bool, str] = {}

    def text(self, masked: bool = False) -> str:
        if masked not in self._texts:
            self._texts[masked] = self._written(self.content(masked))
        return self._texts[masked]

    def content(self, masked: bool) -> Content:
        return self._masked if masked else self._plain

    def count_secrets(self) -> int:
        """How many different ones this export holds."""
        if not self._secrets.found:
            return 0
        if self._whole:
            return len(self._secrets.found)
        return self._secrets.count_gone(self.text(), self.text(masked=True))

    @cached_property
    def _secrets(self) -> Secrets:
        """Of the whole canvas: what one node calls a password is a password in the others too."""
        from .masked_canvas import learn_canvas  # slow to import, and a backup has no use for it

        secrets = Secrets()
        learn_canvas(secrets, self._plain.canvas, self._whole)
        secrets.learn(self._plain.name)
        secrets.learn_json(self._plain.foreign)
        return secrets

    @cached_property
    def _masked(self) -> Content:
        from .masked_canvas import masked_canvas

        canvas, name, foreign = self._plain
        secrets = self._secrets
        return Content(
            masked_canvas(secrets, canvas, self._whole), secrets.hide(name), secrets.hide_json(foreign)
        )

    def _written(self, content: Content) -> str:
        canvas, name, foreign = content
        if self.format == "markdown":
            return canvas_markdown(canvas, name, self.nodes)
        if self.format == "mermaid":
            return canvas_mermaid(canvas, self.nodes)
        if self.format == "highlights":
            return highlights_markdown(canvas, name, self.nodes)
        if self.format == "thoughtdag":
            return write_canvas(canvas, name, foreign)
        request = compile_request(canvas, self.nodes[0], self._plain.canvas.stale)
        if self.format == "context":
            return request_markdown(request)
        return json.dumps(self._body(request), ensure_ascii=False, indent=2) + "\n"

    def _body(self, request: Request) -> dict[str, Any]:
        """What the node's model would be sent. Building a call sends nothing."""
        connections = self._connections
        if not (connections and connections.configured):
            return {"messages": request.messages}
        from ...core.answers.messages import messages_of
        from ...core.models.call import Call

        model = model_for(connections, request.canvas.nodes[request.target])
        return Call(model, messages_of(request), connections.window(model)).body


def export(workspace: Workspace, format: Format) -> str:
    return Export(workspace, format).text()


def file_stem(name: str) -> str:
    """A canvas's name, made safe as the start of a file's."""
    stem = re.sub(r"\W+", "-", name).strip("-").lower()[:50]
    return stem.encode()[:160].decode(errors="ignore") or "canvas"


def file_name(name: str, format: Format) -> str:
    return file_stem(name) + SUFFIXES[format]
