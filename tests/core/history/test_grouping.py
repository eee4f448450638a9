import shutil

import pytest

from tests.core.history.recording import Repository, questions, touch
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.history.grouping import part, regroup
from thoughtdag.core.history.links import link, unlink
from thoughtdag.core.history.scope import sent_scope
from thoughtdag.core.history.sessions import list_sessions
from thoughtdag.core.history.why import why

HOME = "/Users/nobody"
SHOP = f"{HOME}/code/shop"


def projects(history, *folders):
    for folder in folders:
        history.add(folder, "work", id=str(folder))
    regroup(history.index)
    return {each.cwd: each.project for each in list_sessions(history.index, subthreads=True)}


def seen_from(history, folder):
    return {each.cwd for each in list_sessions(history.index, project=folder)}


@pytest.mark.parametrize(
    "tree",
    [
        f"{SHOP}/.claude/worktrees/x",
        f"{SHOP}/.worktrees/x",
        f"{SHOP}/.conductor/oslo",
        f"{SHOP}-worktrees/x",
        f"{SHOP}.worktrees/x",
        f"{HOME}/.codex/worktrees/4f2a/shop",
        f"{HOME}/.cursor/worktrees/shop/abc",
        f"{HOME}/conductor/workspaces/shop/oslo",
        f"{HOME}/.claude-worktrees/shop/brave-bell",
        f"{HOME}/worktrees/shop/x",
        f"{HOME}/.worktrees/shop/x",
    ],
)
def test_a_worktree_on_another_machine_joins_its_project(history, tree):
    history.add(tree, "edit it", touch("edit", f"{tree}/src/a.py"), id="edit")
    folders = SHOP, f"{SHOP}/web", tree, f"{tree}/web"
    assert projects(history, *folders) == dict.fromkeys(folders, SHOP)
    assert seen_from(history, tree) == seen_from(history, SHOP) == set(folders)
    assert questions(why(history.index, f"{SHOP}/src/a.py", "/")) == ["edit it"]


@pytest.mark.parametrize(
    "folders",
    [
        [SHOP, f"{SHOP}-admin", f"{SHOP}2"],
        [HOME, f"{HOME}/code", SHOP, f"{HOME}/notes", "/", "/workspace", "/workspace/a"],
        [HOME, f"{HOME}/.worktrees/a", f"{HOME}/.worktrees/b", f"{HOME}/.claude/worktrees/c"],
        [f"{HOME}/git-worktrees/a", f"{HOME}/git-worktrees/b"],
        [
            f"{HOME}/a/api",
            f"{HOME}/b/api",
            f"{HOME}/.codex/worktrees/1/api",
            f"{HOME}/.codex/worktrees/2/api",
        ],
        ["/Users/other/shop", f"{HOME}/.cursor/worktrees/shop/x"],
        [f"{HOME}/acme", f"{HOME}/acme/billing", f"{HOME}/acme/shop/.worktrees/x"],
        ["C:\\Users\\me", "C:\\Users\\me\\shop", "", "relative", "/a\0b/c"],
    ],
)
def test_strangers_stay_apart(history, folders):
    assert len(set(projects(history, *folders).values())) == len(folders)


def test_folders_of_windows_are_grouped_too(history):
    folders = "C:\\dev\\shop", "C:\\dev\\shop\\web", "C:\\dev\\shop\\.claude\\worktrees\\x"
    assert projects(history, *folders) == dict.fromkeys(folders, folders[0])


def test_what_the_disk_said_is_remembered(history, shop, tmp_path):
    tree = shop.worktree(tmp_path / "anywhere")
    inner = Repository(tmp_path / "plain/inner", {"a": ""}).top
    (notes := tmp_path / "plain/notes").mkdir()
    before = projects(history, shop.top, tree, inner, inner.parent, notes)
    assert before[str(tree)] == str(shop.top) and len(set(before.values())) == 4
    for folder in (tree, shop.top, inner.parent):
        shutil.rmtree(folder)
    assert projects(history, tree, tree / "src") == before | {str(tree / "src"): str(shop.top)}


def test_a_subthread_is_in_its_sessions_project(history):
    history.add("/tmp-gone/x", "look", id="sub", session={"kind": "subthread", "parent": SHOP})
    assert set(projects(history, SHOP).values()) == {SHOP}


def test_the_user_joins_and_parts(history):
    tree, admin = f"{SHOP}-worktrees/x", f"{SHOP}-admin"
    history.add(tree, "edit it", touch("edit", f"{tree}/a.py"), id="edit")
    before = projects(history, SHOP, tree, admin)
    link(history.index, admin, SHOP)
    assert set(projects(history).values()) == {SHOP}
    assert seen_from(history, admin) == {SHOP, tree, admin}
    for folder in (admin, tree):
        part(history.index, folder)
    assert projects(history) == {folder: folder for folder in (SHOP, tree, admin)}
    assert (seen_from(history, SHOP), seen_from(history, tree)) == ({SHOP}, {tree})
    assert not why(history.index, f"{SHOP}/a.py", "/").hits
    with pytest.raises(Problem, match="of its own already"):
        part(history.index, SHOP)
    unlink(history.index, tree)
    assert projects(history) == before


def test_an_agent_in_a_parted_folder_sees_only_that(history, shop, monkeypatch):
    projects(history, shop.top, shop.top / "src")
    part(history.index, str(shop.top / "src"))
    for folder in (shop.top, shop.top / "src"):
        monkeypatch.chdir(folder)
        assert seen_from(history, sent_scope(None)) == {str(folder)}
