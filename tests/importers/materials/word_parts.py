"""The parts of a Word document, written on the spot."""

from .samples import archive

_OPEN = "http://schemas.openxmlformats.org"
_NAMES = {
    "w": f"{_OPEN}/wordprocessingml/2006/main",
    "m": f"{_OPEN}/officeDocument/2006/math",
    "r": f"{_OPEN}/officeDocument/2006/relationships",
    "mc": f"{_OPEN}/markup-compatibility/2006",
    "a": f"{_OPEN}/drawingml/2006/main",
}


def document(body, **parts):
    """Each part is related to the document under its own name."""
    names = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMES.items())
    links = "".join(f'<Relationship Id="{name}" Type="x/{name}" Target="{name}.xml"/>' for name in parts)
    parts["document"] = f"<w:body>{body}</w:body>"
    files = {f"word/{name}.xml": f"<w:{name} {names}>{inner}</w:{name}>" for name, inner in parts.items()}
    return archive(files | {"word/_rels/document.xml.rels": f"<Relationships>{links}</Relationships>"})


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def line(*parts):
    return "<w:p>" + "".join(each if each.startswith("<") else run(each) for each in parts) + "</w:p>"


def field(code, result=None, data=""):
    def step(kind, inner=""):
        return f'<w:r><w:fldChar w:fldCharType="{kind}">{inner}</w:fldChar></w:r>'

    shown = "" if result is None else step("separate") + run(result)
    code = code if code.startswith("<") else f"<w:r><w:instrText>{code}</w:instrText></w:r>"
    return step("begin", data) + code + shown + step("end")


def math(tag, **parts):
    def inner(text):
        return text if text.startswith("<") else f"<m:r><m:t>{text}</m:t></m:r>"

    return (
        f"<m:{tag}>" + "".join(f"<m:{n}>{inner(text)}</m:{n}>" for n, text in parts.items()) + f"</m:{tag}>"
    )


def item(text, level=0, id=1):
    return line(f'<w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{id}"/></w:numPr></w:pPr>', text)


def scheme(*levels):
    """Each level is its format, its text and any other settings. The lists 1 and 2 share it; 3 restarts."""
    written = "".join(
        f'<w:lvl w:ilvl="{at}"><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/>{"".join(more)}</w:lvl>'
        for at, (style, text, *more) in enumerate(levels)
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    lists = (
        f'<w:num w:numId="{id}"><w:abstractNumId w:val="0"/>{more}</w:num>'
        for id, more in ((1, ""), (2, ""), (3, restart))
    )
    return f'<w:abstractNum w:abstractNumId="0">{written}</w:abstractNum>{"".join(lists)}'


def cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{text if text.startswith('<') else line(text)}</w:tc>"


def table(*rows):
    cells = ("".join(each if each.startswith("<") else cell(each) for each in row) for row in rows)
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>"
