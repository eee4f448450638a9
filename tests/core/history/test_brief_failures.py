"""A brief shows a failure until something like its command has been run again."""

import pytest

from thoughtdag.core.brief.lines import Place, Sourced, lines_of
from thoughtdag.core.history.records import ToolCall, Turn


@pytest.mark.parametrize(
    ("failed", "later", "shown"),
    [
        ("npm run publish", "npm run build", True),
        ("uv run pytest", "uv run ruff check", True),
        ("npm run build", "npm run build -w shop", False),
    ],
)
def test_another_script_is_no_second_try(failed, later, shown):
    calls = [ToolCall("bash", failed, False, error="error: broken"), ToolCall("bash", later, True)]
    lines = lines_of([Sourced(Turn("k", "Release it", calls=calls), Place("pi", "s", 1))])
    assert [line.on for line in lines if line.kind == "failed"] == [shown]
