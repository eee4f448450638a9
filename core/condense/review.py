"""A review holds what the user has decided about each run.

It is saved as it changes, and is no part of the canvas.
"""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from ..base.errors import Problem
from ..graph.context import Request
from ..graph.edits import require_text
from ..graph.model import Origin
from ..store.workspace import Workspace
from .fitting import fewest_oldest
from .runs import Run, scan

Verdict = Literal["", "approved", "whole"]
Stage = Literal["new", "ready", "changed", "approved", "whole"]

_KEY = "review "


class Distillate(Struct, frozen=True, omit_defaults=True):
    text: str
    origin: Origin
    basis: str  # of the run, when this was written
    model: str = ""
    receipt: str = ""
    notice: str = ""


class Entry(Struct, frozen=True, omit_defaults=True):
    ids: tuple[str, ...]
    checked: bool = True
    verdict: Verdict = ""
    judged: str = ""  # the basis of the run when the verdict was given
    distillates: tuple[Distillate, ...] = ()
    shown: int = -1  # earlier ones are kept, so that no edit or redo loses a text
    error: str = ""


class Review:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.runs: list[Run] = []
        self.refresh()

    def refresh(self) -> None:
        """Scan the newest canvas, and take up what was decided earlier."""
        canvas = self.workspace.canvas
        stored = self.workspace.store.recall_all(self.workspace.id, _KEY, Entry)
        self._entries = {entry.ids[0]: entry for entry in stored}
        # A run that grew or shrank at its start is found by any of its turns.
        self._by_turn = {id: entry for entry in stored for id in entry.ids}
        self._built = {
            canvas.nodes[id].condensed_from for id in canvas.distilled if not canvas.nodes[id].archived
        }
        self.canvas, self.runs = canvas, scan(canvas)

    def entry(self, run: Run) -> Entry:
        found = self._entries.get(run.ids[0]) or next(filter(None, map(self._by_turn.get, run.ids)), None)
        return found or Entry(run.ids, checked=not self.built(run))

    def built(self, run: Run) -> bool:
        return run.ids in self._built

    def distillate(self, run: Run) -> Distillate | None:
        entry = self.entry(run)
        return entry.distillates[entry.shown] if entry.distillates else None

    def stage(self, run: Run) -> Stage:
        entry, distillate = self.entry(run), self.distillate(run)
        if entry.verdict and entry.judged == run.basis:
            return entry.verdict
        if distillate is None:
            return "new"
        return "ready" if distillate.basis == run.basis else "changed"

    def wanted(self) -> list[Run]:
        """The checked runs that have no distillate of what they now hold."""
        return [run for run in self.runs if self.entry(run).checked and self.stage(run) in ("new", "changed")]

    def approved(self) -> list[tuple[Run, Distillate]]:
        return [
            (run, distillate)
            for run in self.runs
            if self.entry(run).checked
            and self.stage(run) == "approved"
            and (distillate := self.distillate(run))
        ]

    def saving(self, run: Run) -> int:
        distillate = self.distillate(run)
        return run.saving(distillate.text) if distillate else run.expected_saving

    def check(self, run: Run, checked: bool) -> None:
        whole = self.entry(run).verdict == "whole"
        self._save(run, checked=checked, **({"verdict": ""} if whole else {}))

    def fit(self, request: Request, tokens: int) -> int:
        """Check the fewest, oldest runs that bring a request within a size, and return the size reached.

        If that cannot be reached, every run of the request that saves anything is checked.
        """
        runs = [
            run for run in self.runs if run.ids[-1] in request.reach.walked and self.stage(run) != "whole"
        ]
        savings = list(map(self.saving, runs))
        places = fewest_oldest(savings, request.tokens - tokens)
        if places is None:
            places = [place for place, saving in enumerate(savings) if saving > 0]
        chosen = [runs[place] for place in places]
        for run in self.runs:
            if self.entry(run).checked != (run in chosen):
                self.check(run, run in chosen)
        return request.tokens - sum(savings[place] for place in places)

    def offer(self, run: Run, distillate: Distillate) -> None:
        """A new text is unapproved, whoever wrote it."""
        self._save(
            run, distillates=(*self.entry(run).distillates, distillate), shown=-1, verdict="", error=""
        )

    def edit(self, run: Run, text: str) -> None:
        old = self.distillate(run)
        if old is None or text != old.text:
            self.offer(run, Distillate(require_text(text, "distillate"), "user", run.basis))

    def step(self, run: Run, by: int) -> None:
        """Show an earlier or a later text."""
        entry = self.entry(run)
        if not 0 <= (shown := entry.shown % max(1, len(entry.distillates)) + by) < len(entry.distillates):
            raise Problem(f"There is no {'earlier' if by < 0 else 'later'} distillate of this run.")
        self._save(run, shown=shown, verdict="")

    def approve(self, run: Run) -> None:
        if self.distillate(run) is None:
            raise Problem("This run has no distillate to approve yet. Distil it, or write one.")
        self._save(run, verdict="approved", judged=run.basis, checked=True, error="")

    def withdraw(self, run: Run) -> None:
        self._save(run, verdict="")

    def keep_whole(self, run: Run) -> None:
        self._save(run, verdict="whole", judged=run.basis, checked=False)

    def fail(self, run: Run, error: str) -> None:
        self._save(run, error=error)

    def _save(self, run: Run, **fields: Any) -> None:
        def change(stored: Entry) -> Entry:
            # Texts that another process added meanwhile are kept.
            texts = dict.fromkeys(stored.distillates + entry.distillates)
            if len(texts) == len(set(entry.distillates)):
                return entry
            mine = entry.distillates
            return replace(
                entry, distillates=(*(each for each in texts if each not in mine), *mine), shown=-1
            )

        entry = replace(self.entry(run), ids=run.ids, **fields)
        self._entries[run.ids[0]] = self.workspace.store.revise(
            self.workspace.id, _KEY + run.ids[0], Entry, entry, change
        )
