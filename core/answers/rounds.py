"""An answer with tools is made in rounds. Each round is one request, and the calls that its reply asks for.

This module keeps what the rounds have brought so far: as messages for the model, and as steps for the user.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import one_line, storable
from ..graph.blobs import keep
from ..graph.model import Step
from ..graph.steps import priced
from ..models.messages import Message, ToolResult, ToolUse, size
from ..text.masking import mask
from ..tools.tool import Sources
from .calls import Caller, Rejected, fitted, subject_of

if TYPE_CHECKING:
    from ..models.call import Call

MOST_ROUNDS = 40
MOST_CALLS = 32  # in one round
_LAST_ROUND = "[No more calls can be made. Answer now, from what you have.]"
_LEAST_ROOM = 100  # tokens, so that an error always reaches the model whole


class Rounds:
    def __init__(self) -> None:
        self.done = 0  # the rounds that ended in calls
        self.steps: list[Step] = []
        self.reasoning: list[str] = []
        self.messages: list[Message] = []  # they follow the compiled request
        self.tokens = 0  # our estimate of those messages
        self.blobs: dict[str, str] = {}
        self.sources = Sources()

    def with_text(self, text: str) -> tuple[Step, ...]:
        """Returns the steps so far, and then the text of a round that has made no calls."""
        said = [Step(str(len(self.steps) + 1), "text", text.strip("\n"))] if text.strip() else []
        return (*self.steps, *said)

    def take(self, call: "Call") -> None:
        """Adds a reply that asks for calls. They stay unfinished until `answer` has made them."""
        self.done += 1
        self.steps += map(priced, self.with_text(call.text)[len(self.steps) :])
        self.reasoning.append(call.reasoning)
        self._add(call.reply)
        for use in call.calls:
            arguments, name = mask(storable(use.arguments)), one_line(storable(use.name), 64)
            step = Step(str(len(self.steps) + 1), "call", subject_of(use), name, "unfinished")
            self.steps.append(priced(replace(step, arguments=keep(self.blobs, arguments)), arguments))

    async def answer(
        self, uses: Sequence[ToolUse], caller: Caller, room: int | None, on_result: Callable[[], None]
    ) -> None:
        """Makes the last reply's calls, all at once. `room` is what is left of the window, in our tokens."""
        first = len(self.steps) - len(uses)
        # Half of the room is kept for later rounds and for the answer.
        share = None if room is None else max(_LEAST_ROOM, room // (2 * len(uses)))

        async def make(index: int, use: ToolUse) -> ToolResult:
            outcome: Literal["ok", "failed", "rejected"] = "ok"
            try:
                if index >= MOST_CALLS:
                    raise Problem(f"Only {MOST_CALLS} calls are made at once. Ask for this one again.")
                result = await caller.result_of(use)
            except Problem as problem:
                result, outcome = str(problem), "rejected" if isinstance(problem, Rejected) else "failed"
            result = await asyncio.to_thread(fitted, result, share)
            error = one_line(result, 300) if outcome == "failed" else ""
            step = replace(
                self.steps[first + index], outcome=outcome, error=error, result=keep(self.blobs, result)
            )
            self.steps[first + index] = priced(step, self.blobs[step.arguments], result)
            on_result()
            return ToolResult(use.id, use.name, result, outcome != "ok")

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(make(index, use)) for index, use in enumerate(uses)]
        results = [task.result() for task in tasks]
        if self.done == MOST_ROUNDS - 1:
            results[-1] = results[-1]._replace(text=f"{results[-1].text}\n\n{_LAST_ROUND}")
        self._add(Message("tool", tuple(results)))

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        self.tokens += size([message])
