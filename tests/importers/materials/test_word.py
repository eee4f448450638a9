import io
import re
import zipfile

import pytest

from thoughtdag.importers.materials.reader import read_bytes
from thoughtdag.importers.materials.word import word_document

from .samples import archive
from .word_parts import cell, document, field, item, line, math, run, scheme, table

PICTURE = '<w:r><w:drawing><a:docPr descr="A [red] kite"/><a:blip/></w:drawing></w:r>'


def text_of(*body, **parts):
    return word_document(document("".join(body), **parts))[0]


@pytest.mark.parametrize(
    ("inner", "tex"),
    [
        ("<m:r><m:t>r=</m:t></m:r>" + math("f", num="5", den="n"), "r=5/n"),
        (math("f", num="1", den="2") + "<m:r><m:t>x</m:t></m:r>", r"\frac{1}{2}x"),
        (math("f", num="a+b", den="c"), r"\frac{a+b}{c}"),
        (math("sSup", e=math("d", e="a+b"), sup="2"), "(a+b)^2"),
        (math("sSubSup", e="x", sub="i", sup="-10"), "x_i^{-10}"),
        (math("rad", deg="3", e="x"), r"\sqrt[3]{x}"),
        (math("nary", naryPr='<m:chr m:val="∑"/>', sub="i=1", sup="n", e="i"), "∑_{i=1}^n i"),
        (math("func", fName="sin", e="θ"), "sin θ"),
        (math("acc", e="p"), r"\hat{p}"),
    ],
)
def test_an_equation_keeps_its_place_and_meaning(inner, tex):
    assert text_of(line("So ", f"<m:oMath>{inner}</m:oMath>", " holds.")) == f"So ${tex}$ holds."


