"""This job builds, updates or rebuilds a dossier. The result waits in the dossier's review."""

import asyncio
import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from ...base.errors import Problem
from ...base.paths import Paths
from ...base.text import count
from ...brief.marks import mirrored_marks
from ...jobs.job import Stopped
from ...models.connections import Connections
from ...models.endpoint import Model
from ...models.messages import Messages, size
from ...store.store import Store
from ...text.tokens import estimate
from ..jobs import MemoryJob, batches
from ..ledger import history
from ..reading import Read, read_turn
from ..refs import TurnRef, retracted
from ..topics.inbox import facts_in, mark_merged
from ..topics.labels import label_by_rule, turns_of
from ..topics.topics import Topic
from . import prompt
from .dossiers import LONGEST, Draft, Sentence
from .observed import is_observed, observed
from .review import Change, Desk, changelog, desk, held_back

Mode = Literal["build", "update", "rebuild"]
Note = tuple[str, Sentence]  # with its section

_DOING = {"build": "building", "update": "updating", "rebuild": "rebuilding"}
TURNS = 100
CAP = 80_000
_TURN_TOKENS = (60, 1500)  # the least and the most that is sent of one
_SHORTEST_REPLY = 100
_MISSES = 2  # unusable replies in a row, after which more calls would be a waste


@dataclass
class Written:
    changes: list[Change] = field(default_factory=list)  # all that now wait for review
    read: int = 0
    refused: int = 0
    spent: int = 0
    notices: list[str] = field(default_factory=list)

    @property
    def message(self) -> str:
        summary = f"Read {count(self.read, 'turn')}: {count(len(self.changes), 'change')} to review."
        return " ".join([summary, *self.notices])


