"""This module makes a node of a logged turn. Its texts are masked, and its tool calls become attachments."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Literal

import msgspec
from msgspec.structs import replace

from ..base.text import count, one_line
from ..graph.blobs import keep
from ..graph.canvas import Canvas
from ..graph.model import Attachment, Node, Source, Version
from ..graph.node_text import attachment_tokens
from ..graph.staleness import conversation_print, print_after
from ..history.records import Session, ToolCall, Turn
from ..text.masking import mask

MIRRORED = "mirror"  # the id of the version that the log fills in
TRAIL_LINES = 40
_FLAGS = ("inherited", "interrupted", "mid_turn", "truncated")
_OUTCOMES = {True: "", False: " (failed)", None: " (no result)"}
_READS = ("read", "fetch")


class Logged:
    """One turn as its log has it now. Masking is slow, so this is made before any lock is taken."""

    def __init__(self, id: str, parent: str, session: Session, number: int, turn: Turn) -> None:
        self.id, self.parent, self._time = id, parent, turn.time
        self.blobs: dict[str, str] = {}
        self._is_note = bool(turn.material and not turn.question)
        self._plain = turn.question or turn.material, turn.answer
        self._masked = mask(self._plain[0]), mask(self._plain[1])
        done = [touch for call in turn.calls if call.ok for touch in call.touches]
        self._source = Source(
            session.runner,
            session.id,
            number,
            turn.source_id,
            session.cwd,
            tuple(dict.fromkeys(mask(touch.path) for touch in done if touch.kind not in _READS)),
            tuple(dict.fromkeys(mask(touch.path) for touch in done if touch.kind in _READS)),
            (
                *(flag for flag in _FLAGS if getattr(turn, flag)),
                *(["compacted"] if turn.compaction is not None else []),
            ),
            ""
            if self._plain == self._masked
            else keep(self.blobs, msgspec.json.encode(self._plain).decode()),
        )
        self._bare: set[str] = set()  # calls of which this reading has no details
        self._attachments = list(self._attach(turn))

    def as_node(self, order: int, fingerprint: int, branch: str = "") -> Node:
        version = Version(self._masked[0], id=MIRRORED, origin="agent", fingerprint=fingerprint)
        kind: Literal["note", "turn"] = "note" if self._is_note else "turn"
        node = Node(self.id, (version,), kind=kind, order=order, created=self._time, branch=branch)
        return self.fill(replace(node, source=self._source))

    def fill(self, node: Node) -> Node:
        """Adds what the agent has logged since. The question, and whatever the user chose, stay."""
        if node.source is None:
            return node
        unmasked = node.source.unmasked
        answer = (self._plain if unmasked else self._masked)[1]
        place = next((index for index, each in enumerate(node.versions) if each.id == MIRRORED), None)
        if place is not None:
            node = node.with_version(place, answer=answer)
        elif answer:  # the user wrote an answer, or asked for one, before the agent gave its own
            late = Version(
                self._masked[0], answer, id=MIRRORED, origin="agent", fingerprint=node.version.fingerprint
            )
            node = replace(node, versions=(*node.versions, late))
        held = {each.id: each for each in node.attachments}
        attachments = []
        for new in self._attachments:
            if (old := held.pop(new.id, None)) and new.id in self._bare:
                attachments.append(old)
                continue
            shown = with_text(new, new.secret, self.blobs[new.secret]) if unmasked and new.secret else new
            attachments.append(replace(shown, on=old.on) if old else shown)
        known, source = node.source, self._source
        assert known is not None
        # A turn that a fork copied stays the turn of the session that brought it here.
        source = replace(source, session=known.session, turn=known.turn, unmasked=unmasked)
        return replace(node, attachments=(*attachments, *held.values()), source=source)

    def _attach(self, turn: Turn) -> Iterator[Attachment]:
        if turn.compaction:
            name = "The summary that the agent was given"
            yield self._attachment("summary", "summary", name, turn.compaction, on=False)
        if turn.calls:
            name = f"Trail of {count(len(turn.calls), 'tool call')}"
            yield self._attachment("trail", "trail", name, self._trail(turn.calls), on=True)
        for number, call in enumerate(turn.calls, 1):
            details = [text for text in (call.arguments, call.diff, call.output) if text]
            text = "\n\n".join([self._caption(call), *details])
            attachment = self._attachment(
                f"call{number}", "call", one_line(mask(self._caption(call)), 80), text
            )
            if not details:
                self._bare.add(attachment.id)
            yield replace(attachment, mime="text/x-diff") if call.diff else attachment

    def _attachment(
        self, suffix: str, kind: Literal["trail", "call", "summary"], name: str, text: str, on: bool = False
    ) -> Attachment:
        masked = mask(text)
        secret = "" if masked == text else keep(self.blobs, text)
        attachment = Attachment(f"{self.id}-{suffix}", name, "text/plain", kind=kind, on=on, secret=secret)
        return with_text(attachment, keep(self.blobs, masked), masked)

    def _caption(self, call: ToolCall) -> str:
        folder = f"{self._source.cwd}/"
        files = dict.fromkeys(
            touch.path.removeprefix(folder) if folder != "/" else touch.path for touch in call.touches
        )
        return f"{call.name} {call.command or ', '.join(files)}".strip() + _OUTCOMES[call.ok]

    def _trail(self, calls: list[ToolCall]) -> str:
        """What was run and changed, without what came back. Of a long one, changes are kept first."""
        lines = []
        for call in calls:
            changes = [each for each in call.touches if call.ok and each.kind not in _READS]
            shown = [
                f"{each.before or '∅'} → {each.after or '∅'}"
                for each in changes[:1]
                if each.after or each.before
            ]
            lines.append((": ".join([" ".join(self._caption(call).split()), *shown]), bool(changes)))
        lines = [line for line, _ in groupby(lines)]
        ranked = sorted(range(len(lines)), key=lambda index: (not lines[index][1], -index))
        kept = [f"- {lines[index][0]}" for index in sorted(ranked[:TRAIL_LINES])]
        more = [f"- … and {len(lines) - TRAIL_LINES:,} more"] if len(lines) > TRAIL_LINES else []
        heading = (
            f"The tool calls made for the next question (turn {self._source.turn}), without their output:"
        )
        return "\n".join([heading, *kept, *more])


def with_text(attachment: Attachment, blob: str, text: str) -> Attachment:
    return replace(attachment, text=blob, tokens=attachment_tokens(attachment, text))


def print_following(canvas: Canvas, parent: Node | None) -> int:
    """The fingerprint of an agent's answer after `parent`. After another such, it takes no walk."""
    if parent is None:
        return 0
    if parent.version.origin == "agent" and parent.kind == "turn":
        return print_after(parent.version.fingerprint, parent)
    if parent.id not in canvas.nodes:
        return 0
    before = conversation_print(canvas, parent.id)
    return print_after(before, parent) if parent.kind == "turn" and not parent.archived else before


def moved_prints(canvas: Canvas, revised: Mapping[str, Node]) -> dict[str, tuple[int, int]]:
    """If some measured nodes replace the canvas's: the old and the new fingerprint of each mirrored answer
    that followed from them."""
    moved: dict[str, tuple[int, int]] = {}
    stack = [
        id for id, node in revised.items() if id in canvas.nodes and node.digest != canvas.nodes[id].digest
    ]
    stack.sort(key=lambda id: -canvas.nodes[id].order)
    while stack:
        parent = canvas.nodes[stack.pop()]
        was, now = moved.get(parent.id, (parent.version.fingerprint,) * 2)
        old, new = print_after(was, parent), print_after(now, revised.get(parent.id, parent))
        for wire in canvas.outgoing[parent.id]:
            follows = any(each.fingerprint == old for each in canvas.nodes[wire.target].versions)
            if follows and moved.get(wire.target) != (old, new):
                moved[wire.target] = old, new
                stack.append(wire.target)
    return moved


def with_print(node: Node, old: int, new: int) -> Node:
    for index, version in enumerate(node.versions):
        if version.origin == "agent" and version.fingerprint == old:
            node = node.with_version(index, fingerprint=new)
    return node
