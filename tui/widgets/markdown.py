"""This renders Markdown so that nothing that was written disappears. It is imported on first use."""

from collections.abc import Iterator
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.style import Style
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from ...themes.palette import Palette

# Rich drops HTML and link definitions, and entities would bring control characters back.
_PARSER = (
    MarkdownIt("commonmark", {"html": False, "maxNesting": 60})
    .enable(["strikethrough", "table"])
    .disable(["entity", "image", "reference"])
)


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        self.text.justify = "left"
        yield self.text


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        background = console.get_style("markdown.code_block").bgcolor
        yield Syntax(
            str(self.text).rstrip(),
            self.lexer_name,
            theme=self.theme,
            word_wrap=True,
            padding=(0, 1),
            background_color=background.name if background else "default",
        )


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class Prose(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, source: str, palette: Palette) -> None:
        super().__init__("", code_theme=palette.code, style=palette.text, hyperlinks=False)
        self.parsed = _PARSER.parse(source)
        for token in self.parsed:
            for child in token.children or ():
                if child.type == "softbreak":  # a model means the line breaks that it writes
                    child.type = "hardbreak"


def markdown_theme(palette: Palette) -> Theme:
    styles = {
        **dict.fromkeys(("h1", "h2", "h3", "table.header"), palette.heading),
        **dict.fromkeys(("h4", "h5", "h6"), palette.strong),
        **dict.fromkeys(("item.bullet", "item.number", "link"), palette.accent),
        **dict.fromkeys(("hr", "table.border"), palette.border),
        **dict.fromkeys(("block_quote", "link_url"), palette.muted),
        "code": palette.reference,
        "code_block": Style(bgcolor=palette.surface),
    }
    return Theme({f"markdown.{name}": style for name, style in styles.items()})