class Writer(MemoryJob[Written]):
    def __init__(
        self,
        paths: Paths,
        store: Store,
        connections: Connections,
        topic: Topic,
        mode: Mode,
        model: Model | None,
        cap: int = CAP,
        project: str = "",
    ) -> None:
        # To choose a project's own topic is to choose that project.
        super().__init__(store, connections, model, "dossier", "" if topic.whole else project)
        self._paths, self.topic, self.mode, self._cap = paths, topic, mode, cap
        self.doing = f"{_DOING[mode]} {topic.name}: turn"
        label_by_rule(paths)
        with history(paths) as index, desk(paths, topic, write=False) as at:
            withdrawn = retracted(store, index)
            turns = turns_of(at.book, index, topic, withdrawn)
            self._facts = [
                each for each in facts_in(at.book, topic.id) if each.source.identity not in withdrawn
            ]
            # Observed lines are no notes of a model's: it reads their turns, and its sentences replace them.
            self._afresh = mode == "rebuild" or bool(model and at.notes.skimmed)
            # A dossier whose file was deleted begins again.
            lost = not at.page.exists and any(each.applied for each in changelog(paths, topic))
            updating = mode == "update" and not self._afresh and not (lost and not at.notes.pending)
            if not (turns or self._facts or at.page.exists or at.notes.pending):
                raise Problem(f"No turn belongs to {topic.name}. Reword its sentence, or label some turns.")
            marks = mirrored_marks(store)
            self._times = {each.ref.identity: (each.time, each.ref.turn) for each in turns}
            self._observed = [] if model else observed(index, turns, marks, topic.whole)
            self._may_send = self._sendable(index)
            self._in_scope = [each.ref for each in turns if self._may_send(each.ref)]
            self._marks = {_name(turn): _digest(texts) for turn, texts in marks.items()}
            due = [each for each in turns if each.new or not updating or self._is_newly_marked(each.ref, at)]
            turns = [each for each in due if self._may_send(each.ref)]
            self._due = [each.ref for each in turns]
            chosen = turns[-TURNS:] if model else []
            self._turns = [read_turn(index, each.ref, each.row, marks) for each in chosen]
            held = held_back(paths, store, topic, at.notes.pending)
            notes, ours = at.page.sentences(), at.ours()
            self._own = {each.text for _, each in notes} - ours
            waiting = [Draft(each.section, each.new, each.old, each.merged) for each in at.notes.pending]
            self._notes = [
                (section, each)
                for section, each in _revised(notes, [] if mode == "rebuild" else waiting)
                if each not in held and self._may_show(each) and not self._is_replaced(each)
            ]
        self._merges = self._is_long()
        self._plan_calls(len(self._turns), self._sizes(), len(due) - len(turns), cap)

    def _is_newly_marked(self, ref: TurnRef, at: Desk) -> bool:
        name = _name(ref.identity)
        return self._marks.get(name, "") != at.notes.marks.get(name, "")

    def _is_replaced(self, sentence: Sentence) -> bool:
        """A rebuild replaces all but the user's own. Any other writing replaces only what was observed."""
        return sentence.text not in self._own and (self.mode == "rebuild" or is_observed(sentence.text))

    def _is_long(self) -> bool:
        return (
            sum(estimate(each.text) + 10 for _, each in self._notes) > LONGEST and len(self._to_merge()) > 1
        )

    def _may_show(self, sentence: Sentence) -> bool:
        return all(map(self._may_send, sentence.sources))

    def _parts(self) -> tuple[list[str], list[range]]:
        """Each turn as it is sent, and the turns of each call."""
        room = (
            (self._room - size(prompt.request(self.topic, self._notes[:1], [], True))) * 3 // 4
        )  # the rest is for notes
        if room < _TURN_TOKENS[0] + 30:
            raise Problem("The model's window is too small for a dossier. Choose another model.")
        share = int(self._cap / self._gauge.scale / 2 / len(self._turns))
        tokens = max(_TURN_TOKENS[0], min(_TURN_TOKENS[1], share, room - 30))
        texts = [prompt.turn_text(number, turn, tokens) for number, turn in enumerate(self._turns, 1)]
        return texts, batches([estimate(each) + 1 for each in texts], min(room, self._cap // 3), TURNS)

    def _sizes(self) -> list[int]:
        merging = [size(prompt.merging(self._to_merge()))] if self.model and self._merges else []
        if not self._turns:
            return merging
        texts, parts = self._parts()
        sizes = [
            size(prompt.request(self.topic, self._shown(), texts[each.start : each.stop])) for each in parts
        ]
        if self._gauge.price(sizes[0]) + _SHORTEST_REPLY > self._cap:
            raise Problem(f"A cap of {self._cap:,} tokens is too low for a single call. Raise it.")
        # Later calls carry what the earlier ones wrote.
        return [sizes[0], *(each + min(400, self._room // 5) for each in sizes[1:]), *merging]

    def _shown(self) -> list[Note]:
        return _fitting(self._notes[::-1], min(self._room // 5, self._cap // 6))[::-1]

    def _to_merge(self) -> list[Note]:
        return _fitting([each for each in self._notes if each[1].text not in self._own], self._room // 2)

    def _is_later(self, turn: Read, sentence: Sentence) -> bool:
        times = (self._times.get(ref.identity, (ref.date, 0)) for ref in sentence.sources)
        return (turn.time, turn.ref.turn) >= max(times, default=("", 0))

    async def run(self) -> Written:
        """If it is stopped or a call fails, what was written so far is kept."""
        result, drafts, read = Written(), list[Draft](), list[TurnRef]()
        try:
            with suppress(Stopped):
                if self._turns:
                    await self._consult(result, drafts, read)
                if self.model and self._merges:
                    await self._merge(result, drafts)
                if not (self.model or self.stopped):
                    drafts, read = self._observed, self._due
        finally:
            await asyncio.shield(asyncio.to_thread(self._save, result, drafts, read))
        if result.refused:
            result.notices.append(
                f"Left out {count(result.refused, 'sentence')} that no turn read bears out."
            )
        if self.model and not self._merges and self._is_long():
            result.notices.append("It has grown long, so the next update proposes merges.")
        if left := len(self._due) - result.read:
            result.notices.append(
                f"{'Stopped. ' if self.stopped else ''}{count(left, 'turn')} left for the next update."
            )
        return result

    async def _reply(self, messages: Messages, result: Written) -> str | None:
        """Returns its whole lines, or None if the cap leaves no room for the call."""
        sent = self._gauge.price(size(messages))
        longest = min(self._reply_room, self._cap - result.spent - sent)
        if longest < min(_SHORTEST_REPLY, self._reply_room):
            result.notices.append(f"The cap of {self._cap:,} tokens was reached.")
            return None
        text = await self._ask(messages, longest=longest)
        call = self._consultant.call if self._consultant else None
        assert call
        result.spent += (call.input_tokens or sent) + (call.output_tokens or estimate(text + call.reasoning))
        return text.rpartition("\n")[0] if call.capped else text

    async def _merge(self, result: Written, drafts: list[Draft]) -> None:
        await self._measure()
        notes = await asyncio.to_thread(self._to_merge)
        if (text := await self._reply(prompt.merging(notes), result)) is not None:
            drafts += await asyncio.to_thread(prompt.read_merges, text, notes)

    async def _consult(self, result: Written, drafts: list[Draft], read: list[TurnRef]) -> None:
        await self._measure()
        texts, parts = await asyncio.to_thread(self._parts)
        misses = 0
        for part in parts:
            self.advance(part.start, len(texts))
            turns, notes = {place + 1: self._turns[place] for place in part}, self._shown()
            older = any(not self._is_later(self._turns[part.stop - 1], each) for _, each in notes)
            messages = prompt.request(self.topic, notes, texts[part.start : part.stop], older)
            text = await self._reply(messages, result)
            if text is None:
                return
            reply = await asyncio.to_thread(prompt.read_reply, text, turns, notes, self._is_later)
            result.refused += reply.refused
            drafts += reply.drafts
            self._notes = _revised(self._notes, reply.drafts)
            read += [each.ref for each in turns.values() if reply.usable]
            misses = 0 if reply.usable else misses + 1
            if misses == 1:
                result.notices.append("A reply of the model was not usable.")
            elif misses == _MISSES:
                return
        self.advance(len(texts), len(texts))

    def _save(self, result: Written, drafts: Sequence[Draft], read: Sequence[TurnRef]) -> None:
        """Against the file as it is now, which may have been edited while the model wrote."""
        whole = len(read) == len(self._turns if self.model else self._due)
        with desk(self._paths, self.topic) as at:
            changes = at.notes.pending
            # With no model, a dossier that a model wrote is left alone until the user starts over.
            by_a_model = (at.ours() and not at.page.extractive) or any(
                each.new and not each.extractive for each in changes
            )
            beside_a_model = bool(by_a_model) and not (self.model or self._afresh)
            if beside_a_model:
                drafts, read = [], []
                result.notices.append("A model wrote this dossier, so it takes one to update it.")
            elif (whole and not self.model) or (drafts and (whole or self.mode != "rebuild")):
                changes = self._starting_over(at, drafts)
            changes = at.changes_for(drafts, not self.model, changes)
            if whole:
                still = {each.id for each in facts_in(at.book, self.topic.id)}
                facts = [each for each in self._facts if each.id in still]
                extractive = not self.model and not beside_a_model
                changes = at.changes_for([each.draft for each in facts], extractive, changes)
                mark_merged(at.book, facts)
            if self._afresh and read:
                sql = "DELETE FROM seen WHERE (topic, runner, session, turn) = (?, ?, ?, ?)"
                at.book.executemany(sql, [(self.topic.id, *ref.identity) for ref in self._in_scope])
            sql = "INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)"
            at.book.executemany(sql, [(self.topic.id, *ref.identity) for ref in read])
            if read:
                at.notes.skimmed = not self.model
                names = {_name(ref.identity) for ref in read}
                marks = at.notes.marks | {name: self._marks.get(name, "") for name in names}
                at.notes.marks = {name: digest for name, digest in marks.items() if digest}
            result.read, result.changes = len(read), changes
            at.notes.pending = changes
            at.save()

    def _starting_over(self, at: Desk, drafts: Sequence[Draft]) -> list[Change]:
        """Proposes to take out what is replaced and was not written again. Facts that wait go on waiting."""
        facts = {text for (text,) in at.book.execute("SELECT text FROM facts")}
        leaving = at.ours() - {each.new.text for each in drafts if each.new}
        gone = [
            Draft(title, None, old)
            for title, old in at.page.sentences()
            if old.text in leaving and self._may_show(old) and self._is_replaced(old)
        ]
        waiting = [
            each
            for each in at.notes.pending
            if (each.new and each.new.text in facts)
            or not (self.mode == "rebuild" or is_observed(each.sentence.text))
        ]
        return at.changes_for(gone, not self.model, waiting)


def _name(identity: Sequence[str]) -> str:
    return "/".join(identity)


def _digest(texts: Sequence[str]) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:8]


def _fitting(notes: Sequence[Note], room: int) -> list[Note]:
    """Returns as many from the start as there is room for."""
    for place, note in enumerate(notes):
        if (room := room - estimate(prompt.note_text(99, *note)) - 1) < 0:
            return list(notes[:place])
    return list(notes)


def _revised(notes: Sequence[Note], drafts: Sequence[Draft]) -> list[Note]:
    gone = {old for each in drafts for old in (each.old, *each.merged)}
    added = [(each.section, each.new) for each in drafts if each.new]
    return list(dict.fromkeys(each for each in (*notes, *added) if each[1] not in gone))
