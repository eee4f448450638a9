"""This puts files into the index. Each log is saved with how far it was read, so the next read can resume."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...core.base.errors import Problem
from ...core.base.paths import Paths
from ...core.base.projects import Locator
from ...core.history.logs import EARLIER_FORMAT, Logs
from ...core.history.writer import Writer
from . import documents
from .log_file import Bookmark, Reading, read_log
from .survey import LONG_BYTES, Paused, Progress, Survey, within

COMMIT_SECONDS = 0.5
FIRST_COMMIT_SECONDS = 0.02  # of a long refresh, since a page may be waiting for something to show
# Checkpoints would be a fifth of the index. A log that has rested this long has none, and seldom needs one.
IDLE_NANOSECONDS = 7 * 86_400 * 10**9


class Changed(NamedTuple):
    path: str
    size: int
    mtime: int
    read: Callable[[], Reading | None]


class Intake:
    """What every refresh does, whichever way it learns what has changed. The caller holds the transaction."""

    def __init__(
        self, index: sqlite3.Connection, paths: Paths, progress: Progress, survey: Survey, excluded: list[str]
    ) -> None:
        self._index, self._paths, self._progress = index, paths, progress
        self.survey, self._excluded = survey, excluded
        self._files, self._locator = Logs(index), Locator()
        self._writer = Writer(index, self._locator)
        self._committed, self._between_commits = time.monotonic(), COMMIT_SECONDS
        self._idle_before = time.time_ns() - IDLE_NANOSECONDS
        self._known: dict[str, tuple[int, int]] = {}
        self._seen: set[str] = set()
        self._unchanged: list[Changed] = []

    def _recall_files(self, only: list[str] | None = None) -> None:
        self._known = self._files.sizes_and_times(only)

    def _log(self, path: str) -> Iterator[Changed]:
        self.survey.logs.update(parts_of(path))
        return self._changed(path, partial(self._read_log, path))

    def _is_excluded(self, cwd: str, project: str) -> bool:
        return within(cwd, self._excluded) or within(project, self._excluded)

    def _lose(self, path: str, but: Sequence[str] = ()) -> None:
        """A session outlives its log, which agents delete unasked.

        A canvas or a memory file is deleted on purpose.
        """
        if not but and self._files.is_the_users_own(path):
            self._drop(path)
        else:
            self._writer.mark_gone(path, but)

    @contextmanager
    def _noting_errors(self, path: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, Problem) as error:
            self.survey.errors[path] = _cause(error)

    def _changed(self, path: str, read: Callable[[], Reading | None]) -> Iterator[Changed]:
        self._seen.add(path)
        stamps = list(filter(None, map(self.survey.watch, parts_of(path))))
        file = Changed(
            path, sum(each[0] for each in stamps), max((each[2] for each in stamps), default=0), read
        )
        if self._known.get(path) != (file.size, file.mtime):
            yield file
        else:
            self._unchanged.append(file)

    def _read_log(self, path: str) -> Reading | None:
        *bookmark, size = self._files.bookmark(path) or ("", 0)
        # A file that changed without growing was rewritten.
        grew = len(bookmark) > 1 and size < (self.survey.watch(path) or (0,))[0]
        reading = read_log(Path(path), Bookmark(*bookmark) if grew else None)
        if grew and reading and reading.resumable:
            (log,) = reading.transcripts
            if log.first and not self._writer.continues(path, log.session):
                return read_log(Path(path))
        return reading

    def _own_canvases(self) -> None:
        store = str(self._paths.data / documents.STORE)
        self.survey.watch(f"{store}-wal")
        present: set[str] = set()
        with self._noting_errors(store):
            if self.survey.watch(store):
                with closing(documents.OwnCanvases(self._paths)) as canvases:
                    files = [Changed(*each) for each in canvases.listed()]
                    present = {file.path for file in files}
                    self._work(
                        [file for file in files if self._known.get(file.path) != file[1:3]], quietly=True
                    )
        if store in self.survey.errors:
            present = {path for path in self._known if path.startswith(documents.OWN)}
        self._seen |= present

    def _drop(self, log: str) -> None:
        if rows := self._files.sessions(log):
            self._writer.remove(rows)

    def _work_by_urgency(self, files: list[Changed]) -> None:
        if sum(file.size for file in files) < LONG_BYTES:
            self._work(files)
            return
        from .urgency import by_urgency

        by_path = {file.path: file for file in files}
        # A file's own `mtime` is of any change, which for copied logs is that of the copying.
        written = {path: (self.survey.watch(path) or (0, 0))[1] for path in by_path}
        files = [by_path[path] for path in by_urgency(written)]
        self._between_commits = FIRST_COMMIT_SECONDS
        with closing(self._read_ahead(files)) as ready:
            self._work(files, ready=ready)

    def _read_ahead(self, files: list[Changed]) -> Generator[Changed, None, None]:
        """Workers take the logs that are read from their start. A database may not fit in memory."""
        from . import readers

        resumable = self._files.with_checkpoints()
        whole = {
            file.path: file.size
            for file in files
            if ".jsonl" in file.path[-11:] and file.path in self.survey.logs and file.path not in resumable
        }
        if not (workers := readers.workers_for(sum(whole.values()))):
            yield from files
            return
        with closing(readers.readings(list(whole.items()), workers)) as readings:
            for file in files:
                reading = next(readings) if file.path in whole else None
                yield file._replace(read=partial(_given, reading)) if reading else file

    def _work(
        self, files: list[Changed], quietly: bool = False, ready: Iterator[Changed] | None = None
    ) -> None:
        done, total = 0, sum(file.size for file in files)
        for file in ready or files:
            try:
                with self._files.one_file():
                    self._take(file)
            except sqlite3.OperationalError:  # a full disk, say: the next file would fare no better
                raise
            except Exception as error:  # whatever a file holds, it must not stop the rest
                self._writer = Writer(self._index, self._locator)
                # What the system refused may work next time, though the file is the same.
                failed = file._replace(size=-1) if isinstance(error, OSError) else file
                self._note(failed, Bookmark(""), {}, _cause(error))
            done += file.size
            self._commit_if_due()
            if total and not quietly:
                try:
                    self._progress(done, total)
                except Paused:
                    self._index.commit()
                    raise

    def _commit_if_due(self) -> None:
        if time.monotonic() - self._committed > self._between_commits:
            self._index.commit()
            self._files.begin()
            self._between_commits = min(2 * self._between_commits, COMMIT_SECONDS)
            self._committed = time.monotonic()

    def _take(self, file: Changed) -> None:
        reading = file.read() or Reading([], Bookmark(""))
        bookmark, held, skipped = reading.bookmark, [], Counter[str]()
        if not bookmark.runner and file.size and ".jsonl" in Path(file.path).name:
            skipped["unrecognised file"] = 1
        size, mtime = self._known.get(file.path, (0, 0))
        afresh = mtime == EARLIER_FORMAT and 0 < size <= file.size and not reading.error
        for log in reading.transcripts:
            session = log.session
            skipped.update(log.skipped)
            cwd = session.cwd
            excluded = self._excluded and cwd and self._is_excluded(cwd, self._locator.locate(cwd)[0])
            wanted = session.id and log.turns and not excluded
            if wanted and self._writer.store(file.path, session, log.first, log.turns, afresh):
                held.append(session.id)
            # A checkpoint holds the last turns, so one that was not taken gets none.
            if reading.resumable and (held or not log.turns) and not self._is_idle(file.path):
                log.shrink()
                bookmark = bookmark._replace(checkpoint=msgspec.msgpack.encode(log))
        if file.path in self._known or not held:
            self._lose(file.path, but=held)
        self._note(file, bookmark, skipped, reading.error)

    def _is_idle(self, path: str) -> bool:
        facts = self.survey.stamps.get(path)
        return facts is not None and facts[1] < self._idle_before

    def _note(self, file: Changed, bookmark: Bookmark, skipped: dict[str, int], error: str) -> None:
        self._files.note(file.path, file.size, file.mtime, bookmark, skipped, error)


def parts_of(path: str) -> list[str]:
    """A database's write-ahead log counts as a part of it, since the newest rows are there."""
    return [path, f"{path}-wal"] if path.endswith(".db") else [path]


def _given(reading: Reading) -> Reading:
    return reading


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)[:300] or type(error).__name__
