import json

import pytest

from thoughtdag.core.base.files import MEGABYTE
from thoughtdag.importers.materials.notebooks import notebook
from thoughtdag.importers.materials.reader import read_bytes

PNG = "iVBORw0KGgo" * 50


def with_output(output):
    cell = {"cell_type": "code", "source": ["go(", ")"], "outputs": [output]}
    return json.dumps({"cells": [cell], "metadata": {"language_info": {"name": "python"}}, "nbformat": 4})


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ({"text": ["10%\r100%\n", "\x1b[1mdone\x1b[0m\n"]}, "```\n100%\ndone\n```"),
        ({"ename": "KeyError", "evalue": "'a'", "traceback": []}, "```\nKeyError: 'a'\n```"),
        ({"data": {"text/plain": "42"}}, "```\n42\n```"),
        ({"data": {"image/png": PNG, "text/plain": "<Figure>"}}, "[Not read: picture]"),
        ({"data": {"application/vnd.plotly.v1+json": {}}}, "[Not read: chart]"),
        ({"data": {"text/html": f'<img src="data:image/png;base64,{PNG}">'}}, "[Not read: picture]"),
        (
            {"data": {"text/html": "<table><tr><th>a<th>b<tr><td>1<td>2"}},
            "| a | b |\n| --- | --- |\n| 1 | 2 |",
        ),
        ({"data": {"text/markdown": f"![Tide](data:image/png;base64,{PNG})"}}, "[Not read: picture, Tide]"),
    ],
)
def test_an_output_is_its_text_or_a_mark(output, shown):
    assert notebook(with_output(output)) == f"```python\ngo()\n```\n\nOutput:\n{shown}"


def test_pictures_do_not_count_against_the_limit_of_a_text():
    read = read_bytes(with_output({"data": {"image/png": "A" * 17 * MEGABYTE}}).encode(), "stdin")
    assert len(read.text) < 100
    assert read.warnings == ("stdin has 1 part marked as not read: picture (1).",)


def test_a_broken_notebook_is_added_as_text_with_a_warning():
    text = with_output({"text": "1"})[:-9]
    read = read_bytes(text.encode(), "a.ipynb")
    assert read.text == text and "not a whole notebook" in read.warnings[0]
