"""This module makes a node of a logged turn. Its texts are masked, and its answer is made of steps."""

from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec.structs import replace

from ..graph import steps
from ..graph.blobs import keep
from ..graph.model import Attachment, FileChange, Node, Source, Step, Version
from ..graph.node_text import attachment_tokens
from ..history.observations import in_order
from ..history.records import Remark, Session, ToolCall, Turn
from ..text.masking import mask

MIRRORED = "mirror"  # the id of the version that the log fills in
_FLAGS = ("inherited", "interrupted", "mid_turn", "truncated")
_READS = ("read", "fetch")
_OUTCOMES: dict[bool | None, Literal["ok", "failed", "unfinished"]] = {
    True: "ok",
    False: "failed",
    None: "unfinished",
}


class Logged:
    """One turn as its log has it now. Masking is slow, so this is made before any lock is taken."""

    def __init__(self, id: str, parent: str, session: Session, number: int, turn: Turn) -> None:
        self.id, self.parent, self._time = id, parent, turn.time
        self.blobs: dict[str, str] = {}
        self._is_note = bool(turn.material and not turn.question)
        self._folder = f"{session.cwd.rstrip('/')}/" if session.cwd.strip("/") else ""
        self._plain: dict[str, str] = {}  # the texts that hold a secret, by their masked form
        self._question, self._answer = self._masked(turn.question or turn.material), self._masked(turn.answer)
        self._steps = tuple(self._steps_of(turn)) if turn.calls or turn.remarks else ()
        self._summary = self._summary_of(turn.compaction) if turn.compaction else None
        done = [touch for call in turn.calls if call.ok for touch in call.touches]
        plain = msgspec.json.encode(list(self._plain.values())).decode()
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
            keep(self.blobs, plain) if self._plain else "",
            stepped=True,
        )

    def as_node(self, order: int, branch: str = "") -> Node:
        version = Version(self._question, id=MIRRORED, origin="agent")
        kind: Literal["note", "turn"] = "note" if self._is_note else "turn"
        node = Node(self.id, (version,), kind=kind, order=order, created=self._time, branch=branch)
        return self.fill(replace(node, source=self._source))

    def fill(self, node: Node, convert: bool = False) -> Node:
        """Adds what the agent has logged since. The question, and whatever the user chose, stay.

        A turn without steps keeps its request until it grows, or until the user asks to `convert` it.
        """
        if (known := node.source) is None:
            return node
        shown = self._plain if known.unmasked else {}
        answer = shown.get(self._answer, self._answer)
        place = next((index for index, each in enumerate(node.versions) if each.id == MIRRORED), None)
        old = Version("") if place is None else node.versions[place]
        attached = [each for each in node.attachments if each.kind == "call"]
        calls = [each for each in self._steps if each.kind == "call"]
        if not (known.stepped or convert) and (old.answer, len(attached)) == (answer, len(calls)):
            return node
        held = {each.id: each for each in old.steps} | _steps_from(attached)
        new = tuple(_with_details(with_texts(each, shown), held.get(each.id)) for each in self._steps)
        if place is not None:
            node = node.with_version(place, answer=answer, steps=new)
        elif answer or new:  # the user wrote an answer, or asked for one, before the agent gave its own
            late = Version(self._question, answer, id=MIRRORED, origin="agent", steps=new)
            node = replace(node, versions=(*node.versions, late))
        attachments = [each for each in node.attachments if each.kind not in ("trail", "call")]
        if (summary := self._summary) and all(each.id != summary.id for each in attachments):
            lifted = known.unmasked and summary.secret
            attachments.insert(0, with_text(summary, lifted, self.blobs[lifted]) if lifted else summary)
        sent = (
            f"{MIRRORED} {id}" for id, each in zip(_steps_from(attached), attached, strict=True) if each.on
        )
        # A turn that a fork copied stays the turn of the session that brought it here.
        source = replace(self._source, session=known.session, turn=known.turn, unmasked=known.unmasked)
        return replace(node, attachments=tuple(attachments), switched=(*node.switched, *sent), source=source)

    def _masked(self, text: str) -> str:
        if (masked := mask(text)) != text:
            self._plain[masked] = text
        return masked

    def _steps_of(self, turn: Turn) -> Iterator[Step]:
        accounts = {f"t{index + 1}" for index in turn.accounts}
        for id, each in in_order(turn):
            if isinstance(each, str):
                yield steps.priced(Step(id, "text", self._masked(each), account=id in accounts))
            elif isinstance(each, Remark):
                yield steps.priced(Step(id, "user", self._masked(each.text)))
            else:
                yield (call := self._call(id, each))
                if each.words:
                    about = f"{call.name} {call.text[:80]}".strip() if each.rejected else ""
                    yield steps.priced(Step(f"{id}u", "user", self._masked(each.words), about))

    def _call(self, id: str, call: ToolCall) -> Step:
        paths = {each.path: each.path.removeprefix(self._folder) for each in call.touches}
        arguments = "\n\n".join(filter(None, (call.arguments, call.diff)))
        step = Step(
            id,
            "call",
            self._masked(call.command or ", ".join(paths.values())),
            call.name,
            "rejected" if call.rejected else _OUTCOMES[call.ok],
            arguments and keep(self.blobs, arguments),
            call.output and keep(self.blobs, call.output),
            error=self._masked(call.error),
            changes=tuple(
                FileChange(mask(paths[each.path]), each.kind, each.added, each.removed)
                for each in call.touches
                if call.ok and each.kind != "read" and each.kind != "fetch"
            ),
            commits=tuple((each.hash, mask(each.subject)) for each in call.commits),
            subthread=call.subthread,
            unchecked=call.unchecked,
        )
        return steps.priced(step, arguments, call.output)

    def _summary_of(self, text: str) -> Attachment:
        masked = mask(text)
        secret = "" if masked == text else keep(self.blobs, text)
        name = "The summary that the agent was given"
        attachment = Attachment(
            f"{self.id}-summary", name, "text/plain", kind="summary", on=False, secret=secret
        )
        return with_text(attachment, keep(self.blobs, masked), masked)


def _steps_from(attached: list[Attachment]) -> dict[str, Step]:
    """Format 1 kept all of a call in one text, which may be the only copy of its result."""
    ids = [f"c{each.id.rpartition('-call')[2]}" for each in attached]
    return {
        id: Step(id, "call", "", result=each.secret or each.text, tokens=each.tokens)
        for id, each in zip(ids, attached, strict=True)
    }


def _with_details(step: Step, held: Step | None) -> Step:
    """A reading that resumes, or that has only the index, lacks the details of older calls."""
    if (
        step.kind != "call"
        or step.arguments
        or step.result
        or not held
        or not (held.arguments or held.result)
    ):
        return step
    return replace(step, arguments=held.arguments, result=held.result, tokens=held.tokens)


def with_texts(step: Step, swaps: dict[str, str]) -> Step:
    return replace(step, text=swaps.get(step.text, step.text), error=swaps.get(step.error, step.error))


def with_text(attachment: Attachment, blob: str, text: str) -> Attachment:
    return replace(attachment, text=blob, tokens=attachment_tokens(attachment, text))
