"""Blame asks one question with parts of its context left out, and never changes the canvas.

It is an intervention on the input. It shows what changes the answer, not why the model gave it.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple

from ..base.errors import Problem
from ..base.text import count, excerpt, one_line
from ..graph import edits
from ..graph.canvas import Canvas
from ..graph.context import Request, compile_request
from ..jobs.consultant import Consultant
from ..jobs.job import Job, Plan
from ..models.messages import messages_of

# As with `git bisect skip`: an unclear reply fails in another way, most often for want of a fact.
Verdict = Literal["good", "bad", "unclear"]
Trial = Callable[[frozenset[int]], Awaitable[Verdict]]  # given the places that are left out

_FINEST = 8  # blocks, when the answer needs some of its context to come out right


class Search:
    """`culprits` holds what has been found so far, so a search that is cut short still has that to show."""

    def __init__(self, suspects: int, trial: Trial) -> None:
        self.culprits: list[int] = []
        self._all, self._trial = frozenset(range(suspects)), trial

    async def run(self, needs_context: bool) -> bool:
        """Whether leaving the culprits out makes the answer pass. With everything in, it is known to fail."""
        if await self._trial(self._all) != "bad" and await self._by_prefixes():
            return True
        self.culprits = []
        return needs_context and await self._by_blocks()

    async def _by_prefixes(self) -> bool:
        """Find where the error first appears, take that out, and look again if it lives on."""
        needed: set[int] = set()  # innocent, but no answer comes without them
        clean = 0
        while order := sorted(self._all - needed - set(self.culprits)):
            low, high = clean, len(order)
            while high - low > 1:
                # An echo is most often the very next turn.
                middle = low + 1 if clean and low == clean else (low + high) // 2
                if await self._trial(frozenset([*self.culprits, *order[middle:]])) == "bad":
                    high = middle
                else:
                    low = middle
            found = order[high - 1]
            verdict = await self._trial(frozenset([*self.culprits, found]))
            if verdict == "unclear":
                needed.add(found)
                clean = 0
                continue
            self.culprits = sorted([*self.culprits, found])
            if verdict == "good":
                return True
            clean = high - 1
        return False

    async def _by_blocks(self) -> bool:
        """Find a stretch whose removal helps, then put back all of it that does no harm."""
        places, blocks = sorted(self._all), 2
        while blocks <= min(_FINEST, 2 * len(places) - 1):
            for number in reversed(range(blocks)):
                block = places[number * len(places) // blocks : (number + 1) * len(places) // blocks]
                if block and await self._trial(frozenset(block)) == "good":
                    self.culprits = block
                    self.culprits = await self._smallest([], block)
                    return True
            blocks *= 2
        return False

    async def _smallest(self, out: list[int], block: list[int]) -> list[int]:
        """The least of `block` that must go as well as `out`."""
        if len(block) == 1:
            return block
        first, second = block[: len(block) // 2], block[len(block) // 2 :]
        for half in (first, second):
            if await self._trial(frozenset(out + half)) == "good":
                return await self._smallest(out, half)
        first = await self._smallest(out + second, first)
        return first + await self._smallest(out + first, second)


Judge = Callable[[str], Awaitable[Verdict]]
Finding = Literal["found", "passes", "unrepeatable", "none", "capped"]

CAVEAT = "This is an intervention on the input, not an explanation of the model."


class Suspect(NamedTuple):
    id: str  # a node's, or a recalled item's
    title: str
    recalled: bool = False


class Attempt(NamedTuple):
    purpose: str
    left_out: list[Suspect]
    reply: str
    verdict: Verdict

    @property
    def caption(self) -> str:
        again = ", again" if self.purpose == "repeat" else ""
        if not self.left_out:
            return f"with everything{again}"
        first, more = self.left_out[0], len(self.left_out) - 1
        others = f" and {more} more" if more else ""
        return f"without “{one_line(first.title, 24)}”{others}{again}"


class _Over(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class Pattern:
    """A test of an answer. The first reply that fails it is the error that is looked for."""

    def __init__(self, pattern: str, should_match: bool) -> None:
        try:
            self._pattern = re.compile(pattern)
        except (re.error, RecursionError, OverflowError) as error:
            raise Problem(f"'{excerpt(pattern, 60)}' is no regular expression: {error}. Mend it.") from None
        self.should_match = should_match
        self._error: str | None = None

    async def __call__(self, reply: str) -> Verdict:
        if bool(self._pattern.search(reply)) == self.should_match:
            return "good"
        self._error = reply if self._error is None else self._error
        return "bad" if not self.should_match or _alike(reply, self._error) else "unclear"


def _alike(reply: str, error: str) -> bool:
    numbers = [re.findall(r"\d+(?:\.\d+)?", text.replace(",", ""))[-1:] for text in (reply, error)]
    if any(numbers):
        return numbers[0] == numbers[1]
    words, others = (set(re.findall(r"\w+", text.casefold())) for text in (reply, error))
    return len(words & others) >= len(words | others) / 2


class Blame(Job[Finding]):
    doing = "call"

    def __init__(self, canvas: Canvas, target: str, consultant: Consultant, cap: int | None = None) -> None:
        super().__init__()
        self.consultant = consultant
        self.judge: Judge | None = None  # it is chosen once the user has seen the price
        node = edits.askable(canvas, target)
        if node.archived:
            raise Problem(f"{edits.quoted(node)} is archived. Restore it first.")
        self.canvas, self.target = canvas, target
        self.request = compile_request(canvas, target)
        # In the order that they came about, so that the first culprit is the earliest.
        walked = {id: place for place, id in enumerate(self.request.reach.order)}
        sent = [canvas.nodes[id] for id in self.request.nodes if id != target]
        sent.sort(key=lambda each: walked.get(each.id, -1))
        self.suspects = [Suspect(item.id, item.title, True) for item in edits.recall_of(canvas, target).sent]
        self.suspects += [Suspect(each.id, each.title) for each in sent]
        if not self.suspects:
            raise Problem(
                f"{edits.quoted(node)} is sent alone, so there is nothing to blame. Choose a later turn."
            )
        steps = len(self.suspects).bit_length()
        self.total = self.cap = cap or 4 * steps + 20
        self.attempts: list[Attempt] = []
        self._verdicts: dict[str, Verdict] = {}
        self._search = Search(len(self.suspects), self._trial)
        gauge = consultant.known_gauge()
        ceiling = gauge.outlay([self.request.tokens] * self.cap)._replace(too_long=0)
        self.plan = Plan(
            (ceiling,),
            f"Blame tries {count(len(self.suspects), 'suspect')} in about {steps + 5} calls, of "
            f"≈{gauge.price(self.request.tokens):,} tokens at most. "
            f"It stops at {count(self.cap, 'call')} (≈{ceiling.sent:,} tokens).",
        )

    @property
    def culprits(self) -> list[Suspect]:
        return [self.suspects[place] for place in self._search.culprits]

    async def run(self) -> Finding:
        judge = self.judge
        everything = frozenset[int]()
        try:
            first = await self._ask(everything, "baseline")
            await self._repeat(everything, first)
            if first == "good":
                return "passes"
            found = await self._search.run(not isinstance(judge, Pattern) or judge.should_match)
            # A model that answers at random can get this far by luck.
            if found:
                await self._repeat(frozenset(self._search.culprits), "good")
            await self._repeat(everything, first)
        except _Over as over:
            if over.finding == "unrepeatable":
                self._search.culprits = []
            return over.finding
        return "found" if found else "none"

    def conclusion(self, finding: Finding) -> str:
        names = ", ".join(f"“{each.title}”" for each in self.culprits[:5])
        if finding == "found" and self.culprits[1:]:
            return f"It passes without {len(self.culprits)} parts of its context, earliest first: {names}."
        return {
            "found": f"It passes without {names}.",
            "passes": "With all of its context it now passes, twice over, so there is nothing to find.",
            "unrepeatable": "The model is not repeatable: the same request both passed and failed, so no "
            "trial can be trusted. Set its temperature to 0, or use a looser test.",
            "none": "No removal that was tried helps. Look at the question itself, the role, or the model.",
            "capped": f"It stopped at {count(self.cap, 'call')}."
            + (f" Suspected so far: {names}." if names else ""),
        }[finding]

    def without(self, places: frozenset[int]) -> Request:
        """No answer is told that it has turned stale, which would be a second change."""
        canvas, out = self.canvas, [self.suspects[place] for place in sorted(places)]
        if nodes := [each.id for each in out if not each.recalled]:
            canvas = canvas.apply(edits.archive(canvas, nodes))
        if items := {each.id: False for each in out if each.recalled}:
            canvas = canvas.apply(edits.choose_recalled(canvas, self.target, items))
        return compile_request(canvas, self.target, self.canvas.stale)

    async def _trial(self, places: frozenset[int]) -> Verdict:
        return await self._ask(places, "trial")

    async def _repeat(self, places: frozenset[int], expected: Verdict) -> None:
        if (await self._ask(places, "repeat") == "good") != (expected == "good"):
            raise _Over("unrepeatable")

    async def _ask(self, places: frozenset[int], purpose: str) -> Verdict:
        request = await asyncio.to_thread(self.without, places)
        if purpose == "trial" and request.hash in self._verdicts:
            return self._verdicts[request.hash]
        if len(self.attempts) >= self.cap:
            raise _Over("capped")
        assert self.judge
        reply = await self.step(self.consultant.ask(messages_of(request)))
        verdict = await self.judge(reply)
        self._verdicts.setdefault(request.hash, verdict)
        self.attempts.append(
            Attempt(purpose, [self.suspects[place] for place in sorted(places)], reply, verdict)
        )
        self.advance(len(self.attempts), self.cap)
        return verdict
