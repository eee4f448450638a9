import pytest
from hypothesis import given
from hypothesis import strategies as st

from thoughtdag.core.text.code_blocks import code_blocks

CONTAINERS = [("", ""), ("- ", "  "), ("10. ", "    "), ("> ", "> "), ("> 1. ", ">    "), ("- > ", "  > ")]
CONTAINERS += [("- a\n\n  ", "  "), ("- a\n\t", "\t"), ("> > ", "> > ")]
LINES = st.lists(
    st.sampled_from(["", " ", "\tx\t", "  y  ", "> z", "- w", "```", "~~~", "```py", "\0", "a\rb"])
)


@given(
    st.lists(st.tuples(st.sampled_from(CONTAINERS), st.sampled_from(["````", "~~~~"]), LINES), min_size=1),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_code_comes_back_exactly_as_it_was_written(blocks, newline, closed):
    answer = []
    for (first, later), fence, lines in blocks:
        answer += ["", "Then:", "", f"{first}{fence}py", *(later + line for line in [*lines, fence])]
    text = "\n".join(answer if closed else [*answer[:-1], ""]).replace("\n", newline)
    assert code_blocks(text) == [
        (number, "py", "".join(f"{line}\n" for line in lines))
        for number, (_, _, lines) in enumerate(blocks, 1)
    ]


@pytest.mark.parametrize(
    ("answer", "texts"),
    [
        ("```\nx", ["x\n"]),
        ("```\n```", [""]),
        ("```x``` is a span", []),
        ("```diff\n-a\r\n+b\r\n```", ["-a\r\n+b\r\n"]),
        ("```\n    ```\n    x\n    ```\n```", ["    ```\n    x\n    ```\n"]),
        ("> ```\n> a\n>\nafter\n```\nb\n```", ["a\n\n", "b\n"]),
        ("1. ```\n   a\n2. ```sh\n   b\n   ```", ["a\n", "b\n"]),
        ("1. Run:\n   ```\nflush left\n   ```\nafter", ["flush left\n"]),
        ("- ```make\n  a:\n  \tb\n  ```", ["a:\n\tb\n"]),
    ],
)
def test_where_a_block_ends(answer, texts):
    assert [block.text for block in code_blocks(answer)] == texts
