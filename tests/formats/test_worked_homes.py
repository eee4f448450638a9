"""Each format's sample of a home that has been worked in opens whole, with its undo history."""

import json
import tarfile
from pathlib import Path

import pytest

from tests.cli.conftest import cli  # noqa: F401
from tests.formats.sample import canvas_shown, shown

# ruff: noqa: F811
SAMPLES = sorted(path.parent for path in Path(__file__).parent.glob("*/worked.json"))


@pytest.mark.parametrize("source", ["home", "backup"])
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda folder: folder.name)
def test_it_shows_what_its_own_version_showed(cli, sample, source, tmp_path, monkeypatch):
    monkeypatch.setenv("TDAG_HOME", str(tmp_path / "old"))
    if source == "home":
        with tarfile.open(sample / "worked.tar.gz") as archive:
            archive.extractall(tmp_path / "old", filter="data")
    else:
        cli.ok("restore", sample / "worked.zip")
    record = json.loads((sample / "worked.json").read_text())
    assert shown(cli.json) == record["now"]
    for earlier in record["undone"]:
        cli.ok("undo", "work")
        assert canvas_shown(cli.json, "work") == earlier
    for _ in record["undone"]:
        cli.ok("redo", "work")
    assert shown(cli.json) == record["now"]
