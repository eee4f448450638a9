import pytest

from tests.core.history.recording import Repository, questions, touch
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.history.links import link
from thoughtdag.core.history.report import why_lines
from thoughtdag.core.history.why import check, why


@pytest.fixture
def ask(history, shop):
    return lambda target="src/cart.py", **options: why(history.index, str(target), str(shop.top), **options)


@pytest.fixture
def cart(shop):
    return shop.top / "src/cart.py"


def test_changes_come_from_calls_that_succeeded_and_reads_are_optional(history, shop, cart, ask):
    history.add(shop.top, "edit", touch("read", cart), touch("edit", cart, "new", "old"), said="Rounded.")
    history.add(shop.top, "read", touch("read", cart))
    history.add(shop.top, "fail", touch("edit", cart, "x", ok=False), touch("edit", cart, "x", ok=None))
    history.add(shop.top, "claim", said="I rewrote cart.py.\n  Δ a → b")
    found = ask()
    assert [(hit.question, hit.match) for hit in found.hits] == [("claim", "discussed"), ("edit", "changed")]
    lines = why_lines(found)
    assert [line for line in lines if line.startswith("  Δ")] == ["  Δ old → new"]
    assert "  ≈ (unverified) Rounded." in lines
    assert questions(ask(include_read=True)) == ["claim", "read", "edit"]
    assert (ask(limit=1).total, questions(ask(limit=1))) == (2, ["claim"])
    line = check(history.index, str(cart), "/")
    assert "1 turn changed it, 1 turn discussed it, 1 turn only read it" in line
    assert "rewrote" not in line


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("See cart.py.", True),
        ("`src/cart.py:12` is wrong", True),
        ("请看CART.py文件", True),
        ("./src/cart.py", True),
        ("test_cart.py", False),
        ("cart.pyc and cart.py.bak", False),
        ("lib/cart.py", False),
    ],
)
def test_a_mention_is_of_the_whole_name(history, shop, ask, text, meant):
    history.add(shop.top, text)
    assert ask().total == meant


def test_another_project_mentions_it_only_by_its_path(history, cart, ask, shop):
    history.add("/elsewhere", "cart.py?")
    history.add("/elsewhere", f"Copy {cart}")
    assert questions(ask()) == [f"Copy {cart}"]
    assert ask(project=str(shop.top)).total == 0


def test_a_folder_stands_for_its_files(history, shop, cart, ask):
    history.add(shop.top, "inside", touch("edit", cart, "x"))
    history.add(shop.top, "beside src", touch("edit", shop.top / "src2/a.py", "x"))
    assert questions(ask("src/")) == ["inside"]
    assert questions(ask(".")) == ["beside src", "inside"]


@pytest.mark.parametrize("place", ["tree", "shop/.claude/worktrees/fix"])
def test_an_edit_in_a_removed_worktree_belongs_to_the_main_checkout(history, shop, tmp_path, ask, place):
    tree = shop.worktree(tmp_path / place)
    history.add(tree / "src", "in the worktree", touch("edit", tree / "src/cart.py", "x"))
    history.add(tree / "src", "and cart.py?")
    shop.git("worktree", "remove", tree)
    assert questions(ask()) == questions(ask(project=str(shop.top))) == ["and cart.py?", "in the worktree"]


def test_repositories_of_one_name_stay_apart(history, tmp_path, ask):
    tops = [Repository(tmp_path / owner / "api", {"app.py": ""}).top for owner in "ab"]
    for top in tops:
        history.add(top, f"{top.parent.name}: api/app.py", touch("edit", top / "app.py", "x"), id=str(top))
    assert [questions(ask(top / "app.py")) for top in tops] == [["a: api/app.py"], ["b: api/app.py"]]


def test_renames_are_followed_when_staged_and_when_committed(history, shop, cart, ask):
    history.add(shop.top, "first", touch("edit", cart, "x"))
    assert ask("src/basket.py").total == 0
    shop.git("mv", "src/cart.py", "src/basket.py")
    assert questions(ask("src/basket.py")) == ["first"]
    shop.commit()
    assert questions(ask("src/basket.py")) == ["first"]
    shop.git("mv", "src", "lib")
    shop.commit()
    assert questions(ask("lib/basket.py")) == questions(ask("lib")) == ["first"]


