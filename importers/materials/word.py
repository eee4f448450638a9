"""This turns a Word document into Markdown. It runs only in a child process.

Mammoth reads paragraphs, emphasis and tables, and skips most else without a trace. So everything else is
first rewritten as the plain runs and paragraphs that a person sees.
"""

import io
import posixpath
import re
import zipfile
from collections import Counter
from copy import deepcopy
from typing import Any

import mammoth
from lxml import etree
from mammoth.docx.dingbats import dingbats

from . import formulas
from .limits import WORD_UNREAD
from .marks import mark
from .markup import markdown, parse
from .numerals import numeral
from .word_numbering import LEVELS, Numbering, Styles, W, is_on, number, value

_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(wordprocessingml|officeDocument|drawingml)/")
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_WRAPPERS = ("fldSimple", "hyperlink", "smartTag", "customXml", "dir", "bdo", "sdt", "sdtContent")
_SILENT_FIELDS = re.compile(
    r"(?i)\s*(?:$|(?:XE|T[AC]|RD|SET|ASK|IF|PRIVATE|ADVANCE|ADDIN|HYPERLINK|\w*PAGES?|FORM\w+)\b|SEQ.*\\h)"
)
_COLUMNS = 63  # the most that Word allows
_STYLE_MAP = "\n".join(
    [
        "r.label => span.label",
        *(f"p.item{depth} => {'ul > li > ' * depth}ul > li:fresh" for depth in range(LEVELS)),
    ]
)


