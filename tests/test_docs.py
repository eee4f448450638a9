"""The manual names only what exists."""

import re
import shlex
from functools import cache
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from tests import reference
from tests.reference import ROOT, check_page
from thoughtdag.cli.catalogue import parser_of, split_at_command, summaries, top_parser

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
parser = cache(parser_of)

_PROGRAM = re.compile(r"(?:^|[|;&(↗]|\$ )\s*(?:[A-Z_]+=\S*\s+)*(?:thoughtdag|tdag)(?=\s|$)")
_WORDS = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|(?!\s#|\s\d>)[^|;&<>()"'])*""")
_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
# Read only to recognise a terminal, or part of the protocol of completion.
NO_SETTINGS = {"STY", "TERM_PROGRAM", "COMP_LINE", "COMP_POINT", "ORT_DISABLE_TELEMETRY"}


@cache
def tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text())
    return [token for block in blocks for token in (block, *(block.children or ()))]


def anchors(page):
    """As GitHub makes them from headings."""
    found = []
    for token, title in zip(tokens(page), tokens(page)[1:], strict=False):
        if token.type == "heading_open":
            text = "".join(each.content for each in title.children)
            found.append(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-"))
    return {f"{name}-{index}".removesuffix("-0") for name in found for index in range(found.count(name))}


def command_lines(text):
    """The words of each call of ours in a shell script, without what the shell takes for itself."""
    for line in text.replace("\\\n", " ").splitlines():
        for start in () if line.lstrip().startswith("#") else _PROGRAM.finditer(line):
            yield shlex.split(_WORDS.match(line, start.end())[0])


def flags_of(name):
    return set(parser(name)._option_string_actions)


def test_the_commands_page_is_up_to_date(request):
    check_page(request, "commands.md", reference.commands())


def test_the_config_page_is_up_to_date(request):
    check_page(request, "config.md", reference.configuration())


def test_the_page_for_scripts_covers_every_command():
    page = tokens(ROOT / "docs/scripting.md")
    named = {each.content.split()[0] for each in page if each.type == "code_inline"}
    assert summaries().keys() - named == set()


def test_every_argument_has_a_help_text():
    for name in summaries():
        assert parser(name).format_help()
        assert [each.dest for each in parser(name)._actions if not each.help] == [], name


def test_every_variable_that_is_read_is_listed():
    pattern = r"""\b(TDAG_[A-Z_]+)|environ(?:\.get\(|\[)"([A-Z]\w+)"|"([A-Z]\w+)" in os\.environ"""
    packages = ("core", "importers", "services", "tui", "cli", "themes")
    source = "".join(path.read_text() for name in packages for path in (ROOT / name).rglob("*.py"))
    read = {"".join(groups) for groups in re.findall(pattern, source)}
    assert read - NO_SETTINGS - reference.variables().keys() == set()
    assert {name for name in reference.VARIABLES if name.startswith("TDAG_")} <= read


@each_page
def test_links_lead_somewhere(page):
    dead = []
    for token in tokens(page):
        address = unquote(token.attrs.get("href") or token.attrs.get("src") or "")
        if address and not re.match(r"[a-z]+:", address):
            path, _, anchor = address.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append(address)
    assert dead == []


@each_page
def test_commands_in_blocks_parse(page, capsys):
    refused = []
    for block in (token.content for token in tokens(page) if token.type == "fence"):
        for words in command_lines(block):
            head, rest = split_at_command(words)
            try:
                name = top_parser().parse_args(head).command
                parser(name).read(rest) if name in summaries() else top_parser().error("no such command")
            except SystemExit as ending:
                if ending.code:  # --help ends with 0
                    refused.append((shlex.join(words), capsys.readouterr().err.splitlines()[-1]))
    assert refused == []


@each_page
def test_commands_and_flags_in_the_text_exist(page):
    everywhere = set(top_parser()._option_string_actions).union(*map(flags_of, summaries()))
    unknown = []
    for code in (token.content for token in tokens(page) if token.type == "code_inline"):
        first, _, rest = (bare := re.sub(r"^(?:thoughtdag|tdag) ", "", code)).partition(" ")
        if first in summaries():
            known = flags_of(first)
        elif first.startswith("-") or (bare != code and not first.islower()):
            known = everywhere
        else:
            # Another program's line, unless it has our name before it or our placeholders after it.
            unknown += [code] * bool(
                bare != code or (first.islower() and re.match(r"(CANVAS|SESSION)\b", rest))
            )
            continue
        unknown += [f"{flag} in `{code}`" for flag in _FLAG.findall(bare) if flag not in known]
    assert unknown == []


def test_a_script_is_read_as_a_shell_reads_it():
    script = """id=$(thoughtdag ask c "a | b #1" --json | jq -r .id)  # then tdag
        echo hi | A=b tdag note c - \\\n --to "$id" 2> log
        eval "$(thoughtdag completion bash)"
        pipx install thoughtdag-tui; cd thoughtdag"""
    expected = [["ask", "c", "a | b #1", "--json"], ["note", "c", "-", "--to", "$id"], ["completion", "bash"]]
    assert list(command_lines(script)) == expected
