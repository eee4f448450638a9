"""The exported page keeps other people's text as text, and loses none of it."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphs import build, content
from thoughtdag.core.graph.blobs import keep
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.graph.model import Step
from thoughtdag.importers.exports import canvas_markdown
from thoughtdag.importers.exports.html_page import canvas_html
from thoughtdag.importers.exports.html_text import rendered

MARKUP = '"></pre></title><script>x()</script><img src=//example.org/a onerror=x()>'
TAGS = {"div", "p", "br", "hr", "a", "em", "strong", "code", "pre", "ul", "ol", "li", "blockquote"}
TAGS |= {"h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"}
PIECES = [
    MARKUP,
    "[a](",
    "![a](",
    "javascript:x()",
    "https://example.org",
    "data:text/html,",
    "//example.org",
]
PIECES += [
    ")",
    "<",
    ">",
    "\n",
    "\n\n",
    "```",
    "`",
    "|",
    "|-|",
    "*",
    "# ",
    "1. ",
    ' "',
    "&#106;",
    "\x01",
    "]: ",
]


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def page(canvas, name="c", only=()):
    return parsed(canvas_html(canvas, name, only, ""))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_markdown_runs_or_fetches(text):
    for tag in parsed(rendered(text)).find_all():
        assert tag.name in TAGS
        assert set(tag.attrs) <= {"class", "dir", "href", "rel", "title", "start", "value"}
        assert tag.get("href", "https://").startswith("https://")


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4 and __init__ and a_b_c",
        r"\\server\share\_tmp and \d+\.\d+",
        "src/**/*.py, or *.js and lib/*",
        "![plot](https://example.org/p.png)",
        "[x](javascript:alert(1)) [y](/etc/passwd) <file:///x>",
        "[1]: https://example.org/source",
        "<b>&amp;</b> <!-- hidden -->",
        "| a |\n|-|\n| b | c |",
        ">" * 30 + " deep",
    ],
)
def test_what_is_no_plain_markdown_stays_as_written(text):
    shown = parsed(rendered(text))
    assert shown.text.strip() == text and not shown.a


def test_markdown_is_drawn():
    shown = parsed(
        rendered("# T\n**b**, *i* [m](mailto:a@example.org)\n\n|a|b|\n|-|-|\n|`x|y`|z|\n\n1. a\n7. b")
    )
    assert (shown.h3.text, shown.strong.text, shown.em.text, shown.a.text) == ("T", "b", "i", "m")
    assert [cell.text for cell in shown("td")] == ["x|y", "z"]
    assert [item["value"] for item in shown("li")] == ["1", "7"]


def test_every_field_stays_text_under_a_policy_that_allows_no_request():
    texts = dict.fromkeys(
        ("question", "answer", "model", "notice", "takeaway", "branch", "role", "passage"), MARKUP
    )
    lists = {"highlights": (MARKUP,), "cited": (("javascript:x()", MARKUP), (f"https://{MARKUP}", ""))}
    steps = (Step("1", "call", MARKUP, MARKUP, error=MARKUP), Step("2", "user", MARKUP, MARKUP))
    a = texts | lists | {"files": {MARKUP: MARKUP}}
    shown = page(build("link>a>b", a=a, b={"steps": steps}, link={"url": f"javascript:{MARKUP}"}), MARKUP)
    assert not shown.select("script, img, link, [src], [onerror]") and shown.title.text == MARKUP
    assert all(each["href"].startswith(("#", "https://")) for each in shown("a"))
    assert shown.select_one("[http-equiv=Content-Security-Policy]")["content"].startswith(
        "default-src 'none';"
    )
    assert "url(" not in shown.style.text and "@import" not in shown.style.text


@pytest.mark.parametrize("only", [(), ("b", "d")])
def test_each_node_is_in_the_graph_and_the_thread_and_each_link_leads_somewhere(only):
    canvas = build("a>b>d a>c>d note>c d~b c!>e")
    shown = page(canvas, only=only)
    assert (
        len(shown("article"))
        == len(shown.select("nav a"))
        == len(shown.select(".solid"))
        == len(only or canvas.nodes)
    )
    assert all(shown.find(id=each["href"][1:]) for each in shown("a"))
    assert ("c." in shown.main.text, "(off)" in shown.main.text) == (not only, not only)


def test_markdown_keeps_the_nodes_that_a_reference_makes_a_loop_of():
    assert "> c." in canvas_markdown(build("a>b>c c~b"), "c")


def test_steps_are_folded_and_a_long_result_says_what_it_lacks():
    change = content("a")
    steps = (
        Step("1", "text", "Looking."),
        Step("2", "call", "make", "bash", "failed", result=keep(change.blobs, f"first{'x' * 9000}last")),
        Step("3", "user", "Not that."),
        Step("4", "text", "Done."),
    )
    change.put(change.nodes["a"].with_version(0, steps=steps))
    article = page(Canvas().apply(change)).article
    folded = article.details.extract()
    assert not folded.has_attr("open") and folded.summary.text == "1 tool call: 1 bash · 1 failed"
    assert all(each in folded.text for each in ("Looking.", "first", "5,009 characters left out", "last"))
    assert "Not that." in article.text and "Done." in article.text
