"""This turns other people's text into HTML that runs nothing, fetches nothing and loses no sign."""

import html
import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_inline import StateInline, image

from ...core.base.text import visible

_LONGEST_MARKDOWN = 200_000  # characters; the parser is slow on some long texts
_DEEPEST = 16  # the parser drops what is nested deeper than 20
_ADDRESS = re.compile(r"(?i)https?://|mailto:")
_SIGNS = re.compile(r"\*+|_+")
_TABLE_ROW = re.compile(r"(?m)^[ >]*\|.*")
_CODE_SPAN = re.compile(r"(?<!`)(`++)[^`]++\1(?!`)")
# It stands for a pipe that must not split a cell. `visible` leaves no such character in a text.
_PIPE = "\x01"


def escaped(text: str) -> str:
    return html.escape(_shown(text))


def _shown(text: str) -> str:
    return visible(text.replace("\r\n", "\n"))


def plain(text: str) -> str:
    return f'<div class="plain" dir="auto">{escaped(text)}</div>'


def link(address: str, text: str) -> str:
    """It gives only the text, if the address is not of the web or of mail."""
    if not _ADDRESS.match(address):
        return escaped(text)
    return f'<a href="{escaped(address)}" rel="noreferrer">{escaped(text)}</a>'


def rendered(markdown: str) -> str:
    if len(markdown) > _LONGEST_MARKDOWN:
        return plain(markdown)
    blocks = _PARSER.parse(_TABLE_ROW.sub(_with_pipes_kept, _shown(markdown)))
    if any(block.level >= _DEEPEST for block in blocks):
        return plain(markdown)
    for block in blocks:
        if block.type in ("heading_open", "heading_close"):
            block.tag = f"h{min(6, int(block.tag[1]) + 2)}"  # the page has the first two levels
        elif block.type == "list_item_open" and block.info:
            block.attrSet("value", block.info)  # or the browser would number the items anew
        for token in block.children or ():
            if token.type == "link_open":
                token.attrSet("rel", "noreferrer")
    page: str = _PARSER.renderer.render(blocks, _PARSER.options, {})
    return f'<div class="prose" dir="auto">{page.replace(_PIPE, "|")}</div>'


def _with_pipes_kept(row: re.Match[str]) -> str:
    return _CODE_SPAN.sub(lambda span: re.sub(r"(?<!\\)\|", _PIPE, span[0]), row[0])


def _image_as_text(state: StateInline, silent: bool) -> bool:
    start = state.pos
    if not image(state, True):
        return False
    if not silent:
        state.pending += state.src[start : state.pos]
    return True


def _signs_as_text(state: StateInline, silent: bool) -> bool:
    """Only stars at the edge of a word are emphasis, so `2*3*4`, `**/*.py` and `__init__` stay whole."""
    if not (run := _SIGNS.match(state.src, state.pos, state.posMax)):
        return False
    before, after = state.src[run.start() - 1 : run.start()], state.src[run.end() : run.end() + 1]
    opens = before in " \t\n([\"'" and after not in "./"
    closes = after in " \t\n)]\"'.,:;!?" and before not in " /"
    if run[0][0] == "*" and (opens or closes or not (before + after).isascii()):
        return False
    if not silent:
        state.pending += run[0]
    state.pos = run.end()
    return True


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A table drops the cells that its header has no room for, so such a one stays as it was written."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    if not silent:
        rows = [state.src[state.bMarks[line] : state.eMarks[line]] for line in range(start, state.line)]
        widths = [len(escapedSplit(row.strip().removeprefix("|").removesuffix("|"))) for row in rows]
        if max(widths) > widths[0]:
            del state.tokens[first:]
            state.push("code_block", "code", 0).content = "\n".join(rows)
    return True


class _Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False, "breaks": True})
        # Each of these would swallow something: a backslash, an entity, a definition or an underline.
        self.enable("table").disable(["escape", "entity", "reference", "lheading"])
        self.inline.ruler.at("image", _image_as_text)
        self.inline.ruler.before("emphasis", "signs", _signs_as_text)
        self.block.ruler.at("table", _whole_table, {"alt": ["paragraph"]})

    def validateLink(self, url: str) -> bool:
        return bool(_ADDRESS.match(url))


_PARSER = _Parser()