class _Package:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._names = {name.replace("\\", "/").lower(): name for name in self._archive.namelist()}
        self.main = self._targets("").get("officeDocument", "word/document.xml")
        self._related = self._targets(self.main)

    def xml(self, name: str) -> Any:
        """A part that is missing, or is no XML, reads as an empty one."""
        name = name.lower()
        if name not in self._names or not name.endswith((".xml", ".rels")) or name.startswith(WORD_UNREAD):
            return etree.Element("missing")
        source = self._archive.read(self._names[name])
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(_STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", source), parser)

    def part(self, kind_or_id: str) -> Any:
        return self.xml(self._related.get(kind_or_id, f"word/{kind_or_id}.xml"))

    def _targets(self, name: str) -> dict[str, str]:
        folder, file = posixpath.split(name)
        targets = {}
        for each in self.xml(posixpath.join(folder, "_rels", f"{file}.rels")):
            target = posixpath.normpath(posixpath.join("/", folder, each.get("Target", ""))).lstrip("/")
            targets[each.get("Id")] = targets[each.get("Type", "").rpartition("/")[2]] = target
        return targets


def word_document(data: bytes) -> tuple[str, bool]:
    """Returns its text, and whether it has tracked changes, which are read as accepted."""
    package = _Package(data)
    document = package.xml(package.main)
    if (body := document.find(f"{W}body")) is None:
        raise ValueError("its main part is missing")
    _add_margins(body, package)
    tracked = _accept_changes(body)
    _add_notes(body, package)
    tracked |= _accept_changes(body)
    _replace_drawings(body, package)
    _replace_signs(body)
    _replace_equations(body)
    _replace_fields(body)
    _unwrap(body)
    _replace_ruby(body)
    _fill_rows(body)
    _number(body, Styles(package.part("styles")), package.part("numbering"))
    page = parse(_html(document))
    for label in page.xpath("//li/span[@class='label']"):
        label.getparent().set("data-label", label.text_content())
        label.drop_tree()
    for cell in page.xpath("//table[tr[2]]/tr[1][td[2]]/td"):
        cell.tag = "th"
    return markdown(page), tracked


def _html(document: Any) -> str:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", etree.tostring(document))
    return str(mammoth.convert_to_html(packed, style_map=_STYLE_MAP, external_file_access=False).value)


def _element(name: str, *children: Any, val: str | None = None) -> Any:
    element = etree.Element(W + name, {} if val is None else {f"{W}val": val})
    element.extend(children)
    return element


def _text(text: str) -> Any:
    element = _element("t")
    element.text = text
    return element


def _run(text: str) -> Any:
    return _element("r", _text(text))


def _all(root: Any, *names: str) -> list[Any]:
    return list(root.iter(*(W + name for name in names)))


def _words(element: Any) -> str:
    return "".join(each.text or "" for each in element.iter("{*}t"))


def _replace(old: Any, *new: Any) -> None:
    for each in new:
        old.addprevious(each)
    old.getparent().remove(old)


def _prefix(paragraph: Any, run: Any) -> None:
    paragraph.insert(0 if paragraph.find(f"{W}pPr") is None else 1, run)


def _labelled(label: str, holder: Any) -> list[Any]:
    blocks = [deepcopy(each) for each in holder]
    if not blocks or blocks[0].tag != f"{W}p":
        return [_element("p", _run(label)), *blocks]
    _prefix(blocks[0], _run(f"{label} "))
    return blocks


def _add_margins(body: Any, package: _Package) -> None:
    """Each header and footer is given once, unless it only counts the pages."""
    seen, headers = set(), []
    for reference in _all(body, "headerReference", "footerReference"):
        part = package.part(reference.get(f"{_RELATION}id", ""))
        watermarks = [each.get("string", "") for each in part.iter("{*}textpath")]
        words = " ".join([_words(part), *watermarks]).strip()
        is_counter = "PAGE" in etree.tostring(part, encoding="unicode") and re.fullmatch(
            r"(?i)(?:page)?\W*+\d{0,3}\W*+(?:of\W*+)?\d{0,3}\W*+", words
        )
        if not words or is_counter or words in seen:
            continue
        seen.add(words)
        if reference.tag == f"{W}headerReference":
            headers += _labelled("[Page header]", part)
        else:
            body.extend(_labelled("[Page footer]", part))
    body[:0] = headers


def _accept_changes(body: Any) -> bool:
    """It also drops hidden text, and the copy of each drawing that is kept for older programs."""
    for choices in reversed(list(body.iter("{*}AlternateContent"))):
        readable = (each for each in choices if _words(each) or each.find(f".//{W}drawing") is not None)
        _replace(choices, *next(readable, choices[-1] if len(choices) else ()))
    changes = _all(body, "ins", "del", "moveFrom", "moveTo")
    for change in changes:
        holder = change.getparent()
        if change.tag in (f"{W}ins", f"{W}moveTo"):
            _replace(change, *change)
        elif holder.tag == f"{W}trPr" and holder.getparent().getparent() is not None:
            _replace(holder.getparent())
        elif holder.tag == f"{W}rPr":
            change.tag = f"{W}del"  # Mammoth joins a paragraph whose end is deleted to the next.
        else:
            _replace(change)
    for run in _all(body, "r"):
        if is_on(run, "rPr/vanish") and run.find(f"{W}fldChar") is None:
            run[:] = run.findall(f"{W}commentReference")
    return bool(changes)


def _add_notes(body: Any, package: _Package) -> None:
    counts: Counter[str] = Counter()
    # A footnote can have a comment, so comments come last.
    for kind in ("footnote", "endnote", "comment"):
        notes = {each.get(f"{W}id"): each for each in package.part(f"{kind}s")}
        first = number(value(body, f"sectPr/{kind}Pr/numStart"), 1)
        for reference in _all(body, f"{kind}Reference"):
            if (note := notes.pop(reference.get(f"{W}id"), None)) is None:
                _replace(reference, _text(mark(kind)))
                continue
            # A note with a sign of its own, such as a star, takes no number from the others.
            series = "note" if reference.get(f"{W}customMarkFollows") in ("1", "true", "on") else kind
            place = first + counts[series]
            counts[series] += 1
            names = {"footnote": str(place), "endnote": numeral(place, "lowerRoman")}
            label = f"[^{names.get(series, f'{series}{place}')}]"
            _replace(reference, _text(label))
            author = note.get(f"{W}author")
            body.extend(_labelled(f"{label} {author}:" if author else label, note))


def _replace_drawings(body: Any, package: _Package) -> None:
    for drawing in reversed(_all(body, "drawing", "pict", "object")):
        paragraph = next(drawing.iterancestors(f"{W}p"), None)
        boxes = _all(drawing, "txbxContent")
        if paragraph is not None:
            for block in reversed([block for box in boxes for block in box]):
                paragraph.addnext(block)
        shown = _shown(drawing, bool(boxes), package)
        _replace(drawing, _text(shown))
    for chunk in _all(body, "altChunk", "subDoc"):
        run = _run(mark("embedded document"))
        _replace(chunk, run if chunk.tag == f"{W}subDoc" else _element("p", run))


def _shown(drawing: Any, has_text: bool, package: _Package) -> str:
    def attribute(tag: str, name: str) -> str:
        return next(filter(None, (each.get(name) for each in drawing.iter(f"{{*}}{tag}"))), "")

    said = attribute("docPr", "descr") or attribute("docPr", "title") or attribute("shape", "alt")
    if program := attribute("OLEObject", "ProgID"):
        return mark("equation") if program.startswith("Equation") else mark("embedded object", program)
    for kind, id in (
        ("chart", attribute("chart", f"{_RELATION}id")),
        ("diagram", attribute("relIds", f"{_RELATION}dm")),
    ):
        if id:
            labels = filter(None, map(_words, package.part(id).iter("{*}p")))
            return mark(kind, "; ".join(labels) or said)
    if next(drawing.iter("{*}blip", "{*}imagedata"), None) is not None:
        return mark("picture", said)
    if lettering := attribute("textpath", "string"):
        return lettering
    is_rule = attribute("rect", "{urn:schemas-microsoft-com:office:office}hr")
    return "" if has_text or is_rule else mark("drawing", said)


def _replace_signs(body: Any) -> None:
    """A font of signs shows μ where the file holds m."""
    for sign in _all(body, "sym"):
        code = sign.get(f"{W}char", "")
        found = re.fullmatch(r"(?i)(?:f0|00)?([0-9a-f]{2})", code)
        point = dingbats.get((sign.get(f"{W}font"), int(found[1], 16))) if found else None
        if point is None and re.fullmatch(r"(?i)[1-9a-c][0-9a-f]{3}", code):
            point = int(code, 16)
        _replace(sign, _text(chr(point) if point else mark("symbol")))
    for fonts in _all(body, "rFonts"):
        font = fonts.get(f"{W}ascii")
        if (font, ord("a")) in dingbats:
            for text in fonts.getparent().getparent().findall(f"{W}t"):
                points = (ord(each) - 0xF000 if each >= "\uf000" else ord(each) for each in text.text or "")
                signs = zip(points, text.text or "", strict=True)
                text.text = "".join(chr(dingbats.get((font, point), ord(each))) for point, each in signs)
    for gap in _all(body, "cr", "br"):
        _replace(gap, _element("br"))
    for gap in _all(body, "ptab"):
        gap.tag = f"{W}tab"
    for hyphen in _all(body, "noBreakHyphen"):
        _replace(hyphen, _text("-"))
    etree.strip_elements(body, f"{W}softHyphen")
    for strike in _all(body, "dstrike"):
        strike.tag = f"{W}strike"


def _replace_equations(body: Any) -> None:
    for math in reversed(list(body.iter("{*}oMath"))):
        display = math.getparent().tag.endswith("}oMathPara")
        text = formulas.delimited(formulas.from_word(math), display)
        _replace(math, _run(f" {text} " if display else text))
    for group in list(body.iter("{*}oMathPara")):
        runs = group.findall(f"{W}r")
        _replace(group, *(runs if group.getparent().tag == f"{W}p" else [_element("p", *runs)]))


def _replace_fields(body: Any) -> None:
    """A field shows its last result. One that has none is worked out by Word, and gets a mark."""
    for field in _all(body, "fldSimple"):
        code = field.get(f"{W}instr", "")
        if not _words(field) and not _SILENT_FIELDS.match(code):
            field.append(_run(mark("field", code)))
    fields: list[_Field] = []
    for each in _all(body, "fldChar", "instrText", "t"):
        step = each.get(f"{W}fldCharType")
        if step == "begin":
            fields.append(_Field(each))
        elif not fields:
            continue
        elif step == "separate":
            fields[-1].separated = True
        elif step == "end":
            field = fields.pop()
            for text in field.operands:
                text.text = ""
            if not field.has_result and all(outer.separated for outer in fields):
                each.addprevious(_text(field.shown()))
        elif each.tag == f"{W}instrText":
            fields[-1].code += each.text or ""
        elif unfinished := [field for field in fields if not field.separated]:
            unfinished[-1].operands.append(each)
        else:
            for field in fields:
                field.has_result = True
    etree.strip_elements(body, f"{W}fldChar", f"{W}instrText")


class _Field:
    def __init__(self, start: Any) -> None:
        self.start = start
        self.code = ""
        self.operands: list[Any] = []  # the results of fields within its code, which are not shown
        self.separated = False
        self.has_result = False

    def shown(self) -> str:
        if (box := self.start.find(f"{W}ffData/{W}checkBox")) is not None:
            return "☒" if is_on(box, "checked" if value(box, "checked") else "default") else "☐"
        if (menu := self.start.find(f"{W}ffData/{W}ddList")) is not None:
            entries = dict(enumerate(each.get(f"{W}val", "") for each in menu.findall(f"{W}listEntry")))
            return str(entries.get(number(value(menu, "result") or value(menu, "default")), ""))
        return "" if _SILENT_FIELDS.match(self.code) else mark("field", self.code)


def _unwrap(body: Any) -> None:
    etree.strip_elements(body, f"{W}sdtPr", f"{W}sdtEndPr", f"{W}bookmarkStart", f"{W}bookmarkEnd")
    etree.strip_tags(body, *(W + name for name in _WRAPPERS))


def _replace_ruby(body: Any) -> None:
    """Readings follow their paragraph's text, so that they break no sentence."""
    for paragraph in dict.fromkeys(next(each.iterancestors(f"{W}p"), body) for each in _all(body, "ruby")):
        readings = []
        for ruby in _all(paragraph, "ruby"):
            base, reading = ("".join(map(_words, _all(ruby, name))) for name in ("rubyBase", "rt"))
            readings.append(f"{base} {reading}")
            _replace(ruby, _text(base))
        paragraph.append(_run(f" [Readings: {', '.join(dict.fromkeys(readings))}]"))


def _fill_rows(body: Any) -> None:
    """A row may start some columns in, and an old document merges its cells sideways one by one."""
    for span in _all(body, "gridSpan"):
        span.set(f"{W}val", str(min(max(number(span.get(f"{W}val", "")), 1), _COLUMNS)))
    for row in _all(body, "tr"):
        for _ in range(min(number(value(row, "trPr/gridBefore")), _COLUMNS)):
            row.insert(0, _element("tc"))
        for cell in row.findall(f"{W}tc")[1:]:
            if value(cell, "tcPr/hMerge") in ("1", "continue") and not _words(cell):
                cell.extend(deepcopy(each) for each in cell.getprevious().findall(f"{W}p"))


def _number(body: Any, styles: Styles, part: Any) -> None:
    """Each paragraph is left with the one style that says what it becomes."""
    numbering = Numbering(part, styles)
    open_levels: list[int] = []
    for paragraph in _all(body, "p"):
        if paragraph.find(f"{W}pPr/{W}rPr/{W}del") is not None:
            continue
        # The end of a section has a paragraph of its own, which shows no number.
        is_break = paragraph.find(f"{W}pPr/{W}sectPr") is not None and not _words(paragraph)
        item = None if is_break else numbering.item(paragraph)
        heading = styles.heading(paragraph)
        if next(paragraph.iterancestors(f"{W}tc"), None) is not None:
            heading = 0
        for properties in paragraph.findall(f"{W}pPr"):
            paragraph.remove(properties)
        if item and not heading and _words(paragraph).strip():
            open_levels = [*(level for level in open_levels if level < item.level), item.level]
            style = f"item{len(open_levels) - 1}"
            label = _element("r", _element("rPr", _element("rStyle", val="label")), _text(item.label))
        else:
            open_levels = []
            style = f"Heading{heading}" if heading else "Normal"
            label = _run(f"{item.label} " if item and item.label else "")
        paragraph[:0] = [_element("pPr", _element("pStyle", val=style)), label]
        if paragraph.getnext() is None:
            open_levels = []
