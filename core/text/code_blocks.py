"""An answer's fenced code blocks are numbered from 1, in the same way on screen and in commands."""

from typing import NamedTuple


class CodeBlock(NamedTuple):
    number: int
    info: str  # what follows the opening fence, such as `python` or `diff`
    text: str  # with its final newline


def code_blocks(answer: str) -> list[CodeBlock]:
    from markdown_it import MarkdownIt

    fences = [
        token for token in MarkdownIt("commonmark", {"html": False}).parse(answer) if token.type == "fence"
    ]
    return [CodeBlock(number, each.info.strip(), each.content) for number, each in enumerate(fences, 1)]
