import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from thoughtdag.core.base.paths import Paths
from thoughtdag.core.text.code_blocks import code_blocks
from thoughtdag.themes.palette import load_palette
from thoughtdag.tui.widgets.blocks import markdown
from thoughtdag.tui.widgets.document import render_block

WORDS = [
    "a",
    "word",
    "12",
    "3.5",
    "字",
    "。",
    " ",
    "  ",
    "\t",
    "\n",
    "\n\n",
    "\n    ",
    "\n- ",
    "\n+ ",
    "\n7. ",
]
SIGNS = [*"_\\$+=<>[](){}!&;~:/", "\n> ", "\n=\n", "$$", "&lt;", "<b>", "__", "~~", " * ", "2*3", "\n1) "]
MARKUP = ["*", "**", "`", "\n# ", "\n```", "\n---\n", "|", "\n|a|b|\n|-|-|\n|"]
FENCES = ["```", "````", "~~~", "```py", "- ```", "  ```", "> ```", "> x", "\t```", "x", "", "|a|\n|-|", "$$"]
WIDTHS = st.integers(2, 100)


def texts(parts):
    return st.lists(st.sampled_from(parts), max_size=60).map("".join)


@pytest.fixture(scope="module")
def palette():
    return load_palette(Paths.find(), "dark")


def strips(text, palette, width=60, **options):
    return [line for block in markdown(text, **options) for line in render_block(block, width, palette)]


def drawn(text, palette, width=60, **options):
    return [line.text.rstrip() for line in strips(text, palette, width, **options)]


def without(signs, text):
    return re.sub(rf"[\s{signs}]", "", text)


@settings(max_examples=300)
@given(texts(WORDS + SIGNS), WIDTHS)
def test_text_without_markup_is_drawn_as_written(palette, text, width):
    text = text.replace("~~~", "~ ~").replace("___", "_ _")
    shown = "".join(drawn(text, palette, width))
    # A quote's sign is repeated on each wrapped row.
    assert without(">", shown) == without(">", text)
    assert shown.count(">") >= text.count(">")


@settings(max_examples=500)
@given(texts(WORDS + SIGNS + MARKUP), WIDTHS)
def test_only_the_signs_of_markup_are_ever_taken_out(palette, text, width):
    text = text.replace("~~~", "~ ~").replace("___", "_ _")
    lost = Counter(text) - Counter("".join(drawn(text, palette, width)))
    assert set(lost) <= set(" \t\n*`#|-" + (">" if "```" in text else ""))


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4 and 2**3**4 and (a+b)**2 + (c+d)**2 and x ** y ** z",
        "__init__, a_b_c, _x_, ~~y~~ and f(*args, **kwargs), g(**a)(**b), {**a,**b}",
        r"\\server\share\_tmp and \d+\.\d+ and \*a\*",
        """src/**/a/**/b "**/a","**/b" **/*.py *foo* '**', '**' /** doc **/""",
        "2. a\n5. b\n9. c\n\n1989. Wall\n1) x\n007. y",
        "+ 1\n- 2\n* 3\n> 4\n>= 5\n>>> 6",
        "E\n=\nmc^2\n---\n#1 and #",
        r"\(a **b** \{c\}\) and $\bar{a}_{i} **b** c$ and $$a **b** c$$",
        "$$\n# a\n\n---\n**b** \\\\ `c`\n$$",
        "\\[\nf(x)\n- g(x)\n|a|\n|-|\n\\]",
        "<div>x</div> <!-- x --> &lt; &#27; [b]x[/b] :smile:\n[x]: http://y",
        "[a](http://b/**c**/%20_d_) ![e](f.png 'g')",
        "Code:\n\n    # a **b** `c`",
    ],
)
def test_what_may_not_be_markup_stays(palette, text):
    assert drawn(text, palette, 100) == text.split("\n")


@pytest.mark.parametrize(
    ("text", "bold"),
    [
        ("**注意：**先备份数据。", ["注意："]),
        ("请用**「只读」**模式和**「离线」**模式。", ["「只读」", "「离线」"]),
        ("**$5** or **$10**, **A**/**B** and (***c***)", ["$5", "$10", "A", "B", "c"]),
        ("- **Note:**this and **`x`**", ["Note:", "x"]),
        ("## Title", ["Title"]),
    ],
)
def test_clear_markup_becomes_style(palette, text, bold):
    (line,) = strips(text, palette)
    assert [segment.text for segment in line if segment.style.bold] == bold
    assert not set(line.text) & set("*`#")


