"""This reads what has changed into the index, by the shortest way that misses nothing.

While an agent works, its log grows between any two queries. To stay fast, that case imports neither the
settings nor the other agents' readers, and lists no folder.
"""

import marshal
import sqlite3
import time

from ...core.base.paths import Paths
from ...core.history import upkeep
from ...core.history.grouping import regroup
from ...core.history.index import cache, prepare_for_bulk
from ...core.history.logs import Logs
from ...core.history.titles import tell_apart
from ...core.history.writer import seldom_collecting
from . import documents
from .intake import Intake
from .survey import SURVEY, Progress, Saved, Survey, changed_paths, circumstances, saved_survey, stamp

# A file written this close to the survey could change again without its time showing it.
SETTLED_NANOSECONDS = 10**9
_UNSETTLED = ()  # equal to no stamp, so the file is looked at again


def refresh(
    index: sqlite3.Connection,
    progress: Progress,
    full: bool = False,
    patience: float | None = None,
    checked: tuple[Saved | None, list[str]] = (None, []),
) -> bool:
    """False if another process was still indexing after `patience` seconds.

    `checked` is a saved survey and those of its paths that have changed, if the caller has just looked.
    """
    paths = Paths.find()
    prepare_for_bulk(index)
    with upkeep.sole_writer(str(paths.data), lambda: progress(0, 0), patience) as alone, seldom_collecting():
        if not alone:
            return False
        Logs(index).begin()
        try:
            began, saved = time.time_ns(), saved_survey(index)
            # Work is committed on the way, and a run that is killed must leave no survey that vouches for it.
            cache(index, SURVEY, None)
            survey = Survey(())
            excluded = Logs(index).excluded()
            changed = checked[1] if not saved or saved == checked[0] else changed_paths(saved)
            update = _Update(index, paths, progress, survey, excluded)
            if full or not saved or not update.run(saved, set(changed)):
                from .rescan import Rescan

                (rescan := Rescan(index, paths, progress)).run(full)
                survey = rescan.survey
            _save(index, survey, began)
            index.commit()
        finally:
            index.rollback()
    return True


class _Update(Intake):
    def run(self, saved: Saved, changed: set[str]) -> bool:
        """False if more has changed than the content of known logs and of our own canvases."""
        survey = self.survey
        survey.variables, paths, stamps, logs = saved
        survey.logs, survey.stamps = set(paths[:logs]), dict(zip(paths, stamps, strict=True))
        survey.stamps |= {path: stamp(path) for path in changed}
        store = str(self._paths.data / documents.STORE)
        canvases = changed & {store, f"{store}-wal"}
        written = sorted({path.removesuffix("-wal") for path in changed - canvases})
        if not changed - canvases <= survey.logs or not all(map(survey.watch, written)):
            return False
        self._recall_files(None if canvases else written)
        if not all(path in self._known for path in written) or (canvases and store in self._known):
            return False  # the store's error, say, which only a search clears
        before, subjects = self._sessions(written), list(map(self._files.subjects, written))
        self._work([job for path in written for job in self._log(path)])
        if subjects != list(map(self._files.subjects, written)):
            tell_apart(self._index)
        if canvases:
            self._own_canvases()
            for path in self._known.keys() - self._seen:
                if path.startswith(documents.OWN):
                    self._lose(path)
                    self._files.remove(path)
            regroup(self._index)
        # A new session can have a title elsewhere, and a new project has memory files.
        return not survey.errors and self._sessions(written) == before

    def _sessions(self, logs: list[str]) -> list[object]:
        return [self._files.outline(log) for log in logs]


def _save(index: sqlite3.Connection, survey: Survey, began: int) -> None:
    """The logs come first. Their stamps are trusted at once, since an append changes the size."""
    logs = [path for path in survey.stamps if path in survey.logs]
    others = {
        path: _UNSETTLED if facts and abs(began - facts[1]) <= SETTLED_NANOSECONDS else facts
        for path, facts in survey.stamps.items()
        if path not in survey.logs
    }
    stamps = [*map(survey.stamps.get, logs), *others.values()]
    saved = circumstances(survey.variables), survey.variables, [*logs, *others], stamps, len(logs)
    cache(index, SURVEY, marshal.dumps(saved))
