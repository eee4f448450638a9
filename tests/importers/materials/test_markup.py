import pytest

from thoughtdag.core.base.errors import Problem
from thoughtdag.importers.materials import limits
from thoughtdag.importers.materials.reader import read_bytes
from thoughtdag.importers.materials.web_pages import web_page

from .samples import PROSE, docx, paragraph

ARTICLE = f"""<!-- saved --><!DOCTYPE html><html><head><title>Tides | Harbour</title>
<style>p {{color: red}}</style></head><body>
<nav><a href="/">Home</a> <a href="/about">About us</a></nav>
<div class="cookie-banner">Accept all</div>
<div id="content"><h1>Tides<a href="#tides">¶</a></h1>
<p>{PROSE}</p><script>track()</script><p hidden>Unseen</p>
<p>Call <code>read_depth</code> up to 2<sup>8</sup>
   times, as <a href="/manual">the manual</a> says.</p>
<ul><li><a href="/chart">The chart</a></li><li><a href="/almanac">The almanac</a></li></ul>
<pre><code class="language-python">def depth():
    <span class="comment"># ```</span>

    return 3</code><button>Copy</button></pre>
<table><tr><th>Vessel</th><th>Flags</th></tr><tr><td>Gull</td><td>a|b</td></tr></table>
<p>Winter storms move the sand banks, so the buoys are surveyed again each spring.</p></div>
<footer>All rights reserved</footer></body></html>"""


@pytest.mark.smoke
def test_a_page_is_its_main_text_with_code_and_tables():
    read = read_bytes(ARTICLE.encode("utf-16"), "saved.txt", "page")
    assert (read.kind, read.name, read.mime) == ("markdown", "saved.txt", "text/markdown")
    assert read.text.split("\n") == [
        *("# Tides | Harbour", "", PROSE, ""),
        *("Call `read_depth` up to 2^8 times, as the manual says.", ""),
        *("- The chart", "- The almanac", ""),
        *("````python", "def depth():", "    # ```", "", "    return 3", "````", ""),
        *("| Vessel | Flags |", "| --- | --- |", "| Gull | a\\|b |", ""),
        "Winter storms move the sand banks, so the buoys are surveyed again each spring.",
    ]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("<body><nav><a href=a>Open</a></nav><script>x()</script><p>9 to 5", "9 to 5"),
        (
            "<table><tr><td><h2>Hours</h2><pre>9\n5</pre><td>Shut</table>",
            "## Hours\n\n```\n9\n5\n```\n\nShut",
        ),
        ("<html><body><p>One</p></body></html><p>Two", "One\n\nTwo"),
    ],
    ids=["short", "laid out by a table", "after the end"],
)
def test_odd_pages_keep_their_visible_text(source, text):
    assert web_page(source)[1] == text


def test_tags_that_are_never_closed_lose_nothing():
    assert read_bytes(b"<html>" + b"<font>" * 1000 + b"Deep", "a", "page").text == "# a\n\nDeep"


def test_a_declared_character_set_is_honoured():
    page = '<HTML><META HTTP-EQUIV="Content-Type" CONTENT="text/html; CHARSET=ISO-8859-2"><p>Łódź'
    assert read_bytes(page.encode("iso8859-2"), "a.html", "page").text == "# a.html\n\nŁódź"


def test_a_page_of_scripts_alone_is_refused():
    with pytest.raises(Problem, match="no text without its scripts"):
        read_bytes(b"<html><title>App</title><div id=root></div><script>go()</script>", "a", "page")


def test_markdown_that_starts_with_a_tag_stays_exact():
    text = '<p align="center">Logo</p>\n\n# Tides\n'
    assert read_bytes(text.encode(), "README.md").text == text


@pytest.mark.smoke
def test_a_word_document_keeps_its_headings_lists_and_tables():
    item = '<w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr>'
    rows = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in ("ab", "12"))
    body = (
        paragraph("Tides", '<w:pStyle w:val="Heading1"/>')
        + paragraph("Café &lt;b&gt;")
        + paragraph("Sound", item)
        + paragraph("Mark", item)
        + f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
    )
    read = read_bytes(docx(body), "report")
    assert read.kind == "markdown"
    assert read.text == "# Tides\n\nCafé <b>\n\n1. Sound\n2. Mark\n\n| a | b |\n| --- | --- |\n| 1 | 2 |"


def test_a_word_document_that_is_broken_or_unpacks_too_far_is_refused():
    with pytest.raises(Problem, match="cannot be read"):
        read_bytes(docx("<w:p>"), "a.docx")
    with pytest.raises(Problem, match="unpacked, is over the limit"):
        read_bytes(docx(" " * limits.WORD_XML_BYTES), "a.docx")
