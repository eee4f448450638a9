"""This is the thorough refresh, which applies the settings and searches every source."""

import os
import sqlite3
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...core.base.paths import Paths
from ...core.history import side_files, sieve, upkeep
from ...core.history.commands import may_commit
from ...core.history.commits import commits_made
from ...core.history.events import add_earlier_commits
from ...core.history.grouping import regroup
from ...core.history.records import Commit
from ...core.history.titles import tell_apart
from ...core.store.settings import load_settings
from . import documents
from .agent import LOG_SUFFIXES, agents, expanded, sources, spellings
from .intake import Changed, Intake
from .log_file import Bookmark
from .survey import Progress, Survey, stamp, within


class Rescan(Intake):
    def __init__(self, index: sqlite3.Connection, paths: Paths, progress: Progress) -> None:
        config = stamp(str(paths.config / "config.toml"))
        self._settings = load_settings(paths).history
        self._disabled = list(map(expanded, self._settings.disabled))
        super().__init__(index, paths, progress, Survey(self._disabled), spellings(self._settings.exclude))
        self.survey.stamps[str(paths.config / "config.toml")] = config
        self.survey.variables = sorted({name for agent in agents().values() for name in agent.variables})
        self._withdrawn: list[str] = []

    def run(self, full: bool) -> None:
        survey = self.survey
        survey.watch(str(self._paths.data / side_files.FORGOTTEN))
        upkeep.forget_listed(self._index, str(self._paths.data))
        if self._files.has_earlier_turns():
            add_earlier_commits(self._index, _commits_of)
        if self._apply_settings() or full:
            self._files.read_all_again()
        self._recall_files()
        self._work_by_urgency(self._with_stand_ins([*self._logs(), *self._canvas_files()]))
        self._name_sessions()
        self._work(list(self._memory_files()))
        self._own_canvases()
        for path, error in survey.errors.items():
            self._note(Changed(path, -1, 0, lambda: None), Bookmark(""), {}, error)
            self._seen.add(path)
        for path in self._known.keys() - self._seen:
            if not _exists(path) and not within(path, survey.errors):
                self._lose(path)
                self._files.remove(path)
            else:
                # Out of sight, under another CODEX_HOME say; or a folder that can be read again.
                self._files.try_again(path)
        self._files.drop_checkpoints(before=self._idle_before)
        regroup(self._index)
        # Only now is it known whose a worktree that is gone was.
        if self._excluded:
            self._remove_unwanted()
        tell_apart(self._index)
        sieve.extend(self._index, self._commit_if_due)

    def _apply_settings(self) -> bool:
        """Take out what the settings keep out. True if they have let something back in."""
        if self._excluded or self._disabled:
            self._remove_unwanted()
        for path in self._files.sizes_and_times() if self._disabled else ():
            if self._is_disabled(path):
                self._files.remove(path)
                self._withdrawn.append(path)
        before = self._files.excluded()
        self._files.exclude(self._excluded)
        return any(folder not in self._excluded for folder in before)

    def _remove_unwanted(self) -> None:
        unwanted = {
            row
            for row, cwd, project, log, gone in self._files.places()
            if self._is_excluded(cwd, project) or (not gone and self._is_disabled(log))
        }
        if unwanted:
            upkeep.remove(self._index, sorted(unwanted))

    def _is_disabled(self, log: str) -> bool:
        """Disabling can be undone, so it spares turns that no log could bring back."""
        return within(log, self._disabled) and _exists(log)

    def _with_stand_ins(self, files: list[Changed]) -> list[Changed]:
        """Of two copies of a log only one is used. When that one goes, the other is read again."""
        names = {Path(path).name for path in (*self._withdrawn, *self._missing_logs())}
        return files + [
            file
            for file in (self._unchanged if names else ())
            if Path(file.path).name in names and not self._files.sessions(file.path)
        ]

    def _missing_logs(self) -> Iterator[str]:
        return (path for path in self._known.keys() - self._seen if not _exists(path))

    def _name_sessions(self) -> None:
        for runner, agent in agents().items():
            for path in agent.title_files(Path.home(), os.environ):
                if self.survey.watch(str(path)) and not within(str(path), self._disabled):
                    with self._noting_errors(str(path)):
                        # Only indexed sessions get titles, so that an excluded one's title stays out too.
                        titles = agent.read_titles(path)
                        ids = self._files.session_ids(runner)
                        self._writer.name(runner, {id: titles[id] for id in ids if id in titles})

    def _logs(self) -> Iterator[Changed]:
        for source in sources(self._settings, os.environ):
            for path in self.survey.files(source.folder, LOG_SUFFIXES):
                if not path.lower().endswith(documents.CANVAS_SUFFIX):
                    yield from self._log(path)
                else:
                    yield from self._changed(path, partial(documents.read_canvas_file, Path(path)))

    def _canvas_files(self) -> Iterator[Changed]:
        for folder in map(expanded, self._settings.canvases):
            for path in self.survey.files(folder, (".json",)):
                yield from self._changed(path, partial(documents.read_canvas_file, Path(path)))

    def _memory_files(self) -> Iterator[Changed]:
        logs: dict[tuple[str, str], list[Path]] = {}
        for runner, project, cwd, log in self._files.of_conversations():
            for folder in filter(_can_be_here, {project, cwd}):
                logs.setdefault((runner, folder), []).append(Path(log))
        places = [
            (runner, "", agent.memory_files(Path.home(), os.environ)) for runner, agent in agents().items()
        ]
        places += [
            (
                runner,
                folder,
                list(dict.fromkeys(agents()[runner].project_memory_files(Path(folder), written))),
            )
            for (runner, folder), written in sorted(logs.items())
            if runner in agents()
        ]
        for runner, folder, roots in places:
            for path in (path for root in roots for path in self.survey.files(str(root), (".md",))):
                yield from self._changed(path, partial(documents.read_memory, Path(path), runner, folder))


def _commits_of(command: str) -> list[Commit]:
    return commits_made(command, "", ok=True) if may_commit(command) else []


def _can_be_here(folder: str) -> bool:
    """A log may be damaged or from another system, and a relative folder would be taken from ours."""
    if not folder.startswith("/") or "\0" in folder:
        return False
    return len(folder) < 4000 and all(len(name.encode()) < 256 for name in folder.split("/"))


def _exists(path: str) -> bool:
    return stamp(path) is not None
