"""These records describe a conversation to the index, in one form whichever program wrote it."""

from array import array
from hashlib import blake2b
from typing import Literal
from zlib import crc32

from msgspec import Struct

TouchKind = Literal["read", "fetch", "create", "edit", "delete", "move"]
SessionKind = Literal["conversation", "subthread", "memory"]

COMMAND_LIMIT = 500  # characters
USER_SHELL = "user shell"  # the name of a call that is the user's own command
NOT_RUN = "Not run: "  # begins the error of a call that the agent's program never started
EXIT_CODE = "Exit code "  # begins the first line of an error whose status is known


class Touch(Struct, array_like=True, gc=False):
    """What a tool call did to one file or URL. It happened only if the call succeeded."""

    kind: TouchKind
    path: str  # absolute, or a URL; for a move, where the file went
    before: str = ""  # the first line that it took out; for a move, the old path
    after: str = ""  # the first line that it put in
    written: bytes = b""  # a mark for each line that it put in; see `marks`
    added: int = 0  # lines
    removed: int = 0


class Commit(Struct, frozen=True, array_like=True, gc=False):
    hash: str  # empty if the log does not hold it
    subject: str


class ToolCall(Struct, array_like=True):
    name: str
    command: str = ""  # a shell command, or else a few words on what was asked for
    ok: bool | None = None  # None until its result has been logged
    touches: list[Touch] = []
    # Only when a log is read in detail, for a mirror. The index keeps none of these.
    arguments: str = ""  # what was asked for, whole, where `command` and `diff` do not say it all
    diff: str = ""  # an edit, as a unified diff
    output: str = ""
    # A mirror's bookmark holds these records as arrays, so a new field goes last.
    after: int = 0  # how many of its turn's texts were said before it
    error: str = ""  # the key lines of a failure; set beside `ok` where a pipe hid the status
    rejected: bool = False  # the user refused it, or interrupted it
    words: str = ""  # what the user typed or chose in answer to it, word for word
    commits: list[Commit] = []
    subthread: str = ""  # the session of the subagent that it started
    unchecked: bool = False  # the log holds no exit status for it, as when it ran in the background
    script: str = ""  # the whole of a long command that may commit, until its result has been read


class Remark(Struct, array_like=True, gc=False):
    """The user typed this while the agent worked, and it began no turn of its own."""

    text: str
    texts: int  # how many of its turn's texts came before it
    calls: int  # and how many calls


class Turn(Struct):
    key: str  # the same in every log that holds a copy of this turn, and for no other turn
    question: str
    time: str = ""  # ISO 8601 in UTC, to the second
    source_id: str = ""  # the agent's own id for the question
    parent: int | None = None  # the position of the turn before it in this segment
    ordinal: int = 0  # its place in the agent's own numbering, which `Session.base` refers to
    said: list[str] = []  # all that the model said, in order; the last is its closing account
    calls: list[ToolCall] = []
    material: str = ""  # a note, a file or a memory, in place of a question
    compaction: str | None = None  # the summary of a compaction just before it; empty if unreadable
    origin: str = ""  # the session that it is a copy from, if not the one that this was forked from
    inherited: bool = False  # the log itself says that a fork copied it
    interrupted: bool = False
    mid_turn: bool = False  # typed while the model was at work
    truncated: bool = False
    remarks: list[Remark] = []
    accounts: list[int] = []  # the places in `said` at which the agent stopped, having finished something
    marks: list[str] = []  # on a canvas: the user's decisions, highlights and lessons, word for word

    @property
    def answer(self) -> str:
        return "\n\n".join(self.said)


class Session(Struct):
    runner: str
    id: str = ""
    segment: str = ""  # where one session spans several logs, names this one; they sort in order
    kind: SessionKind = "conversation"
    cwd: str = ""
    title: str = ""  # empty if the agent gave none
    started: str = ""  # when this log was begun; for a fork, not when its copied history was
    parent: str = ""  # a sub-thread's session
    forked_from: str = ""
    base: tuple[str, int] | None = None  # it continues that session's turns below that ordinal
    leaf: int | None = None  # the position of the live turn, if that is not the last; -1 for none
    archived: bool = False


def number_of_key(runner: str, key: str) -> int:
    """A turn's key as the index keeps it."""
    return int.from_bytes(blake2b(f"{runner} {key}".encode(), digest_size=8).digest(), signed=True)


def marks(lines: list[str]) -> bytes:
    """A mark for each line, whatever its indentation. The lines come without their line feeds."""
    return marks_of_text("\n".join(lines), len(lines)) if lines else b""


def marks_of_text(text: str, most: int) -> bytes:
    lines = text.encode("utf-8", "replace").split(b"\n", most)
    del lines[most:]
    return array("I", list(map(crc32, map(bytes.strip, lines)))).tobytes()
