import subprocess

import pytest

from thoughtdag.importers.materials.folders import read_files
from thoughtdag.importers.materials.saved_pages import is_saved_page
from thoughtdag.importers.materials.web_pages import fragment, web_page

from .samples import PROSE

PLAIN = f"<!doctype html><title>Tides</title><main><p>{PROSE}</p></main>"
SQUARE = "<math><msup><mi>y</mi><mn>2</mn></msup></math>"


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    return tmp_path / "site"


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("<math><mfrac><mi>p</mi><mi>q</mi></mfrac></math>", "$p/q$"),
        ("<math><msqrt><mi>x</mi><mo>+</mo><mn>1</mn></msqrt></math>", r"$\sqrt{x+1}$"),
        (
            "<math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math>",
            "${}_6^{14}C$",
        ),
        (f'<span class="katex"><span>{SQUARE}</span><span class="katex-html">y2</span></span>', "$y^2$"),
        (
            f'<span class="mwe-math-element"><span style="display: none">{SQUARE}</span><img alt="y"></span>',
            "$y^2$",
        ),
        (
            f"<mjx-container><svg></svg><mjx-assistive-mml>{SQUARE}</mjx-assistive-mml></mjx-container>",
            "$y^2$",
        ),
        (f'<span class="MathJax">y2{SQUARE}</span><script type="math/tex">y^2</script>', "$y^2$"),
        ("<mjx-container><svg></svg></mjx-container>", "[Not read: formula]"),
        ('<img class="math" alt="y^2">', "$y^2$"),
        ('<img src="a.png"><img width="1" height="1"><img alt="">', "[Not read: picture]"),
        ('<svg width="400"><text>Depth</text></svg><svg width="16"></svg>', "[Not read: picture, Depth]"),
        ('<iframe title="Map"></iframe>', "[Not read: embedded page, Map]"),
    ],
)
def test_a_formula_is_given_once_and_a_picture_is_marked(source, shown):
    assert fragment(f"<p>See {source} here.") == f"See {shown} here."


def test_cells_that_span_keep_values_under_their_headings():
    source = """<table><caption>Fleet</caption><tfoot><tr><td colspan=100>Counted in May</tfoot>
        <thead><tr><th rowspan=2>Port<th colspan=2>Crew<tr><th>Day<th>Night</thead>
        <tbody><tr><td rowspan=9>Oban<td>4<td rowspan=0>1<tr><td>2</tbody><tbody><tr><td>Mull</table>"""
    assert fragment(source).split("\n") == [
        *("Fleet", "", "| Port | Crew | Crew |", "| --- | --- | --- |", "| Port | Day | Night |"),
        *("| Oban | 4 | 1 |", "| Oban | 2 | 1 |", "| Mull |  |  |", "| Counted in May |  |  |"),
    ]


def test_a_list_has_the_numbers_that_a_browser_shows():
    assert fragment("<ol type=a start=2><li>x<li value=5>y</ol><ol reversed><li>p<li>q</ol>").split("\n") == [
        *("- b. x", "- e. y", "", "2. p", "1. q")
    ]


@pytest.mark.parametrize("prose", [PROSE, "Short."])
def test_asides_in_the_article_stay_and_menus_go(prose):
    languages = "".join(f'<li><a href="/{each}" hreflang="{each}">{each}</a>' for each in ("Norsk", "Suomi"))
    source = f"""<nav><a href=/>Home</a></nav><main><header><h1>Tides</h1>
        <div><label>2 languages</label><ul>{languages}</ul></div></header>
        <div><p>{prose}</p><aside>Moor twice.</aside></div><aside class="warning-banner">Never swim.</aside>
        <aside><a href=/x>More stories</a></aside></main><footer>All rights reserved</footer>"""
    assert web_page(source)[1] == f"# Tides\n\n{prose}\n\nMoor twice.\n\nNever swim."


@pytest.mark.parametrize(
    ("more", "alone", "in_repository"),
    [
        ("", True, True),
        ("<style>p {margin: 0}</style>", True, False),
        ("<form></form><script>go()</script>", False, False),
        (f"<script>track()</script><p>{PROSE * 8}", True, False),
        (f'<link rel="stylesheet" href="site.css"><p>{PROSE * 8}', False, False),
        ("<p>{{ name }}", False, False),
        ('<link rel="canonical" href="https://example.org/"><script>go()</script>', True, True),
        ('<script src="./Tides_files/site.js"></script>', True, True),
    ],
)
def test_a_saved_page_is_told_from_source(site, more, alone, in_repository):
    (site / "site.css").touch()
    assert is_saved_page(PLAIN + more, str(site / "tides.html")) == alone
    subprocess.run(["git", "init", "-q", site], check=True)
    assert is_saved_page(PLAIN + more, str(site / "tides.html")) == in_repository


def test_html_in_a_folder_or_tracked_by_git_is_source(site):
    (path := site / "tides.html").write_text(PLAIN)
    assert read_files(str(site)).extracts[0].text == PLAIN
    subprocess.run(["git", "init", "-q", site], check=True)
    subprocess.run(["git", "add", "."], cwd=site, check=True)
    assert not is_saved_page(PLAIN, str(path))
