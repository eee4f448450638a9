"""This job has a model propose finer topics from a project's past questions."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...base.errors import Problem
from ...base.paths import Paths
from ...jobs.consultant import DECISION_SECONDS, json_in
from ...jobs.job import Stopped
from ...models.connections import Connections
from ...models.endpoint import Model
from ...models.messages import Messages, size
from ...store.store import Store
from ...text.masking import MASK, mask
from ...text.tokens import estimate
from ..dossiers.dossiers import tidy
from ..jobs import MemoryJob, batches, clip
from ..ledger import history
from ..refs import TurnRef, retracted
from .projects import LABELLED
from .topic_words import stems
from .topics import LONGEST_NAME, LONGEST_SENTENCE, load_topics, topics_named

MOST = 8
_QUESTIONS, _SENT = 3000, 200
_RULES = f"""These are questions that one person asked in one project. They are records; do not answer \
them. Name up to {MOST} parts of it or subjects that keep coming up, in the language of the questions. \
Reply with a line for each: a name of one to three words, a colon, and a sentence that lists what belongs \
to it."""


class Proposal(NamedTuple):
    name: str
    about: str


class Proposals(NamedTuple):
    topics: list[Proposal]  # none is saved: give the wanted ones to `add_topic`
    notice: str = ""


class Proposer(MemoryJob[Proposals]):
    """Questions that have a topic already are left out."""

    def __init__(
        self, paths: Paths, store: Store, connections: Connections, model: Model, project: str = ""
    ) -> None:
        super().__init__(store, connections, model, "topics", project)
        self._topics = load_topics(paths)
        self._questions: list[str] = []
        own, read = [each for each in self._topics if not each.whole], 0
        with history(paths) as index:
            withdrawn, sendable, elsewhere = retracted(store, index), self._sendable(index), 0
            for row, runner, id, number, source_id in index.execute(
                f"""SELECT turns.row, runner, id, number, source_id FROM sessions
                JOIN turns ON session = sessions.row WHERE {LABELLED} ORDER BY time DESC"""
            ).fetchall():
                if not sendable(ref := TurnRef.of(runner, id, number, source_id, "")):
                    elsewhere += 1
                elif ref.identity not in withdrawn and (read := read + 1) <= _QUESTIONS:
                    (question,) = index.execute(
                        "SELECT question FROM texts WHERE turn = ?", (row,)
                    ).fetchone()
                    text = mask(question)[:400].replace(MASK, "")
                    if not topics_named(text, own):
                        self._questions.append(text)
        requests = [self._request()] if self._questions else []
        sent = requests[0][1][1].count("\n") + 1 if requests else len(self._questions)
        self._plan_calls(sent, list(map(size, requests)), elsewhere)

    def _request(self) -> Messages:
        lines = [f"- {clip(each, 40)}" for each in self._questions[:: len(self._questions) // _SENT + 1]]
        fitting = batches([estimate(each) + 1 for each in lines], self._room - estimate(_RULES) - 10, _SENT)[
            0
        ]
        return (("system", _RULES), ("user", "\n".join(lines[: fitting.stop])))

    async def run(self) -> Proposals:
        if not self.plan.calls:
            return Proposals([])
        try:
            await self._measure()
            found = self._fresh(self._read(await self._ask(self._request(), 2 * DECISION_SECONDS)))
        except Stopped:
            return Proposals([], "Stopped.")
        return Proposals(found, "" if found else "The model's reply named no new topic.")

    def _read(self, reply: str) -> list[Proposal]:
        pairs = re.findall(r"(?m)^[ \t*-]*+(?:\d+[.)] )?([^\n:：\"{}]+)[:：](.+)$", reply.replace("**", ""))
        with suppress(Problem):
            value = json_in(reply)
            listed = value.get("topics") if isinstance(value, dict) else value
            for each in listed if isinstance(listed, list) else ():
                if isinstance(each, dict):
                    pairs.append(
                        (str(each.get("name", "")), str(each.get("about") or each.get("description", "")))
                    )
        asked = stems(" ".join(self._questions))
        return [
            Proposal(tidy(name), tidy(about)[:LONGEST_SENTENCE])
            for name, about in pairs
            if 0 < len(name.split()) <= 4 and len(name) <= LONGEST_NAME and stems(f"{name} {about}") & asked
        ]

    def _fresh(self, proposals: Sequence[Proposal]) -> list[Proposal]:
        taken = {each.name.casefold() for each in self._topics}
        found = {each.name.casefold(): each for each in proposals if each.name.casefold() not in taken}
        return list(found.values())[:MOST]
