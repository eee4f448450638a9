"""This module proposes topics from past questions, with a model or by rule."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath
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
from .labels import LABELLED
from .topic_words import GENERIC, is_wide, stem, stems, words
from .topics import LONGEST_NAME, LONGEST_SENTENCE, load_topics, topics_named

MOST = 8
_QUESTIONS, _SENT = 3000, 200
_CHORES = """add again better change check commit continue create different error explain fail find first fix
implement instead keep last line move number read remove right run set start test time update write wrong"""
_RULES = f"""These are questions that one person asked. They are records; do not answer them. Name up to \
{MOST} projects or subjects that keep coming up, in the language of the questions. Reply with a line for \
each: a name of one to three words, a colon, and a sentence that lists what belongs to it."""


class Proposal(NamedTuple):
    name: str
    about: str


class Proposals(NamedTuple):
    topics: list[Proposal]  # none is saved: give the wanted ones to `add_topic`
    notice: str = ""


class Question(NamedTuple):
    text: str
    project: str


class Proposer(MemoryJob[Proposals]):
    """`model` is the decision model. Questions that have a topic already are left out."""

    def __init__(
        self, paths: Paths, store: Store, connections: Connections, model: Model | None, project: str = ""
    ) -> None:
        super().__init__(store, connections, model, "topics", project)
        self._topics = load_topics(paths)
        self._questions = []
        read = 0
        with history(paths) as index:
            withdrawn, sendable, elsewhere = retracted(store, index), self._sendable(index), 0
            for row, runner, id, number, source_id, folder in index.execute(
                f"""SELECT turns.row, runner, id, number, source_id, project FROM sessions
                JOIN turns ON session = sessions.row WHERE {LABELLED} ORDER BY time DESC"""
            ).fetchall():
                if not sendable(ref := TurnRef.of(runner, id, number, source_id, "")):
                    elsewhere += 1
                elif ref.identity not in withdrawn and (read := read + 1) <= _QUESTIONS:
                    (question,) = index.execute(
                        "SELECT question FROM texts WHERE turn = ?", (row,)
                    ).fetchone()
                    text = mask(question)[:400].replace(MASK, "")
                    if not topics_named(text, self._topics):
                        self._questions.append(Question(text, folder))
        requests = [self._request()] if model and self._questions else []
        sent = requests[0][1][1].count("\n") + 1 if requests else len(self._questions)
        self._plan_calls(sent, list(map(size, requests)), elsewhere)

    def _request(self) -> Messages:
        lines = [f"- {clip(each.text, 40)}" for each in self._questions[:: len(self._questions) // _SENT + 1]]
        fitting = batches([estimate(each) + 1 for each in lines], self._room - estimate(_RULES) - 10, _SENT)[
            0
        ]
        return (("system", _RULES), ("user", "\n".join(lines[: fitting.stop])))

    async def run(self) -> Proposals:
        notice = ""
        if self.plan.calls:
            try:
                await self._measure()
                if found := self._fresh(self._read(await self._ask(self._request(), 2 * DECISION_SECONDS))):
                    return Proposals(found)
                notice = "The model's reply named no topic. These were found by rule."
            except Stopped:
                return Proposals([], "Stopped.")
            except Problem as problem:
                notice = f"{problem} These were found by rule."
        return Proposals(self._fresh(await asyncio.to_thread(by_rule, self._questions)), notice)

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
        asked = stems(" ".join(each.text for each in self._questions))
        return [
            Proposal(tidy(name), tidy(about)[:LONGEST_SENTENCE])
            for name, about in pairs
            if 0 < len(name.split()) <= 4 and len(name) <= LONGEST_NAME and stems(f"{name} {about}") & asked
        ]

    def _fresh(self, proposals: Sequence[Proposal]) -> list[Proposal]:
        taken = {each.name.casefold() for each in self._topics}
        found = {each.name.casefold(): each for each in proposals if each.name.casefold() not in taken}
        return list(found.values())[:MOST]


def by_rule(questions: Sequence[Question]) -> list[Proposal]:
    """A topic is a word that many questions share, with the words that keep it company."""
    dull = GENERIC | stems(_CHORES)
    spoken = [
        [word for word in words(each.text) if word[0].isalpha() and stem(word) not in dull]
        for each in questions
    ]
    spellings = {
        stem(word): word for word, _ in Counter(word for each in spoken for word in each).most_common()[::-1]
    }
    terms = [dict.fromkeys(map(stem, each)) for each in spoken]
    everywhere = Counter(term for each in terms for term in each)
    left, found = set(range(len(questions))), list[Proposal]()
    counts = everywhere.copy()
    while len(found) < MOST:
        best: tuple[float, str, list[int], list[str]] | None = None
        for seed, times in counts.most_common(30):
            if times < (2 if len(questions) < 30 else 3):
                break
            members = [place for place in sorted(left) if seed in terms[place]]
            inside = Counter(term for place in members for term in terms[place] if term != seed)
            # A word that is mostly found beside the seed. A seed with none is a manner of speaking.
            company = [term for term, n in inside.most_common() if n > 1 and n * 2 > everywhere[term]][:6]
            score = (times + sum(inside[term] for term in company)) * times / everywhere[seed]
            if best is None or score > best[0]:
                best = score, seed, members, company
        if best is None:
            break
        _, seed, members, company = best
        name = _name(spellings[seed], [questions[place] for place in members])
        others = [spellings[term] for term in company if spellings[term] not in name.casefold()]
        joiner = " " if is_wide(seed) else " and "  # not commas, which would make each word enough alone
        about = f"Work on {name}" + (f" with {joiner.join(others)}." if others else ".")
        found.append(Proposal(name[:1].upper() + name[1:], about))
        covered = {place for place in left if seed in terms[place] or len(terms[place].keys() & company) > 1}
        left -= covered
        counts.subtract(term for place in covered for term in terms[place])
    return found


def _name(word: str, questions: Sequence[Question]) -> str:
    """The word, as part of the phrase or the folder's name that it mostly comes in."""
    folder = Counter(PurePath(each.project).name for each in questions).most_common(1)[0][0]
    if word in re.split(r"[\W_]+", folder.casefold()):
        return tidy(re.sub("[-_]+", " ", folder))[:LONGEST_NAME]
    text, seen = "\n".join(each.text.casefold() for each in questions), re.escape(word)
    beside = (f"{seen}\\w\\w", f"\\w\\w{seen}") if is_wide(word) else (rf"\b{seen} \w+", rf"\w+ {seen}\b")
    phrases = Counter(each for pattern in beside for each in re.findall(pattern, text))
    for phrase, times in phrases.most_common(4):
        if times * 2 > len(questions) and len(list(words(phrase))) > 1 and not stems(phrase) & stems(_CHORES):
            return str(phrase[:LONGEST_NAME])
    return word[:LONGEST_NAME]
