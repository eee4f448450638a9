from pathlib import Path

from thoughtdag.core.base.paths import Paths


def test_the_xdg_folders_and_their_defaults(scratch_home):
    paths = Paths.find({"XDG_CONFIG_HOME": "/etc/mine", "XDG_DATA_HOME": "relative"})
    assert paths == (Path("/etc/mine/thoughtdag"), scratch_home / ".local/share/thoughtdag")
    assert Paths.find({}).config == scratch_home / ".config/thoughtdag"


def test_one_variable_moves_both(scratch_home):
    assert Paths.find({"TDAG_HOME": "~/all", "XDG_DATA_HOME": "/data"}) == (scratch_home / "all",) * 2
