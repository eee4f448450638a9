"""The runner puts conditions to a model one call at a time, so that a stop loses at most that call."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

import msgspec

from .... import __version__
from ...base.errors import Problem
from ...base.text import count
from ...graph.model import now
from ...jobs.consultant import Consultant
from ...jobs.job import Job, Plan, Stopped
from ...models.messages import messages_of
from .cases import NEUTRAL, Case, Item, Step, Trace, Unfinished
from .conditions import request_of, targets
from .scoring import SCORER_VERSION, judge, last_number

FAILURES_IN_A_ROW = 3  # then the fault is the server's, and not one request's


class Trial(NamedTuple):
    item: Item
    condition: str

    @property
    def name(self) -> str:
        return f"{self.item.case.id}.{self.condition}"


class Records(Protocol):
    """Where a run is kept."""

    id: str

    def done(self, trial: Trial) -> bool: ...
    def unfinished(self, trial: Trial) -> Unfinished: ...
    def keep(self, trial: Trial, unfinished: Unfinished) -> None: ...
    def finish(self, trial: Trial, trace: Trace) -> None: ...


def trials_left(items: Sequence[Item], neutral: bool, records: Records) -> list[Trial]:
    trials = (Trial(item, name) for item in items for name in item.case.names(neutral))
    return [trial for trial in trials if not records.done(trial)]


class Runner(Job[None]):
    doing = "condition"

    def __init__(self, consultant: Consultant, records: Records, trials: Sequence[Trial], about: str) -> None:
        super().__init__()
        self.trials, self.total = trials, len(trials)
        self.finished = 0
        self.failures: list[str] = []
        self.latest = ""  # how the last trial went
        self.consultant, self._records = consultant, records
        # An answer that is still to be recomputed is priced as the frozen one.
        sizes = [
            request_of(trial.item.case, trial.condition, target).tokens
            for trial in trials
            for target in targets(trial.item.case, trial.condition)[len(records.unfinished(trial).steps) :]
        ]
        outlay, cap = consultant.known_gauge().outlay(sizes), consultant.model.endpoint.max_tokens
        written = f"at most {outlay.calls * cap:,}" if cap else "an uncapped number"
        self.plan = Plan(
            (outlay,),
            f"{about}: {count(outlay.calls, 'call')} to {consultant.model.spec} will send "
            f"≈{outlay.sent:,} tokens, and get {written} back.",
        )

    async def run(self) -> None:
        with suppress(Stopped):
            await self.step(self._work_through())

    async def _work_through(self) -> None:
        in_a_row = 0
        # Another run may have finished some while this one waited for approval.
        self.trials = [trial for trial in self.trials if not self._records.done(trial)]
        for number, trial in enumerate(self.trials, 1):
            if self.stopped or in_a_row == FAILURES_IN_A_ROW:
                return
            if trace := await self._capture(trial):
                self._records.finish(trial, trace)
                self.finished, in_a_row, result = self.finished + 1, 0, trace.evaluation["verdict"]
            else:
                in_a_row, result = in_a_row + 1, f"failed: {self.failures[-1]}"
            self.latest = f"{trial.item.case.id} {trial.condition}: {result}"
            self.advance(number, len(self.trials))

    async def _capture(self, trial: Trial) -> Trace | None:
        (case, gold), so_far = trial.item, self._records.unfinished(trial)
        for target in targets(case, trial.condition)[len(so_far.steps) :]:
            try:
                so_far.steps.append(await self._ask(case, trial.condition, target, so_far.steps))
            except Problem as problem:
                self.failures.append(str(problem))
                so_far.failed_attempts.append(f"{now()} {problem}")
                self._records.keep(trial, so_far)
                return None
            if target != case.final:
                self._records.keep(trial, so_far)
        return Trace(
            case_id=case.id,
            condition=trial.condition,
            run_id=self._records.id,
            steps=so_far.steps,
            failed_attempts=so_far.failed_attempts,
            evaluation={
                "expected": gold.gold_answer,
                "scorer": SCORER_VERSION,
                "parsed": last_number(so_far.steps[-1].text),
                "verdict": judge(so_far.steps, gold),
                "inspected": False,
            },
        )

    async def _ask(self, case: Case, condition: str, target: str, earlier: Sequence[Step]) -> Step:
        request = request_of(case, condition, target, {step.node: step.text for step in earlier})
        began = now()
        await self.consultant.ask(messages_of(request))
        call = self.consultant.call
        assert call
        endpoint = call.model.endpoint
        message = {"role": "assistant", "content": call.text, "reasoning": call.reasoning}
        operations = case.conditions["polluted" if condition == NEUTRAL else condition].graph_ops
        return Step(
            kind="final" if target == case.final else "recompute",
            node=target,
            prompt_hash=request.hash,
            messages=request.messages,
            raw_response={
                "id": call.request_id,
                "model": call.returned_model,
                "choices": [{"index": 0, "message": message, "finish_reason": call.finish_reason}],
                "usage": {"prompt_tokens": call.input_tokens, "completion_tokens": call.output_tokens},
            },
            intervention={
                "transformation": condition,
                "graph_ops": msgspec.to_builtins(operations),
                "nodes": request.nodes,
                "wires": request.wires,
                "body": call.body,
                "compiler": __version__,
            },
            runtime={
                "provider": endpoint.name,
                "api": endpoint.api,
                "endpoint": call.url,
                "model": call.model.name,
                "returned_model": call.returned_model,
                "temperature": endpoint.temperature,
                "max_tokens": endpoint.max_tokens,
                "reasoning": "provider-default",
                "time": began,
            },
            execution={
                "finish_reason": call.finish_reason,
                "hit_generation_cap": call.capped,
                "usage": call.usage,
                "latency_ms": round(call.latency * 1000),
                "request_id": call.request_id,
                "retries": call.retries,
                "errors": call.errors,
            },
        )
