"""This declares the fields of a canvas file that we understand. Any other field is carried along as it is."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from ...core.base.json_values import pick
from ...core.graph.model import Anchor, Origin, Reviewer, Snapshot, Source, Status, Step
from ...core.graph.recall import Recall
from ...core.materials.extract import Heading

FORMAT_VERSION = 1
PARADIGM = "thoughtdag-paradigm"
# What only we have goes under this key, at the top and in a node's data.
OURS = "tdag"
OUR_VERSION = 1

# ThoughtDAG's own screen state. It expects these, so we write them, but store only other values.
SCREEN_DEFAULTS: dict[str, Any] = {
    "isCollapsed": False,
    "isEditing": False,
    "isEditingResponse": False,
    "isLoading": False,
    "isBranch": False,
    "tokenCount": 0,
}


class Versioned(Struct):
    version: float


class OurVersion(Struct, omit_defaults=True):
    origin: Origin = "import"
    status: Status = "done"
    notice: str = ""
    reworded: bool = False
    receipt: str = ""
    fingerprint: str = ""  # hexadecimal, because JavaScript would round the number
    highlights: tuple[str, ...] = ()
    wrong: bool = False  # ThoughtDAG has no such mark, and is told that the turn is ruled out
    cited: tuple[tuple[str, str], ...] = ()
    id: str = ""
    steps: tuple[Step, ...] = ()  # with their arguments and results in place of those blobs' names


class OurData(Struct, omit_defaults=True):
    branch: str = ""
    model: str = ""
    versions: list[OurVersion] = []
    pinned: bool = False
    copied_from: str = ""
    source: Source | None = None
    recall: Recall | None = None
    anchor: Anchor | None = None
    server: str = ""
    without: tuple[str, ...] = ()
    signposted: bool = False
    in_place: bool = False
    lesson_of: str = ""
    switched: tuple[str, ...] = ()
    fan: str = ""
    reviewer: Reviewer | None = None
    supplied: str = ""


class OffEdge(Struct):
    index: int  # its place among all the edges
    edge: dict[str, Any]


class OurFile(Struct, rename="camel", omit_defaults=True):
    version: int
    off_edges: list[OffEdge] = []
    blobs: dict[str, str] = {}


class File(Struct, rename="camel"):
    nodes: list[dict[str, Any]]
    edges: list[dict[str, Any]] = []
    version: int = FORMAT_VERSION
    name: str = ""
    exported_at: Any = None
    tdag: OurFile | None = None


class FileNode(Struct):
    id: str | int
    data: dict[str, Any]


class Data(Struct, rename="camel"):
    question: str = ""
    response: str | None = None
    responses: list[str | None] = []
    response_index: int | None = None
    questions: list[str | None] = []
    generated_by: list[str | None] = []
    reasonings: list[str | None] = []
    summaries: list[str | None] = []
    summary_topics: list[str | None] = []
    summary_types: list[str | None] = []
    step_kind: str = ""
    link_url: str = ""
    link_fetched_at: str = ""
    archived: bool = False
    highlights: list[dict[str, Any]] = []
    highlight_mode: str = "off"
    role_prompt: str = ""
    role_mode: str = "inherit"
    role_source_node_id: str = ""
    model: str = ""
    branch_context: str = ""
    attachments: list[dict[str, Any]] = []
    excluded_attachment_ids: tuple[str, ...] = ()
    included_attachment_ids: tuple[str, ...] = ()
    condensed_from: tuple[str, ...] = ()
    created_at: str | float = ""
    is_root: bool = False
    tdag: OurData | None = None


class Highlight(Struct):
    text: str


class OurAttachment(Struct, omit_defaults=True):
    snapshot: Snapshot | None = None
    outline: tuple[Heading, ...] = ()
    image_tokens: Annotated[int, Meta(ge=0, le=1_000_000)] = 0  # not zero for an image that is sent
    remarked: bool = False  # our page markers were written as ThoughtDAG's


class FileAttachment(Struct, rename="camel"):
    id: str
    name: str = ""
    type: str = "text/plain"
    content: str = ""
    extracted_text: str = ""
    tdag: OurAttachment | None = None


class Edge(Struct):
    source: str | int
    target: str | int
    id: str | int = ""
    data: dict[str, Any] = {}


class EdgeData(Struct, rename="camel"):
    is_cross_link: bool = False
    context_depth: str = ""
    context_order: float | None = None


def is_binary(mime: str) -> bool:
    """Whether an attachment's `content` is base64."""
    return mime == "application/pdf" or mime.startswith("image/")


def cited_in(references: Any) -> tuple[tuple[str, str], ...]:
    """A node's `references`. One with no address stays, since the answer cites them by their places."""
    pages = pick(list, references) or ()
    return tuple((pick(str, page, "url") or "", pick(str, page, "title") or "") for page in pages)
