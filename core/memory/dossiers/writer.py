"""This job builds, updates or rebuilds a dossier. The result waits in the dossier's review."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from ...base.errors import Problem
from ...base.paths import Paths
from ...base.text import count
from ...jobs.job import Stopped
from ...models.connections import Connections
from ...models.endpoint import Model
from ...models.messages import size
from ...store.store import Store
from ...text.tokens import estimate
from ..jobs import MemoryJob, batches, read_turn
from ..ledger import history
from ..refs import retracted
from ..topics.inbox import facts_in, mark_merged
from ..topics.labels import label_by_rule, turns_of
from ..topics.topics import Topic
from . import prompt
from .dossiers import STATE, WHAT, Sentence
from .review import Change, Desk, desk, held_back
from .rules import MOST, Draft, Read, extract

Mode = Literal["build", "update", "rebuild"]
Note = tuple[str, Sentence]  # with its section

_DOING = {"build": "building", "update": "updating", "rebuild": "rebuilding"}
TURNS = 100
CAP = 80_000
_TURN_TOKENS = (60, 900)  # the least and the most that is sent of one
_SHORTEST_REPLY = 100
_MISSES = 2  # unusable replies in a row, after which more calls would be a waste
_WHAT_AT_MOST = 4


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
        super().__init__(store, connections, model, "dossier", project)
        self._paths, self.topic, self.mode, self._cap = paths, topic, mode, cap
        self.doing = f"{_DOING[mode]} {topic.name}: turn"
        label_by_rule(paths)
        with history(paths) as index, desk(paths, topic, write=False) as at:
            withdrawn = retracted(store, index)
            turns = [
                each for each in turns_of(at.book, index, topic.id) if each.ref.identity not in withdrawn
            ]
            self._facts = [
                each for each in facts_in(at.book, topic.id) if each.source.identity not in withdrawn
            ]
            updating = mode == "update" and (at.page.exists or at.notes.pending)
            if not (updating or turns or self._facts or at.page.exists):
                raise Problem(f"No turn belongs to {topic.name}. Reword its sentence, or label some turns.")
            self._may_send = self._sendable(index)
            self._in_scope = [each.ref for each in turns if self._may_send(each.ref)]
            due = [each for each in turns if each.new or not updating]
            turns = [each for each in due if self._may_send(each.ref)]
            chosen = turns[:TURNS] if updating else turns[-TURNS:]
            self._left = len(turns) - len(chosen)
            self._turns = [read_turn(index, each.ref, each.row) for each in chosen]
            held = held_back(paths, store, topic, at.notes.pending)
            notes = at.page.sentences()
            if mode == "rebuild":
                notes = [each for each in notes if not at.is_ours(each[1])]
            else:
                notes = _revised(
                    notes, [Draft(each.section, each.new, each.old) for each in at.notes.pending]
                )
            self._notes = [each for each in notes if each[1] not in held and self._may_show(each[1])]
        self._plan_calls(len(self._turns), self._sizes(), len(due) - len(turns), cap)

    def _may_show(self, sentence: Sentence) -> bool:
        return all(map(self._may_send, sentence.sources))

    def _parts(self) -> tuple[list[str], list[range]]:
        """Each turn as it is sent, and the turns of each call."""
        room = (
            (self._room - size(prompt.request(self.topic, self._notes[:1], []))) * 3 // 4
        )  # the rest is for notes
        if room < _TURN_TOKENS[0] + 30:
            raise Problem(
                "The model's window is too small for a dossier. Choose another model, or --extract."
            )
        share = int(self._cap / self._gauge.scale / 2 / len(self._turns))
        tokens = max(_TURN_TOKENS[0], min(_TURN_TOKENS[1], share, room - 30))
        texts = [prompt.turn_text(number, turn, tokens) for number, turn in enumerate(self._turns, 1)]
        return texts, batches([estimate(each) + 1 for each in texts], min(room, self._cap // 3), TURNS)

    def _sizes(self) -> list[int]:
        if not (self.model and self._turns):
            return []
        texts, parts = self._parts()
        sizes = [
            size(prompt.request(self.topic, self._shown(), texts[each.start : each.stop])) for each in parts
        ]
        if self._gauge.price(sizes[0]) + _SHORTEST_REPLY > self._cap:
            raise Problem(f"A cap of {self._cap:,} tokens is too low for a single call. Raise it.")
        # Later calls carry what the earlier ones wrote.
        return [sizes[0], *(each + min(400, self._room // 5) for each in sizes[1:])]

    def _shown(self) -> list[Note]:
        notes, room = list(self._notes), min(self._room // 5, self._cap // 6)
        sizes = [estimate(prompt.note_text(99, *each)) + 1 for each in notes]
        while sum(sizes) > room:
            del notes[0], sizes[0]
        return notes

    async def run(self) -> Written:
        """If it is stopped or a call fails, what was written so far is kept."""
        result, drafts, unwritten = Written(), list[Draft](), list[Read]()
        try:
            if self.model and self._turns:
                with suppress(Stopped):
                    await self._consult(result, drafts, unwritten)
            elif not self.stopped:
                unwritten, result.read = self._turns, len(self._turns)
                if unwritten:
                    result.notices.append("With no model, the sentences are extracts.")
        finally:
            await asyncio.shield(asyncio.to_thread(self._save, result, drafts, unwritten))
        if result.refused:
            result.notices.append(
                f"Left out {count(result.refused, 'sentence')} that no turn read bears out."
            )
        if left := self._left + len(self._turns) - result.read:
            result.notices.append(
                f"{'Stopped. ' if self.stopped else ''}{count(left, 'turn')} left for the next update."
            )
        return result

    async def _consult(self, result: Written, drafts: list[Draft], unwritten: list[Read]) -> None:
        assert self._consultant
        await self._measure()
        texts, parts = await asyncio.to_thread(self._parts)
        misses = 0
        for part in parts:
            self.advance(result.read, len(texts))
            turns = {place + 1: self._turns[place] for place in part}
            if misses < _MISSES:
                notes = self._shown()
                messages = prompt.request(self.topic, notes, texts[part.start : part.stop])
                sent = self._gauge.price(size(messages))
                longest = min(self._reply_room, self._cap - result.spent - sent)
                if longest < min(_SHORTEST_REPLY, self._reply_room):
                    result.notices.append(f"The cap of {self._cap:,} tokens was reached.")
                    return
                text, call = await self._ask(messages, longest=longest), self._consultant.call
                assert call
                result.spent += (call.input_tokens or sent) + (
                    call.output_tokens or estimate(text + call.reasoning)
                )
                whole = text.rpartition("\n")[0] if call.capped else text
                reply = await asyncio.to_thread(prompt.read_reply, whole, turns, notes)
                result.refused += reply.refused
                misses = 0 if reply.usable else misses + 1
                for draft in reply.drafts:
                    described = sum(section == WHAT for section, _ in self._notes)
                    if draft.section != WHAT or draft.old or described < _WHAT_AT_MOST:
                        drafts.append(draft)
                        self._notes = _revised(self._notes, [draft])
            if misses:
                if not unwritten:
                    result.notices.append("A reply of the model was not usable, so extracts stand in for it.")
                unwritten += turns.values()
            result.read += len(turns)
        self.advance(result.read, len(texts))

    def _save(self, result: Written, drafts: Sequence[Draft], unwritten: Sequence[Read]) -> None:
        """Against the file as it is now, which may have been edited while the model wrote."""
        extracts = extract(self.topic, unwritten, not any(section == WHAT for section, _ in self._notes))
        whole = result.read == len(self._turns)
        with desk(self._paths, self.topic) as at:
            changes = at.notes.pending
            # What a model once wrote does not give way to extracts because another's reply was unusable.
            if self.mode == "rebuild" and whole and not (self.model and unwritten):
                facts = {text for (text,) in at.book.execute("SELECT text FROM facts")}
                again = facts | {each.new.text for each in (*drafts, *extracts) if each.new}
                gone = [
                    Draft(title, None, old)
                    for title, old in at.page.sentences()
                    if old.text not in again and self._may_show(old)
                ]
                changes = at.changes_for(
                    gone, False, [each for each in changes if each.new and each.new.text in facts]
                )
            changes = at.changes_for(extracts, True, at.changes_for(drafts, False, changes))
            if extracts and not drafts:
                changes = at.changes_for(_outdated(at, changes), True, changes)
            if whole:
                still = {each.id for each in facts_in(at.book, self.topic.id)}
                facts_now = [each for each in self._facts if each.id in still]
                extractive = not drafts and (at.page.extractive or not at.notes.written)
                changes = at.changes_for([each.draft for each in facts_now], extractive, changes)
                mark_merged(at.book, facts_now)
            seen = [each.ref for each in self._turns[: result.read]]
            if self.mode != "update" and result.read:
                at.book.executemany(
                    "DELETE FROM seen WHERE (topic, runner, session, turn) = (?, ?, ?, ?)",
                    [(self.topic.id, *ref.identity) for ref in self._in_scope],
                )
            at.book.executemany(
                "INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)",
                [(self.topic.id, *ref.identity) for ref in seen],
            )
            result.changes = at.notes.pending = changes
            at.save()


def _revised(notes: Sequence[Note], drafts: Sequence[Draft]) -> list[Note]:
    gone = {each.old for each in drafts}
    kept = [each for each in notes if each[1] not in gone]
    return list(dict.fromkeys([*kept, *((each.section, each.new) for each in drafts if each.new)]))


def _outdated(at: Desk, changes: Sequence[Change]) -> list[Draft]:
    """With no model to say what is no longer so, the newest extracts push the oldest out."""
    ours = [each for each in at.page.sentences() if at.is_ours(each[1])] if at.page.extractive else []
    facts = {text for (text,) in at.book.execute("SELECT text FROM facts")}
    notes = _revised(ours, [Draft(each.section, each.new, each.old) for each in changes])
    states = [sentence for section, sentence in notes if section == STATE and sentence.text not in facts]
    return [Draft(STATE, None, each) for each in states[: -MOST[STATE]]]
