import shutil

import pytest

from tests.core.history.recording import Repository
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.base.projects import NOWHERE, Locator, checkouts, project_of
from thoughtdag.core.history.links import link, spellings, unlink


def test_subfolders_worktrees_and_symlinks_are_one_project(shop, tmp_path):
    tree = shop.worktree(tmp_path / "tree")
    (tmp_path / "alias").symlink_to(shop.top)
    folders = [shop.top, shop.top / "src", tree, tree / "src", tmp_path / "alias/src", shop.top / "gone/too"]
    assert {project_of(str(folder)) for folder in folders} == {str(shop.top)}
    assert checkouts(str(shop.top)) == [str(shop.top), str(tree)]
    assert project_of(str(tmp_path)) == ""


def test_a_repository_inside_another_is_its_own(shop):
    inner = Repository(shop.top / "vendor/lib", {"src/a.py": ""})
    assert project_of(str(inner.top / "src")) == str(inner.top)


def test_the_worktrees_of_a_bare_repository_are_one_project(shop, tmp_path):
    shop.git("clone", "--bare", ".", tmp_path / "bare.git")
    for name in "ab":
        shop.git("-C", tmp_path / "bare.git", "worktree", "add", "--detach", tmp_path / name)
    assert project_of(str(tmp_path / "a")) == project_of(str(tmp_path / "b")) == str(tmp_path / "bare.git")


def test_a_repository_of_dotfiles_does_not_swallow_the_home_folder(scratch_home):
    Repository(scratch_home, {"notes/a.md": ""})
    assert project_of(str(scratch_home / "notes")) == ""


def test_a_worktree_that_is_gone_is_known_by_gits_record_or_by_its_place(shop, tmp_path):
    shutil.rmtree(tree := shop.worktree(tmp_path / "tree"))
    for gone in (tree, shop.top / ".claude/worktrees/fix"):
        assert Locator().locate(str(gone / "src")) == (str(shop.top), str(gone))


@pytest.mark.parametrize("folder", ["", "relative", "C:\\work", "/a\0b", "/\ud800", "/" + "x" * 5000, "/"])
def test_an_odd_folder_is_in_no_project(folder):
    assert Locator().locate(folder) == NOWHERE


def test_links_chain_and_a_circle_of_them_ends(history):
    for old, new in ("ab", "bc", "ca"):
        link(history.index, f"/{old}", f"/{new}")
    assert spellings(history.index, ["/c/x", "/cc/x"]) == ["/c/x", "/cc/x", "/b/x", "/a/x"]
    unlink(history.index, "/a")
    assert spellings(history.index, ["/c/x"]) == ["/c/x", "/b/x"]
    with pytest.raises(Problem, match="not linked"):
        unlink(history.index, "/a")