def test_a_list_item_hangs_behind_its_number(palette):
    assert drawn("12. one two three", palette, 12) == ["12. one two", "    three"]


def test_a_table_keeps_pipes_in_code_and_cells_beyond_its_headings(palette):
    assert drawn("| a | n |\n|---|--:|\n| `x|y` | 1 | more |\n| $|z|$ | 20 |", palette) == [
        "a     │  n │",
        "──────┼────┼─────",
        "x|y   │  1 │ more",
        "$|z|$ │ 20 │",
    ]


def test_a_table_that_does_not_fit_becomes_records(palette):
    table = "|Region|January|February|\n|-|-|-|\n|North|1201|1208|\n|South|7||"
    assert drawn(table, palette, 20) == [
        *("Region    North", "January   1201", "February  1208", "─" * 20),
        *("Region    South", "January   7", "February"),
    ]


@given(
    st.lists(st.lists(st.integers(-(10**8), 10**8), min_size=1, max_size=15), min_size=1),
    st.integers(12, 100),
)
def test_no_number_in_a_table_is_lost_or_broken(palette, rows, width):
    table = "|a|b|\n|-|-|\n" + "\n".join("|" + "|".join(f"约{n:,}元" for n in row) + "|" for row in rows)
    shown = re.findall(r"-?[\d,]+", "\n".join(drawn(table, palette, width)))
    assert sorted(shown) == sorted(f"{n:,}" for row in rows for n in row)


@pytest.mark.smoke
def test_a_long_fence_and_a_long_table_keep_every_line(palette):
    code = [f"*line_{n}*" for n in range(200)]
    assert [line.strip() for line in drawn("\n".join(["```", *code, "```"]), palette)[1:]] == code
    table = "\n".join(drawn("|a|b|\n|-|-|\n" + "".join(f"|r{n}|x|\n" for n in range(200)), palette))
    assert re.findall(r"r\d+", table) == [f"r{n}" for n in range(200)]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FENCES), max_size=30), st.sampled_from(["\n", "\r\n"]))
def test_the_numbers_on_screen_are_those_of_the_code_blocks(palette, lines, newline):
    text = newline.join(lines)
    headers = re.findall(r"(\d+) (\w*) ?─", "\n".join(drawn(text, palette, first=1)))
    assert headers == [(str(block.number), block.info) for block in code_blocks(text)]


def test_a_header_has_a_number_only_when_asked(palette):
    assert drawn("```python\nx\n```", palette, 12, first=1) == ["1 python ───", "  x"]
    assert drawn("```python\nx\n```", palette, 12) == ["python ─────", "  x"]


def test_a_wrapped_line_of_code_is_marked_and_keeps_its_indent_and_spaces(palette):
    assert drawn("```\n  abcdefgh  ij\n```", palette, 12)[1:] == ["    abcdefgh", "↳     ij"]


@given(texts(["a", "字", "é", "👩‍💻", "(", "'", "x" * 900]), st.integers(8, 60), st.sampled_from(["", "js"]))
def test_wrapped_code_joins_up_again(palette, line, width, language):
    rows = strips(f"```{language}\n{line}\n```", palette, width)[1:]
    assert "".join(row.text[2:].rstrip() for row in rows) == line
    assert [row.text[0] for row in rows] == [" "] + ["↳"] * (len(rows) - 1)
    assert {cell_len(row.text) for row in rows} == {width}


def colour_of(word, lines):
    return next(segment.style.color for line in lines for segment in line if word in segment.text)


def test_code_and_diffs_are_coloured(palette):
    lines = strips("```diff\n-old\n+new\n```\n```python\nreturn 'text'\n```", palette)
    assert (colour_of("old", lines), colour_of("new", lines)) == (palette.error.color, palette.good.color)
    assert colour_of("return", lines) != colour_of("text", lines)


def test_a_string_keeps_its_colour_from_one_block_to_the_next(palette):
    lines = strips('```python\nx = """first\n' + "more\n" * 100 + 'last"""\nafter\n```', palette)
    assert colour_of("first", lines) == colour_of("last", lines) != colour_of("after", lines)


def test_a_growing_answer_keeps_its_earlier_blocks():
    text = "One.\n\n```py\n" + "x = 1\n" * 100 + "```\n\n" + "- item\n" * 100
    whole = set(markdown(text, first=1))
    assert all(set(markdown(text[:end], first=1)[:-2]) <= whole for end in range(len(text)))
