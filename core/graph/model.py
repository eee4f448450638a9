"""These records are what a canvas is made of. They are immutable, and their fields are the stored format."""

import os
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from ..base.text import one_line

NodeKind = Literal["turn", "note", "file", "link", "frame"]
WireKind = Literal["path", "quote", "full"]
HighlightMode = Literal["off", "tag", "filter"]
RoleMode = Literal["inherit", "set-next", "reset"]
Mark = Literal["", "decision", "ruleout", "pivot", "open", "insight", "wrong"]
Origin = Literal["model", "user", "import", "example", "extract", "agent"]
Status = Literal["done", "running", "stopped", "interrupted", "capped", "failed"]

MATERIALS: frozenset[NodeKind] = frozenset({"note", "file", "link"})
TITLE_LENGTH = 60
NO_ROLE = "__none__"


def new_id() -> str:
    return os.urandom(4).hex()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Snapshot(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where an attachment was read from, and what stood there."""

    location: str  # an absolute path or a URL; empty for stdin
    sha256: str
    taken: str
    selection: str = ""  # its pages or lines; empty for all
    total: int = 0
    outline: str = ""  # a blob


class Anchor(Struct, frozen=True, omit_defaults=True, gc=False):
    """The place in a document that a question, a clipping or a digest came from."""

    node: str
    attachment: str = ""
    page: int = 0
    digested: str = ""  # for a digest, the blob's digest of the text that it sums up


class Attachment(Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    name: str
    mime: str
    text: str = ""  # the blob that is sent; empty when there is nothing to read
    tokens: int = 0
    original: str = ""  # the blob of the file itself, where that is not its text
    foreign: str = ""  # an imported file's other fields, as JSON
    kind: Literal["", "trail", "call", "summary"] = ""  # on a mirrored turn; only format 1 made the first two
    on: bool = True  # only one with a `kind` is ever off
    secret: str = ""  # the blob of its text with secrets unmasked, if it has any
    image: bool = False  # its `original`, in base64, is sent with its text
    snapshot: Snapshot | None = None
    lifted: bool = False  # its secrets are masked in all that is sent, until the user lifts the mask

    @property
    def label(self) -> str:
        """Its name, with its pages if they are not all."""
        pages = self.snapshot.selection if self.snapshot and self.mime == "application/pdf" else ""
        return f"{self.name} p.{pages}" if pages else self.name


class Source(Struct, frozen=True, omit_defaults=True, gc=False):
    """The turn of an agent's session that a node mirrors."""

    runner: str
    session: str
    turn: int
    id: str = ""  # the agent's own
    cwd: str = ""
    changed: tuple[str, ...] = ()  # files, as observed in tool calls that succeeded
    read: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # of: inherited, interrupted, mid_turn, truncated, compacted
    secret: str = ""  # the blob of its texts with secrets unmasked, if they have any
    unmasked: bool = False
    stepped: bool = False  # format 1 mirrored calls as attachments, and such a turn stays so until asked


class FileChange(Struct, frozen=True, omit_defaults=True, gc=False):
    path: str  # inside the folder that the agent worked in, or else absolute
    kind: Literal["create", "edit", "delete", "move"] = "edit"
    added: int = 0  # lines
    removed: int = 0


class Step(Struct, frozen=True, omit_defaults=True, gc=False):
    """A part of an answer: something that the model said or called, or that the user said meanwhile."""

    id: str
    kind: Literal["text", "call", "user"]
    text: str  # for a call, its command or its files
    name: str = ""  # the tool; for the user's words, the call that they rejected
    outcome: Literal["ok", "failed", "rejected", "unfinished"] = "ok"
    arguments: str = ""  # a blob, masked when it is read; for an edit, its diff
    result: str = ""  # likewise
    tokens: int = 0
    error: str = ""  # the key lines of a failure
    changes: tuple[FileChange, ...] = ()
    commits: tuple[tuple[str, str], ...] = ()  # each one's hash and subject
    subthread: str = ""  # the session of the subagent that it started
    unchecked: bool = False  # no exit status is known for it, as when it ran in the background
    account: bool = False  # with this text the agent stopped, having finished something


class Version(Struct, frozen=True, omit_defaults=True, gc=False):
    """One question with one answer. A material keeps its text as the question."""

    question: str
    answer: str = ""
    reasoning: str = ""
    id: str = ""  # lets a streaming answer find its version again
    origin: Origin = "model"  # who wrote the answer
    model: str = ""
    status: Status = "done"
    notice: str = ""  # why the answer is not to be taken as whole
    writer: int = 0  # the lock of the process that is streaming it
    reworded: bool = False  # the question was edited after the answer was written
    receipt: str = ""  # a blob
    fingerprint: int = 0  # of what was sent before the question; see staleness
    mark: Mark = ""
    takeaway: str = ""
    topic: str = ""  # a word or two that a model wrote with the takeaway
    highlights: tuple[str, ...] = ()
    cited: tuple[tuple[str, str], ...] = ()  # the address and the title of each page that has a number
    steps: tuple[Step, ...] = ()  # their texts, joined, are the answer


class Reviewer(Struct, frozen=True, omit_defaults=True, gc=False):
    """What makes a turn a critic of a branch, which it reads through a wire that watches."""

    follows: bool = False  # it gains a version after each later answer on its branch
    paused: bool = False
    limit: int = 10  # the rounds that it runs by itself, after which it pauses
    used: int = 0

    @property
    def active(self) -> bool:
        return self.follows and not self.paused

    @property
    def state(self) -> str:
        return "follows" if self.active else "paused" if self.paused else "reviewer"


class Node(Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    versions: tuple[Version, ...]
    active: int = 0
    kind: NodeKind = "turn"
    order: int = 0
    created: str = ""
    archived: bool = False
    branch: str = ""
    passage: str = ""
    role: str = ""
    role_mode: RoleMode = "inherit"
    role_from: str = ""  # the node whose role this turn's own request takes, or NO_ROLE
    model: str = ""  # empty for whichever model is connected
    server: str = ""  # where the endpoint in `model` was when the turn was pinned to it
    model_suggested: bool = False  # another program's file named `model`, so it may not exist here
    highlight_mode: HighlightMode = "off"
    attachments: tuple[Attachment, ...] = ()
    excluded: tuple[str, ...] = ()
    included: tuple[str, ...] = ()
    without: tuple[str, ...] = ()  # the nodes behind it that are left out from here on
    # Turns of format 1 and of other programs lack this, so that their requests stay as they were.
    signposted: bool = False  # its request has signposts, and its recall stands last
    in_place: bool = False  # a material that is sent where it came into the conversation
    switched: tuple[str, ...] = ()  # the steps that are sent, or not sent, against their default
    lesson_of: str = ""  # for a note, the turn that was ruled out
    fan: str = ""  # the turns that were asked at once, in one fan-out, share it
    reviewer: Reviewer | None = None
    supplied: str = ""  # the words in its question that the user did not write, such as a role's
    url: str = ""
    fetched: str = ""
    pinned: bool = False  # never folded
    condensed_from: tuple[str, ...] = ()  # the run that a distill node replaces
    copied_from: str = ""  # in a condensed tree, the original
    source: Source | None = None
    anchor: Anchor | None = None
    recall: str = ""  # the blob of what memory brought for this question
    tools: str = ""  # the blob of the toolset that its model may call
    # Format 1 sent attachments unmasked, and such a turn's request stays so until it is asked again.
    sent_unmasked: bool = False
    foreign: str = ""
    # Set by `node_text.measured`, and stored so that opening a canvas does not read every text.
    digest: int = 0
    plain: bool = False  # a turn that adds its question and its answer to a request, and nothing else
    question_tokens: int = 0
    answer_tokens: int = 0

    @property
    def version(self) -> Version:
        return self.versions[self.active]

    @property
    def question(self) -> str:
        return self.versions[self.active].question

    @property
    def asked(self) -> str:
        """The part of the question that is the user's own words."""
        before, found, after = self.question.rpartition(self.supplied) if self.supplied else ("", "", "")
        return (before + after).strip() if found else self.question

    @property
    def answer(self) -> str:
        return self.versions[self.active].answer

    @property
    def title(self) -> str:
        if self.kind == "link" and self.question.startswith("# "):
            return one_line(self.question[2:400].partition("\n")[0], TITLE_LENGTH)
        if self.kind == "file" and self.attachments[1:] and self.version.takeaway:
            return one_line(self.version.takeaway, TITLE_LENGTH)
        text = self.asked or self.question or ", ".join(each.label for each in self.attachments)
        return one_line(text, TITLE_LENGTH)

    @property
    def tokens(self) -> int:
        return self.question_tokens + self.answer_tokens + sum(a.tokens for a in self.attachments if a.on)

    @property
    def has_secrets(self) -> bool:
        return self.source is not None and bool(self.source.secret or any(a.secret for a in self.attachments))

    @property
    def running(self) -> bool:
        return any(version.status == "running" for version in self.versions)

    def with_version(self, index: int, **fields: Any) -> "Node":
        versions = list(self.versions)
        versions[index] = replace(versions[index], **fields)
        return replace(self, versions=tuple(versions))


class Wire(Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    source: str
    target: str
    order: int = 0
    kind: WireKind = "path"
    on: bool = True
    foreign: str = ""
    watch: bool = False  # it leads to a reviewer, and moves along the branch if that follows
