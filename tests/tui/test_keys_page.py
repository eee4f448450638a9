"""docs/keys.md is made from the commands. `make snapshots` writes it again."""

from tests.reference import check_page
from thoughtdag.tui.commands.catalogue import GROUPS


def tables():
    lines = []
    for group in GROUPS:
        lines += ["", f"## {group.group}", "", "| Keys | Command | Id | Where |", "|---|---|---|---|"]
        for command in group:
            keys = " ".join(f"`{key}`" for key in command.keys)
            lines.append(f"| {keys} | {command.title} | `{command.id}` | {command.scope} |")
    return lines


def test_the_page_lists_every_command(request):
    check_page(request, "keys.md", tables())