def test_a_file_that_takes_over_a_name_is_another_file(history, shop, cart, ask):
    history.add(shop.top, "old", touch("edit", cart, "x"))
    history.add(shop.top, "move", touch("move", shop.top / "basket.py", before=cart))
    history.add(shop.top, "new", touch("create", cart, "y"))
    assert questions(ask("basket.py")) == ["move", "old"]


@pytest.mark.parametrize("committed", [False, True])
def test_a_moved_project_is_offered_its_link_even_after_a_rename(
    history, shop, cart, tmp_path, ask, committed
):
    history.add(old := shop.top, "first", touch("edit", cart, "x"))
    shop.top = old.rename(tmp_path / "store")
    shop.git("mv", "src/cart.py", "src/basket.py")
    if committed:
        shop.commit()
    found = ask("src/basket.py")
    assert found.total == 0
    assert [note.rpartition(": ")[2] for note in found.remarks] == [f"thoughtdag link {old} {shop.top}"]
    link(history.index, str(old), str(shop.top))
    assert questions(ask("src/basket.py", project=str(shop.top))) == ["first"]


def test_a_moved_project_is_offered_its_link_after_new_work_too(history, shop, cart, tmp_path, ask):
    history.add(old := shop.top, "first", touch("edit", cart, "x"))
    shop.top = old.rename(tmp_path / "store")
    history.add(shop.top, "second", touch("edit", shop.top / "src/cart.py", "y"), id="t")
    assert f"thoughtdag link {old} " in ask().remarks[0]
    link(history.index, str(old), str(shop.top))
    assert (questions(ask()), ask().remarks) == (["second", "first"], [])


def test_a_namesake_in_an_unrelated_folder_that_is_gone_is_not_offered(history, shop, cart, ask):
    history.add("/gone", "Q", *(touch("edit", f"/gone/{name}", "x") for name in ("src/cart.py", "a", "b")))
    history.add(shop.top, "ours", touch("edit", cart, "x"), id="t")
    assert (questions(ask()), ask().remarks) == (["ours"], [])


def test_a_line_is_traced_to_the_edit_that_wrote_it(history, shop, cart, ask):
    first, second = "def a():\n    return 1\n", "def b():\n    return 1\n"
    history.add(shop.top, "create", touch("create", cart, first))
    history.add(shop.top, "add", touch("edit", cart, second))
    history.add(shop.top, "failed", touch("edit", cart, second, ok=False))
    history.add(shop.top, "rewrite", touch("create", cart, first + second + "c = 3\n"))
    cart.write_text("# by hand\n" + first + second + "c = 3\n")
    authors = [questions(ask(f"src/cart.py:{line}")) for line in range(1, 7)]
    assert authors == [[], ["create"], ["create"], ["add"], ["add"], ["rewrite"]]


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("src/cart.py:0", "from 1 to 2"),
        ("src/cart.py:3", "from 1 to 2"),
        ("src:1", "not a file"),
        (" ", "not a path"),
        ("arxiv:", "empty"),
    ],
)
def test_a_bad_target_is_named(ask, target, cause):
    with pytest.raises(Problem, match=cause):
        ask(target)


def test_a_page_and_a_paper_are_known_by_any_address(history, ask):
    history.add("/p", "fetch", touch("fetch", "https://arxiv.org/pdf/2401.12345v2.pdf"))
    history.add("/p", "Is arXiv:2401.12345 right?")
    history.add("/p", "See https://www.example.com/docs/#top.")
    history.add("/p", "Not https://example.com/docs/more, notexample.com/docs or 2401.123456")
    for target in ("arxiv:2401.12345", "https://arxiv.org/abs/2401.12345v1"):
        assert [hit.turn for hit in ask(target, include_read=True).hits] == [2, 1]
    assert [hit.turn for hit in ask("http://example.com/docs").hits] == [3]
