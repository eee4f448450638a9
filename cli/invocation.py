"""What one run of a command has to work with. Nothing is opened, or imported, before it is used."""

import sys
from functools import cached_property

from ..core.base import restore_lock
from ..core.base.errors import Problem
from ..core.base.folders import data_folder
from . import output

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from ..core.base.paths import Paths
    from ..core.models.connections import Connections
    from ..core.store.store import Store
    from ..core.store.workspace import Saved, Workspace


class Invocation:
    def __init__(self, json: bool) -> None:
        self.json = json
        self._folder = data_folder()
        self._opened_at = 0
        self._workspaces: list[Workspace] = []
        self._begin()

    def _begin(self) -> None:
        """Wait for a restore that is running, and finish one that was interrupted."""
        restore_lock.hold(self._folder, lambda: output.tell("A restore is running. Waiting for it…"))
        if restore_lock.is_pending(self._folder):
            from ..core.backup.restore import finish_interrupted

            if message := finish_interrupted(self.paths):
                output.tell(message)

    @cached_property
    def paths(self) -> "Paths":
        from ..core.base.paths import Paths

        return Paths.find()

    @cached_property
    def store(self) -> "Store":
        from ..core.store.store import Store

        store = Store(self.paths)
        restore_lock.hold(self._folder)  # which may not have been there before
        self._opened_at = _data_version(store)
        return store

    @cached_property
    def connections(self) -> "Connections":
        from ..core.models.connections import Connections

        return Connections(self.paths)

    def workspace(self, canvas: str) -> "Workspace":
        from ..core.store.settings import load_settings
        from ..core.store.workspace import Workspace

        stale_notice = load_settings(self.paths).stale_notice
        self._workspaces.append(Workspace(self.store, self.store.find(canvas), stale_notice))
        return self._workspaces[-1]

    def report(self, document: object, *lines: str) -> None:
        """Print the result in the form that was asked for."""
        if self.json:
            output.write_json(document)
        else:
            output.write_lines(*lines)

    def report_edit(self, saved: "Saved") -> None:
        line = f"Done: {saved.label}." if saved.label else "Nothing changed."
        self.report({"id": saved.subject, "changed": bool(saved.label)}, line)

    def close(self) -> None:
        """Called while the command's failure, if any, is on its way up. It may raise a fuller one."""
        failure = sys.exception()
        try:
            try:
                self._save_answers()
            except Problem as unsaved:
                failure = unsaved
                raise
            finally:
                if "store" in vars(self):
                    self._close_store()
                if isinstance(failure, Exception):
                    self._deal_with_damage(failure)
        finally:
            restore_lock.release(self._folder)

    def _save_answers(self) -> None:
        for workspace in self._workspaces:
            try:
                if workspace.unsaved:
                    workspace.save_held()
            except Problem:
                from ..core.store.rescue import answers_of, rescue

                output.tell(rescue(answers_of(workspace)))
                raise

    def _deal_with_damage(self, failure: Exception) -> None:
        from ..core.base.sqlite_failures import Damaged, points_to_damage

        if points_to_damage(failure):
            from ..core.backup.damage import set_aside

            if outcome := set_aside(self.paths, str(failure)):
                raise Problem(outcome)
            if isinstance(failure, Damaged):  # it was not ours to move
                raise Problem(f"{failure.finding} It was left as it is; move it away to start afresh.")

    def _close_store(self) -> None:
        try:
            if _data_version(self.store) != self._opened_at:
                from ..importers.canvases.daily_copies import back_up_changed

                back_up_changed(self.paths, self.store, opened=self._workspaces)
        except Problem as problem:
            output.tell(f"Warning: {problem}")
        finally:
            self.store.close()


def _data_version(store: "Store") -> int:
    """It changes with every write to the store, and costs nothing to read."""
    return int(store.database.query("PRAGMA data_version")[0][0])
