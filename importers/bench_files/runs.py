"""This reads and writes a run's folder, which holds `envelope.json`, `traces/` and, for our own runs, a copy
of the cases.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ...core.base.errors import Problem
from ...core.base.files import make_private_folder
from ...core.base.locks import try_lock
from ...core.base.text import excerpt
from ...core.graph.model import now
from ...core.models.endpoint import Model, public_url
from ...core.repair.bench.cases import Item, Library, Trace, Traces, Unfinished
from ...core.repair.bench.runner import Trial
from .libraries import files, holds_cases, read_record, require_empty, write_library, write_record

_ELSEWHERE = "Give a new folder as --out."


class Envelope(msgspec.Struct):
    run_id: str = ""
    suite: str | None = None
    model: str = ""
    provider: str | None = None
    endpoint: str | None = None
    decoding: dict[str, Any] = {}
    started: str = ""
    cases: list[str] = []
    cases_hash: str = ""  # only in runs of ours


class Recorded(NamedTuple):
    folder: Path
    envelope: Envelope
    traces: Traces

    @property
    def model(self) -> str:
        return self.envelope.model or self.folder.resolve().name

    def cases_folder(self) -> Path:
        """Its own copy, or the folder whose `runs/` it lies in."""
        for folder in (self.folder, self.folder.resolve().parent.parent):
            if holds_cases(folder):
                return folder
        raise Problem(f"{self.folder} does not hold its cases. Say where they are with --cases DIR.")

    def items(self, library: Library) -> list[Item]:
        """The cases that it has answered, or set out to."""
        ids = dict.fromkeys([*self.envelope.cases, *(id for id, _ in self.traces)])
        for id in ids:
            if id not in library.items:
                raise Problem(
                    f"{self.folder} ran the case '{excerpt(id, 60)}', which is not among these cases. "
                    "Give its own with --cases DIR."
                )
        items = [library.items[id] for id in ids]
        # Another seed gives the same ids to other numbers, and every answer would be scored as wrong.
        if self.envelope.cases_hash not in ("", _hash([library.items[id] for id in self.envelope.cases])):
            raise Problem(
                f"{self.folder} ran other cases with the same ids. Leave out --cases to use its own."
            )
        return items


def _hash(items: Sequence[Item]) -> str:
    """It covers only what is asked, so that a gold answer can be corrected after a run."""
    cases = {case.id: (case.graph, case.conditions) for case, _ in items}
    return sha256(msgspec.json.encode(cases, order="sorted")).hexdigest()


def _read_envelope(folder: Path) -> Envelope | None:
    path = folder / "envelope.json"
    return read_record(path, Envelope, "a run's envelope") if os.path.lexists(path) else None


def read_run(folder: Path) -> Recorded:
    traces: Traces = {}
    for path in files(folder / "traces", "*.json"):
        trace = read_record(path, Trace, "a trace")
        if traces.setdefault((trace.case_id, trace.condition), trace) is not trace:
            raise Problem(f"{path} repeats the case and condition of another trace. Move one of them away.")
    if not traces:
        raise Problem(f"{folder} has no traces. Give a folder that `thoughtdag bench run` has written to.")
    return Recorded(folder, _read_envelope(folder) or Envelope(), traces)


class RunFolder:
    """A run to start or to resume. Nothing is written before `writing`, and a trace only once."""

    def __init__(self, folder: Path, model: Model, suite: str, items: Sequence[Item]) -> None:
        self.folder, self.id, self._items = folder, folder.resolve().name, items
        endpoint = model.endpoint
        self._envelope = Envelope(
            run_id=self.id,
            suite=suite or None,
            model=model.name,
            provider=endpoint.name,
            endpoint=public_url(endpoint.url),
            decoding={"temperature": endpoint.temperature, "max_tokens": endpoint.max_tokens},
            started=now(),
            cases=[item.case.id for item in items],
            cases_hash=_hash(items),
        )
        earlier = self._check()
        # A local server may come back on another port, so this is no reason to refuse.
        self.moved = earlier is not None and earlier.endpoint != self._envelope.endpoint

    def _check(self) -> Envelope | None:
        old, new = _read_envelope(self.folder), self._envelope
        if old is None:
            require_empty(self.folder, _ELSEWHERE)
            return None
        settings = ", ".join(f"{name} {value}" for name, value in old.decoding.items())
        for differs, what in (
            (not old.cases_hash, "a run by another program"),
            (old.model != new.model, f"a run of the model {excerpt(old.model, 80)}"),
            (old.decoding != new.decoding, f"a run with other settings ({excerpt(settings, 80)})"),
            (old.cases_hash != new.cases_hash, "a run of other cases"),
        ):
            if differs:
                raise Problem(
                    f"{self.folder} holds {what}. Resume it as it was started, or give a new --out."
                )
        return old

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            make_private_folder(self.folder)
            handle = os.open(self.folder, os.O_RDONLY)
        except OSError as error:
            raise Problem(f"Cannot write {self.folder}: {error.strerror}. {_ELSEWHERE}") from None
        try:
            with suppress(OSError):  # a network folder may have no locks
                if not try_lock(handle):
                    raise Problem(f"Another run is writing to {self.folder}. Wait for it, or stop it.")
            if self._check() is None:
                write_record(self.folder / "envelope.json", self._envelope)
            if not (self.folder / "suites" / "run.json").exists():  # it is written last
                items = {item.case.id: item for item in self._items}
                write_library(self.folder, Library(items, {"run": list(items)}))
            yield
        finally:
            os.close(handle)

    def _trace(self, trial: Trial) -> Path:
        return self.folder / "traces" / f"{trial.name}.trace.json"

    def _draft(self, trial: Trial) -> Path:
        return self.folder / "unfinished" / f"{trial.name}.json"

    def done(self, trial: Trial) -> bool:
        return self._trace(trial).exists()

    def unfinished(self, trial: Trial) -> Unfinished:
        path = self._draft(trial)
        return read_record(path, Unfinished, "an unfinished trace") if path.exists() else Unfinished()

    def keep(self, trial: Trial, unfinished: Unfinished) -> None:
        write_record(self._draft(trial), unfinished)

    def finish(self, trial: Trial, trace: Trace) -> None:
        if not self.done(trial):
            write_record(self._trace(trial), trace)
        with suppress(OSError):  # there may be no draft, or other drafts
            self._draft(trial).unlink()
            self._draft(trial).parent.rmdir()
