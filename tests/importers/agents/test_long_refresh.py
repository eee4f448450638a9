"""A long refresh takes the urgent logs first, shares the parsing, and can be ended at any moment."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from thoughtdag.core.base.folders import data_folder
from thoughtdag.core.history.index import open_index
from thoughtdag.importers.agents import intake, readers
from thoughtdag.importers.agents.log_file import read_log
from thoughtdag.services import history, recall
from thoughtdag.services.home import Services

from .indexed import append, held, log, put, status, turn


@pytest.fixture(autouse=True)
def everything_is_long(monkeypatch):
    monkeypatch.setattr(intake, "LONG_BYTES", 1)
    monkeypatch.setattr(recall, "LONG_BYTES", 1)


@pytest.fixture
def workers(monkeypatch):
    """Each has started before any log is read, so that it gets a share."""
    made = []

    class Started(readers._Worker):
        def __init__(self):
            super().__init__()
            self._line.poll(30)
            made.append(self._process)

    monkeypatch.setattr(readers, "_Worker", Started)
    monkeypatch.setattr(readers, "_BATCH_LOGS", 1)
    monkeypatch.setattr(readers, "workers_for", lambda size: 1 if size else 0)
    return made


def indexed():
    with closing(open_index(data_folder())) as index:
        return [id for (id,) in index.execute("SELECT id FROM sessions ORDER BY row")]


def test_this_project_comes_first_and_then_the_newest():
    here = Path.cwd().resolve()
    logs = [
        log("named-in-its-head", "Q", cwd=here),
        log("named-by-its-folder", "Q", folder=f".claude/projects/{str(here).replace('/', '-')}"),
        log("old", "Q"),
        log("recent", "Q"),
    ]
    for age, path in enumerate(logs):
        os.utime(path, (age, age))
    held()
    assert indexed() == ["named-by-its-folder", "named-in-its-head", "recent", "old"]


def test_recall_gets_the_first_logs_early_and_the_index_is_known_to_be_partial():
    for number in range(6):
        log(f"s{number}", "Q")
    with closing(Services()) as services:
        assert not recall.refresh_first_words(services, lambda *_: None)
        assert len(indexed()) == 1
        assert history.is_partial(services)
        recall.refresh_words(services)
        assert len(indexed()) == 6
        assert not history.is_partial(services)


def test_workers_give_what_one_process_would(workers):
    paths = [log(f"s{number}", *"ABCDEFGH") for number in range(8)]
    put(paths[0].with_name("strange.jsonl"), "{}\n")
    put(paths[0].with_name("damaged.jsonl.zst"), b"\x28\xb5\x2f\xfd" + b"\xff" * 100)
    assert held() == {f"s{number}": list("ABCDEFGH") for number in range(8)}
    assert [Path(path).name for path in status().errors] == ["damaged.jsonl.zst"]
    append(paths[7], turn("s7", 8, "I"))
    assert held()["s7"] == list("ABCDEFGHI")
    assert [each.poll() is None for each in workers] == [False]


def test_a_reading_comes_back_unchanged(workers):
    path = log("s", "A", "B")
    assert list(readers.readings([(str(path), 1)], 1)) == [read_log(path)]


def test_the_logs_of_a_worker_that_dies_are_still_read(workers):
    for number in range(12):
        log(f"s{number}", "Q")
    assert len(held(progress=lambda *_: workers[0].kill())) == 12


def test_an_interrupted_refresh_ends_its_workers(workers):
    def interrupt(*_):
        raise KeyboardInterrupt

    for number in range(12):
        log(f"s{number}", "Q")
    with pytest.raises(KeyboardInterrupt):
        held(progress=interrupt)
    assert workers[0].poll() is not None
    assert len(held()) == 12


def test_a_worker_ends_when_its_parent_is_killed():
    # The worker inherits the pipe, which is therefore read to its end only once the worker has gone.
    program = f"""if True:
        import os, subprocess, {readers.__name__} as readers
        subprocess.DEVNULL = None
        worker = readers._Worker()
        worker._line.poll(30)
        print("started", flush=True)
        os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, timeout=30).stdout


def test_a_small_amount_starts_no_worker():
    assert readers.workers_for(readers.BYTES_PER_WORKER - 1) == 0