@pytest.mark.parametrize(
    ("inner", "shown"),
    [
        (f'<w:fldSimple w:instr="SEQ Motion">{run("7")}</w:fldSimple>', "7"),
        (field("REF _Ref1", "2.1"), "2.1"),
        (field(field("MERGEFIELD sex", "f"), "Madam"), "Madam"),
        (field("XE kite"), ""),
        (field("AUTONUM"), "[Not read: field, AUTONUM]"),
        (field("FORMCHECKBOX", data="<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>"), "☒"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B1"/></w:r>', "±"),
        ('<w:r><w:sym w:font="Own" w:char="F041"/></w:r>', "[Not read: symbol]"),
        (run("m", '<w:rFonts w:ascii="Symbol"/>'), "μ"),
        (run("2", '<w:vertAlign w:val="subscript"/>'), "_2"),
        (run("n+1", '<w:vertAlign w:val="superscript"/>'), "^(n+1)"),
        (run("secret", "<w:vanish/>"), ""),
        ("<w:r><w:noBreakHyphen/></w:r>", "-"),
        (f"<w:dir><w:sdt><w:sdtContent>{run('in')}</w:sdtContent></w:sdt></w:dir>", "in"),
        (PICTURE, "[Not read: picture, A (red) kite]"),
        ('<w:r><w:object><a:OLEObject ProgID="Equation.3"/></w:object></w:r>', "[Not read: equation]"),
    ],
)
def test_what_stands_in_a_line_is_shown_or_marked(inner, shown):
    assert text_of(line("(", inner, ")")) == f"({shown})"


def test_readings_break_no_sentence():
    ruby = f"<w:r><w:ruby><w:rt>{run('やま')}</w:rt><w:rubyBase>{run('山')}</w:rubyBase></w:ruby></w:r>"
    assert text_of(line(ruby, "に登る")) == "山に登る [Readings: 山 やま]"


def test_a_text_box_is_read_once_after_its_paragraph():
    box = f"<w:txbxContent>{line('Keep dry')}{line('Keep cool')}</w:txbxContent>"
    choices = f"<mc:Choice><w:drawing>{box}</w:drawing></mc:Choice>"
    choices += f"<mc:Fallback><w:pict>{box}</w:pict></mc:Fallback>"
    drawn = f"<w:r><mc:AlternateContent>{choices}</mc:AlternateContent></w:r>"
    assert text_of(line(drawn, "Store it."), line("End")) == "Store it.\n\nKeep dry\n\nKeep cool\n\nEnd"


def test_notes_comments_and_margins_are_kept():
    text = text_of(
        line("Fee", '<w:r><w:footnoteReference w:id="9"/><w:commentReference w:id="0"/></w:r>'),
        '<w:sectPr><w:headerReference r:id="hdr"/><w:footerReference r:id="ftr"/></w:sectPr>',
        footnotes=f'<w:footnote w:id="9">{line("Net of tax.")}</w:footnote>',
        comments=f'<w:comment w:id="0" w:author="Ana">{line("Too low.")}</w:comment>',
        hdr=line("Draft"),
        ftr=line("Page ", field("PAGE", "1")),
    )
    assert text.split("\n\n") == [
        *("[Page header] Draft", "Fee[^1][^comment1]"),
        *("[^1] Net of tax.", "[^comment1] Ana: Too low."),
    ]


def test_numbers_go_on_past_other_text_until_a_list_restarts():
    body = item("a"), line("Text"), item("b"), line("Text"), item("c", id=2), item("d", id=3), item("e", id=3)
    text = text_of(*body, numbering=scheme(("decimal", "%1.")))
    assert text == "1. a\n\nText\n\n2. b\n\nText\n\n3. c\n1. d\n2. e"


def test_clauses_have_the_numbers_that_word_shows():
    numbering = scheme(
        ("upperRoman", "Article %1", '<w:start w:val="4"/>'),
        ("decimal", "%1.%2", "<w:isLgl/>"),
        ("lowerLetter", "(%3)"),
    )
    styles = (
        '<w:style w:styleId="Top"><w:name w:val="heading 1"/>'
        '<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
    )
    top = line('<w:pPr><w:pStyle w:val="Top"/></w:pPr>', "Rent")
    body = (
        top,
        item("Due", 1),
        item("cash", 2),
        item("card", 2),
        item("Late", 1),
        item("fee", 2),
        top,
        item("Due", 1),
    )
    assert text_of(*body, numbering=numbering, styles=styles).split("\n") == [
        *("# Article IV Rent", "", "- 4.1 Due", "  - (a) cash", "  - (b) card", "- 4.2 Late", "  - (a) fee"),
        *("", "# Article V Rent", "", "- 5.1 Due"),
    ]


def test_merged_cells_keep_values_under_their_headings():
    rows = table(
        ["Port", "Boat", "Crew"],
        [cell("Oban", '<w:vMerge w:val="restart"/>'), "Gull", "4"],
        [cell("", "<w:vMerge/>"), "Tern", "2"],
        [cell("All", '<w:gridSpan w:val="2"/>'), "6"],
        ['<w:trPr><w:gridBefore w:val="1"/></w:trPr>', "Spare", cell(table("ab", "cd"))],
    )
    assert text_of(rows).split("\n")[2:] == [
        *("| Oban | Gull | 4 |", "| Oban | Tern | 2 |"),
        *("| All | All | 6 |", "|  | Spare | a, b; c, d; |"),
    ]


def test_marks_and_tracked_changes_are_told():
    chart = '<w:r><w:drawing><a:chart r:id="sales"/></w:drawing></w:r>'
    change = f"<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{run('60')}</w:ins>"
    body = line(change, " days") + line(PICTURE, PICTURE) + line(chart)
    read = read_bytes(document(body, sales="<a:p><a:t>Sales</a:t></a:p>"), "a.docx")
    assert read.text.startswith("60 days") and read.text.endswith("[Not read: chart, Sales]")
    assert read.warnings == (
        "a.docx has tracked changes, and is read as if all were accepted.",
        "a.docx has 3 parts marked as not read: picture (2), chart (1).",
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: xml.encode("utf-16"),
        lambda xml: re.sub(r"\bw(?=[:=])", "ns0", xml),
        lambda xml: xml.replace("><w:", ">\r\n  <w:"),
        lambda xml: re.sub(r"schemas\.openxmlformats\.org/(\w+)/2006", r"purl.oclc.org/ooxml/\1", xml),
    ],
    ids=["UTF-16", "another prefix", "indented", "strict"],
)
def test_other_programs_ways_of_saving_read_the_same(change):
    equation = f"<m:oMath>{math('f', num='1', den='n')}</m:oMath>"
    data = document(item("a") + line("So ", equation) + item("b"), numbering=scheme(("decimal", "%1.")))
    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        saved = archive({name: change(parts.read(name).decode()) for name in parts.namelist()})
    assert word_document(saved)[0] == "1. a\n\nSo $1/n$\n\n2. b"
