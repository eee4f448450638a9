"""`Services` holds the parts of one home folder. Nothing is opened, or imported, before it is used.

Each use case is a function in this package that takes it first.
"""

from __future__ import annotations

import sys
from functools import cached_property

from ..core.base import restore_lock
from ..core.base.errors import Problem
from ..core.base.folders import data_folder

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..core.base.paths import Paths
    from ..core.graph.recall import Recall
    from ..core.models.connections import Connections
    from ..core.store.records import CanvasEntry
    from ..core.store.settings import Settings
    from ..core.store.store import Store
    from ..core.store.workspace import Workspace


class Services:
    def __init__(
        self,
        tell: Callable[[str], object] = lambda note: None,
        on_indexing: Callable[[int, int], object] | None = None,
    ) -> None:
        """`tell` hears notes for the user. `on_indexing` hears the bytes that are done, and their total."""
        self.folder, self.tell, self.on_indexing = data_folder(), tell, on_indexing
        # The workspace turns this off, since it refreshes the index behind its pages.
        self.refreshes_index = True
        self._opened_at = 0
        self._workspaces: dict[str, Workspace] = {}

    def wait_for_restore(self) -> None:
        """It waits for a restore that is running, and finishes one that was interrupted."""
        restore_lock.hold(self.folder, lambda: self.tell("A restore is running. Waiting for it…"))
        if restore_lock.is_pending(self.folder):
            from ..core.backup.restore import finish_interrupted

            if message := finish_interrupted(self.paths):
                self.tell(message)

    @cached_property
    def paths(self) -> Paths:
        from ..core.base.paths import Paths

        return Paths.find()

    @cached_property
    def store(self) -> Store:
        from ..core.store.store import Store

        store = Store(self.paths)
        restore_lock.hold(self.folder)  # the folder may not have existed before
        self._opened_at = store.writes()
        return store

    @cached_property
    def settings(self) -> Settings:
        from ..core.store.settings import load_settings

        return load_settings(self.paths)

    @cached_property
    def connections(self) -> Connections:
        from ..core.models.connections import Connections

        return Connections(self.paths)

    def save_setting(self, name: str, value: str | float | list[str]) -> None:
        from ..core.store.settings import load_settings, save_setting

        save_setting(self.paths, name, value)
        self.settings = load_settings(self.paths)

    def workspace(self, canvas: CanvasEntry | str) -> Workspace:
        """It opens a canvas, which may be given by its name or its id."""
        from ..core.store.workspace import Workspace

        entry = self.store.find(canvas) if isinstance(canvas, str) else canvas
        workspace = Workspace(self.store, entry, self.settings.stale_notice, self._screened)
        self._workspaces[entry.id] = workspace
        return workspace

    def release(self, workspace: Workspace) -> None:
        """The caller must already have saved the canvas, or rescued its text."""
        self._workspaces.pop(workspace.id, None)

    def _screened(self, recall: Recall) -> Recall:
        from ..core.memory.withdrawals import screened

        return screened(self.store, recall)

    def close_store(self) -> None:
        """The next use of any part opens it afresh, as a restore needs."""
        if "store" in vars(self):
            self.store.close()
        self._workspaces.clear()
        for part in ("store", "settings", "connections"):
            vars(self).pop(part, None)

    def close(self) -> None:
        """Call it while a failure, if any, is on its way up. It may raise a fuller one."""
        failure = sys.exception()
        try:
            try:
                self._save_answers()
            except Problem as unsaved:
                failure = unsaved
                raise
            finally:
                try:
                    self._back_up()
                finally:
                    self.close_store()
                if isinstance(failure, Exception):
                    self._deal_with_damage(failure)
        finally:
            restore_lock.release(self.folder)

    def _save_answers(self) -> None:
        for workspace in self._workspaces.values():
            try:
                if workspace.unsaved:
                    workspace.save_held()
            except Problem:
                from ..core.store.unsaved import answers_of, rescue

                self.tell(rescue(answers_of(workspace)))
                raise

    def _back_up(self) -> None:
        try:
            if "store" in vars(self) and self.store.writes() != self._opened_at:
                from ..importers.daily_copies import back_up_changed

                back_up_changed(self.paths, self.store, opened=list(self._workspaces.values()))
        except Problem as problem:
            self.tell(f"Warning: {problem}")

    def _deal_with_damage(self, failure: Exception) -> None:
        from ..core.base.sqlite_failures import Damaged, points_to_damage

        if points_to_damage(failure):
            from ..core.backup.damage import set_aside

            if outcome := set_aside(self.paths, str(failure)):
                raise Problem(outcome)
            if isinstance(failure, Damaged):  # it was not ours to move
                raise Problem(f"{failure.finding} It was left as it is; move it away to start afresh.")
