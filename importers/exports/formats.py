"""This makes one export in a chosen format, either as it stands or with its secrets masked, and names its
file.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from ...core.graph.canvas import Canvas
from ...core.graph.context import Request, compile_request
from ...core.graph.model import Node
from ...core.models.connections import Connections
from ...core.models.pins import model_for
from ...core.store.workspace import Workspace
from ..canvases import write_canvas
from .contents import link_contents, page_contents
from .markdown import canvas_markdown, canvas_mermaid, highlights_markdown, request_markdown
from .personal import folders_in, recalled_by_tools, without_memory, without_paths, without_withdrawn
from .secrets import Secrets
from .share_link import linkable, write_link
from .transcript import transcript_markdown

Format = Literal[
    "thoughtdag", "html", "link", "markdown", "mermaid", "highlights", "transcript", "context", "request"
]
Masking = Literal["all", "unlifted", "none"]
SUFFIXES: dict[Format, str] = {
    "thoughtdag": ".thoughtdag.json",
    "html": ".html",
    "link": "-link.txt",
    "markdown": ".md",
    "mermaid": ".mmd",
    "highlights": "-highlights.md",
    "transcript": "-transcript.md",
    "context": "-context.md",
    "request": "-request.json",
}
_REQUESTS = ("context", "request")
OF_ONE_NODE = ("transcript", *_REQUESTS)
OF_ALL_NODES = ("thoughtdag", "link")
SHARED = ("html", "link")


class Content(NamedTuple):
    canvas: Canvas
    name: str
    foreign: str


class Export:
    """`nodes` is a selection, or the one node of a path or a request. None of them means all.

    The canvas is masked before it is written out, since titles are cut short and Markdown is escaped,
    and either would hide a secret from the rules but not from a reader.
    """

    def __init__(
        self,
        workspace: Workspace,
        format: Format,
        nodes: Sequence[str] = (),
        connections: Connections | None = None,
        *,
        memory: bool = False,
        paths: bool = False,
    ) -> None:
        """The profile, recalled text and absolute paths are left out, unless `memory` or `paths` asks."""
        self.format, self.nodes = format, nodes
        self._connections = connections
        self._whole = format in OF_ALL_NODES  # only those have every version and foreign fields
        self._memory, self._paths = memory, paths
        self._stale = workspace.canvas.stale if format in _REQUESTS else frozenset[str]()
        canvas = linkable(workspace.canvas) if format == "link" else workspace.canvas
        holders = (nodes or canvas.nodes) if format in (*OF_ALL_NODES, *SHARED, *_REQUESTS) else ()
        self._recalled = recalled_by_tools(canvas) if holders and not memory else []
        self.lacks_memory = bool(self._recalled) or (
            not memory and any(canvas.nodes[id].recall for id in holders)
        )
        self._folders = {} if paths else folders_in(canvas, workspace.store.project(workspace.id) or "")
        canvas = without_withdrawn(canvas) if memory else without_memory(canvas, self._whole)
        canvas = canvas if paths else without_paths(canvas)
        foreign = workspace.store.foreign(workspace.id) if format == "thoughtdag" else ""
        self._plain = Content(canvas, workspace.name, foreign)
        self._texts: dict[Masking, str] = {}
        self._secrets: dict[Masking, Secrets] = {}

    def text(self, masking: Masking = "unlifted") -> str:
        if masking not in self._texts:
            self._texts[masking] = self._written(self.content(masking))
        return self._texts[masking]

    def content(self, masking: Masking) -> Content:
        if masking == "none" and not (self._folders or self._recalled):
            return self._plain
        from .masked_canvas import masked_canvas  # slow to import, and a backup has no use for it

        (canvas, name, foreign), secrets = self._plain, self._learned(masking)
        masked = masked_canvas(secrets, canvas, self._whole, originals=masking != "all")
        return Content(masked, secrets.hide(name), secrets.hide_json(foreign))

    def count_secrets(self, masking: Masking = "all") -> int:
        """It counts the different secrets that masking takes out."""
        secrets = self._learned(masking)
        if not secrets.found:
            return 0
        if self._whole:
            return len(secrets.found)
        return secrets.count_gone(self.text("none"), self.text(masking))

    def summary(self, masking: Masking = "unlifted") -> str:
        """It says what a page or a link holds, and what was kept out of it."""
        nodes = self._chosen(self._plain.canvas)
        if self.format == "link":
            held = link_contents(nodes, len(self.text(masking).strip()))
        else:
            held = page_contents(nodes)
        return " ".join(
            [
                held,
                "Secrets are not masked." if masking == "none" else "Known kinds of secret are masked.",
                f"Memory is {'kept in' if self._memory else 'left out'}.",
                f"The paths of home and project folders are {'kept in' if self._paths else 'left out'}.",
            ]
        )

    def _chosen(self, canvas: Canvas) -> list[Node]:
        return [canvas.nodes[id] for id in dict.fromkeys(self.nodes or canvas.nodes)]

    def _learned(self, masking: Masking) -> Secrets:
        """It learns from the whole canvas, since one node's password is a password in the others too."""
        from .masked_canvas import learn_canvas

        if masking not in self._secrets:
            secrets = self._secrets[masking] = Secrets()
            secrets.folders, secrets.recalled = self._folders, self._recalled
            if masking != "none":
                learn_canvas(secrets, self._plain.canvas, self._whole, spare_lifted=masking == "unlifted")
                secrets.learn(self._plain.name)
                secrets.learn_json(self._plain.foreign)
        return self._secrets[masking]

    def _written(self, content: Content) -> str:
        canvas, name, foreign = content
        if self.format == "html":
            from .html_page import canvas_html  # its Markdown parser is slow to import

            return canvas_html(canvas, name, self.nodes, page_contents(self._chosen(canvas)))
        if self.format == "link":
            return write_link(canvas, name) + "\n"
        if self.format == "markdown":
            return canvas_markdown(canvas, name, self.nodes)
        if self.format == "mermaid":
            return canvas_mermaid(canvas, self.nodes)
        if self.format == "highlights":
            return highlights_markdown(canvas, name, self.nodes)
        if self.format == "transcript":
            return transcript_markdown(canvas, name, self.nodes[0])
        if self.format == "thoughtdag":
            return write_canvas(canvas, name, foreign)
        request = compile_request(canvas, self.nodes[0], self._stale)
        if self.format == "context":
            return request_markdown(request)
        return json.dumps(self._body(request), ensure_ascii=False, indent=2) + "\n"

    def _body(self, request: Request) -> dict[str, Any]:
        """What the node's model would be sent. Building a call sends nothing."""
        connections = self._connections
        if not (connections and connections.configured):
            return {"messages": request.messages}
        from ...core.jobs.gauge import tool_specs
        from ...core.models.call import Call
        from ...core.models.messages import messages_of

        model = model_for(connections, request.canvas.nodes[request.target])
        return Call(model, messages_of(request), connections.window(model), tools=tool_specs(request)).body


def export(workspace: Workspace, format: Format) -> str:
    """It exports the whole canvas, as a backup needs it."""
    return Export(workspace, format, memory=True, paths=True).text("none")


def file_stem(name: str) -> str:
    """A canvas's name, made safe as the start of a file's."""
    stem = re.sub(r"\W+", "-", name).strip("-").lower()[:50]
    return stem.encode()[:160].decode(errors="ignore") or "canvas"


def file_name(name: str, format: Format) -> str:
    return file_stem(name) + SUFFIXES[format]
