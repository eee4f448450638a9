"""This check needs no expected text: the words of a format's plainest extraction must be in ours."""

import json
import re
import zipfile
from collections import Counter
from html import unescape

import pytest
from lxml import html

from tests.shared import SHARED, needs_shared
from thoughtdag.importers.materials.notebooks import notebook
from thoughtdag.importers.materials.web_pages import web_page
from thoughtdag.importers.materials.word import word_document

from .samples import PROSE
from .word_parts import document, field, line, math, table


def of_word(path):
    with zipfile.ZipFile(path) as archive:
        names = [
            name for name in archive.namelist() if re.match(r"word/(document|\w+notes|comments)\.", name)
        ]
        source = "".join(archive.read(name).decode() for name in names)
    source = re.sub(r"(?s)<mc:Fallback>.*?</mc:Fallback>", "", source)
    pieces = re.findall(
        r"<[wm]:t(?: [^>]*)?>([^<]*)|</w:p>|<w:(?:tab|br)\b|</?m:(?!r\b|t\b|rPr|sty|nor)\w+>", source
    )
    return unescape("".join(each or " " for each in pieces)), word_document(path.read_bytes())[0]


def of_page(path):
    """Menus are left out on purpose, so it is the article that is compared."""
    page = html.fromstring(path.read_bytes(), parser=html.HTMLParser(encoding="utf-8"))
    article = (page.xpath("//article") or page.xpath("//main") or [page])[0]
    unread = " or ".join(f"ancestor::{tag}" for tag in ("script", "style", "nav", "footer"))
    return " ".join(article.xpath(f".//text()[not({unread})]")), web_page(path.read_text())[1]


def of_notebook(path):
    cells = json.loads(path.read_text())["cells"]
    printed = [output.get("text", "") for cell in cells for output in cell.get("outputs", ())]
    return " ".join(map("".join, [cell["source"] for cell in cells] + printed)), notebook(path.read_text())


READERS = {".docx": of_word, ".html": of_page, ".ipynb": of_notebook}


def share_kept(path):
    plain, ours = (Counter(re.findall(r"\d+|[^\W\d_]+", text)) for text in READERS[path.suffix](path))
    return (plain & ours).total() / plain.total()


@needs_shared
@pytest.mark.parametrize("suffix", READERS)
def test_real_files_keep_their_words_and_numbers(suffix):
    shares = {path.name: share_kept(path) for path in (SHARED / "data/documents").glob(f"*{suffix}")}
    assert min(shares.values()) >= 0.99, shares


def test_a_made_document_keeps_its_words_and_numbers(tmp_path):
    equation = f"<m:oMath>{math('f', num='12', den='depth')}</m:oMath>"
    body = line(PROSE, equation, field("SEQ Tide", "3")) + table("ab", "12")
    (path := tmp_path / "a.docx").write_bytes(document(body))
    assert share_kept(path) == 1
