"""An answer's fenced code blocks are numbered from 1, in the same way on screen and in commands."""

# A Markdown parser is not used, since it changes tabs and NULs, and is too slow for an answer that streams.
# The rules are CommonMark's, but more lenient about indents, which models often get wrong inside lists.

import re
from collections.abc import Iterator
from typing import NamedTuple

_OPENER = re.compile(
    r"^((?:[ \t>]|[-+*][ \t]|[0-9]{1,9}[.)][ \t]){0,80}+)(`{3,}+(?=[^`\n]*+$)|~{3,}+)(.*)\n?", re.MULTILINE
)


class CodeBlock(NamedTuple):
    number: int
    info: str  # what follows the opening fence, such as `python` or `diff`
    text: str  # with its final newline


class Fence(NamedTuple):
    block: CodeBlock
    prefix: str  # the indent, list markers and quote signs before the opening fence
    start: int  # where it stands in the answer, with both fence lines
    end: int


def code_blocks(answer: str) -> list[CodeBlock]:
    return [fence.block for fence in fences(answer)]


def without_markers(prefix: str) -> str:
    """Returns what the later lines of a list item or a quote start with."""
    return re.sub(r"[^>\t]", " ", prefix)


def fences(answer: str) -> Iterator[Fence]:
    number = end = 0
    while opener := _OPENER.search(answer, end):
        prefix, _, info = opener.groups()
        text, end = _body(answer, opener)
        if info.endswith("\r"):  # A CR belongs to the code only where the fence's own line has none.
            text = text.replace("\r\n", "\n").removesuffix("\r")
        if text and not text.endswith("\n"):
            text += "\n"
        number += 1
        yield Fence(CodeBlock(number, info.strip(), text), prefix, opener.start(), end)


def _body(answer: str, opener: re.Match[str]) -> tuple[str, int]:
    """Returns the code without its container's margin, and where the block ends."""
    prefix, fence, start = opener[1], opener[2], opener.end()
    quotes = rf"(?:[ \t]*+> ?+){{{prefix.count('>')}}}"
    indent = without_markers(prefix).rpartition(">")[2]
    indent = indent.removeprefix(" ") if ">" in prefix else indent
    width = len(indent.expandtabs(4))
    closer = rf"{quotes}(?: {{0,{width + 3}}}|{indent}){fence[0]}{{{len(fence)},}}+[ \t\r]*+$\n?"
    endings = [closer]
    if ">" in prefix:
        endings.append(rf"(?!{quotes})")
    following = _OPENER.search(answer, start) if width > 1 else None
    if width > 1 and not (following and _line_start(closer).match(answer, following.start())):
        # A fence that was left open in a list item ends with the item.
        endings.append(rf"(?={quotes}\S)")
    ending = _line_start("|".join(endings)).search(answer, start)
    stop, end = ending.span() if ending else (len(answer), len(answer))
    text = answer[start:stop]
    return _line_start(rf"{quotes}(?:{indent}| {{0,{width}}})").sub("", text) if prefix else text, end


def _line_start(pattern: str) -> re.Pattern[str]:
    return re.compile(f"^(?:{pattern})", re.MULTILINE)
