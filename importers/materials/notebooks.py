"""This turns a Jupyter notebook into Markdown: its cells in order, each with the text of its outputs."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ...core.base.text import fenced, storable
from .marks import mark

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_PICTURE = re.compile(r"!\[([^\]\n]*)\]\([^()\n]*(?:\([^()\n]*\)[^()\n]*)*\)|<img\b[^<>]*>")
_CODE = re.compile(r"(?s)(```.*?```|`[^`\n]+`)")
_DATA = re.compile(r"data:[\w.+/;=-]{0,100};base64,[\w+/=]{100,}")
_PLACEHOLDER = re.compile(r"<[\w.]+(?: object)?(?: at 0x\w+)?>")


def notebook(text: str) -> str | None:
    """It returns None for a text that is no notebook."""
    try:
        whole = json.loads(text)
        if "cells" in whole:
            cells = whole["cells"]
        else:
            cells = [cell for sheet in whole["worksheets"] for cell in sheet["cells"]]
        about = whole.get("metadata") or {}
        language = (about.get("language_info") or {}).get("name")
        language = str(language or (about.get("kernelspec") or {}).get("language") or "")
        language = language if re.fullmatch(r"[\w+#-]+", language) else ""
        blocks = [block for cell in cells for block in _cell(cell, language) if block.strip()]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    return storable(_DATA.sub(mark("embedded data"), "\n\n".join(blocks)))


def _joined(lines: Any) -> str:
    return re.sub(r"\r+\n", "\n", "".join(lines or ""))


def _cell(cell: Any, language: str) -> Iterator[str]:
    source = _joined(cell.get("source", cell.get("input"))).rstrip()
    if cell["cell_type"] == "markdown":
        yield _prose(source)
    elif cell["cell_type"] == "heading":
        yield f"# {source}"
    elif source:
        yield fenced(source).replace("\n", f"{language if cell['cell_type'] == 'code' else ''}\n", 1)
    if outputs := [shown for each in cell.get("outputs") or () if (shown := _output(each))]:
        yield "Output:\n" + "\n\n".join(outputs)


def _prose(source: str) -> str:
    parts = _CODE.split(source)
    parts[::2] = [_PICTURE.sub(lambda found: mark("picture", found[1] or ""), each) for each in parts[::2]]
    return "".join(parts)


def _printed(lines: Any) -> str:
    # A progress bar draws over its own line, and only its last state is seen.
    text = _ESCAPES.sub("", _joined(lines))
    shown = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")).strip("\n")
    return fenced(shown) if shown.strip() else ""


def _output(output: Any) -> str:
    if "ename" in output:
        return _printed("\n".join(output.get("traceback") or [f"{output['ename']}: {output.get('evalue')}"]))
    # The third version of the format has short names, such as `png`, and no `data`.
    data = output.get("data", output)
    kinds = {name.rpartition("/")[2]: content for name, content in data.items()}
    plain = _joined(kinds.get("plain", kinds.get("text")))
    if kinds.keys() & {"png", "jpeg", "gif", "webp", "svg", "svg+xml", "pdf"} and "latex" not in kinds:
        return mark("picture")
    if any(re.search(r"plotly|vega|bokehjs_exec|holoviews_exec", name) for name in kinds):
        return mark("chart")
    if any("widget-view" in name for name in kinds):
        return mark("widget", plain)
    if "markdown" in kinds:
        return _prose(_joined(kinds["markdown"]))
    if "latex" in kinds:
        return _joined(kinds["latex"])
    # A table's plain form is cut to the width of a terminal, and its HTML is what the notebook shows.
    if "html" in kinds:
        from .web_pages import fragment

        return fragment(_joined(kinds["html"])) or mark("interactive output")
    if "json" in kinds:
        return _printed(json.dumps(kinds["json"], ensure_ascii=False))
    is_rich = "data" in output and kinds.keys() - {"plain"}
    if is_rich and (not plain or _PLACEHOLDER.fullmatch(plain.strip())):
        return mark("interactive output")
    return _printed(plain)
