from pathlib import Path

PAGE = "<title>Kites</title><p>They fly.</p><img src=kite.png>"


def test_a_saved_page_is_read_as_one_and_its_marks_are_counted(cli):
    cli.ok("new", "c")
    Path("kites.html").write_text(PAGE)
    result = cli("attach", "c", "kites.html")
    assert "read as a saved page" in result.err and "1 part marked as not read: picture (1)" in result.err
    assert cli.sent(result.out.strip()) == ["[File: kites.html]\n# Kites\n\nThey fly.\n\n[Not read: picture]"]


def test_a_page_that_was_added_as_source_stays_source(cli):
    cli.ok("new", "c")
    Path("kites.html").write_text(PAGE)
    id = cli.json("attach", "c", "kites.html", "--lines", "1-")["id"]
    Path("kites.html").write_text(f"{PAGE}\n<p>High.")
    cli.ok("refresh", "c", id)
    assert cli.sent(id) == [f"[File: kites.html]\n{PAGE}\n<p>High."]
