"""Putting conditions to a model, one call at a time, so that a stop loses at most that call."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import msgspec

from .... import __version__
from ...answers.messages import messages_of
from ...base.errors import Problem
from ...graph.model import now
from ...jobs.consultant import Consultant
from .cases import NEUTRAL, Case, Item, Step, Trace, Unfinished
from .conditions import request_of, targets
from .scoring import SCORER_VERSION, judge, last_number

FAILURES_IN_A_ROW = 3  # then the fault is the server's, and not one request's


class Job(NamedTuple):
    item: Item
    condition: str

    @property
    def name(self) -> str:
        return f"{self.item.case.id}.{self.condition}"


class Records(Protocol):
    """Where a run is kept."""

    id: str

    def done(self, job: Job) -> bool: ...
    def unfinished(self, job: Job) -> Unfinished: ...
    def keep(self, job: Job, unfinished: Unfinished) -> None: ...
    def finish(self, job: Job, trace: Trace) -> None: ...


def jobs_left(items: Sequence[Item], neutral: bool, records: Records) -> list[Job]:
    jobs = (Job(item, name) for item in items for name in item.case.names(neutral))
    return [job for job in jobs if not records.done(job)]


def price(jobs: Sequence[Job], records: Records) -> tuple[int, int]:
    """Calls and input tokens. An answer that is still to be recomputed is priced as the frozen one."""
    sizes = [
        request_of(job.item.case, job.condition, target).tokens
        for job in jobs
        for target in targets(job.item.case, job.condition)[len(records.unfinished(job).steps) :]
    ]
    return len(sizes), sum(sizes)


class Runner:
    def __init__(self, consultant: Consultant, records: Records) -> None:
        self.finished = 0
        self.failures: list[str] = []
        self.stopped = False
        self._consultant, self._records = consultant, records
        self._task: asyncio.Task[None] | None = None

    def stop(self) -> None:
        if not self.stopped and self._task:
            self._task.cancel()
        self.stopped = True

    async def run(self, jobs: Sequence[Job], tell: Callable[[Job, str], None]) -> None:
        self._task = asyncio.create_task(self._work_through(jobs, tell))
        try:
            await self._task
        except asyncio.CancelledError:
            if not self.stopped:
                raise

    async def _work_through(self, jobs: Sequence[Job], tell: Callable[[Job, str], None]) -> None:
        in_a_row = 0
        for job in jobs:
            if self.stopped or in_a_row == FAILURES_IN_A_ROW:
                return
            if trace := await self._capture(job):
                self._records.finish(job, trace)
                self.finished, in_a_row = self.finished + 1, 0
                tell(job, trace.evaluation["verdict"])
            else:
                in_a_row += 1
                tell(job, f"failed: {self.failures[-1]}")

    async def _capture(self, job: Job) -> Trace | None:
        (case, gold), so_far = job.item, self._records.unfinished(job)
        for target in targets(case, job.condition)[len(so_far.steps) :]:
            try:
                so_far.steps.append(await self._ask(case, job.condition, target, so_far.steps))
            except Problem as problem:
                self.failures.append(str(problem))
                so_far.failed_attempts.append(f"{now()} {problem}")
                self._records.keep(job, so_far)
                return None
            if target != case.final:
                self._records.keep(job, so_far)
        return Trace(
            case_id=case.id,
            condition=job.condition,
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
        await self._consultant.ask(messages_of(request))
        call = self._consultant.call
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
