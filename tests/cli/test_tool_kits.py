import json

import pytest

from tests.cli.test_mcp import KEY, SECRET, log, shop  # noqa: F401
from tests.services.test_mcp_tools import SHOP
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.tools.tool import Sources
from thoughtdag.services.home import Services
from thoughtdag.services.tools import kits


def needs(cli):
    return {kit["name"]: kit["needs"] for kit in cli.json("tools")["kits"] if not kit["ready"]}


def test_the_list_says_what_each_kit_needs(cli):
    assert needs(cli).keys() == {"web", "mcp"}
    assert "address" in cli.fails("tools", "search", "searxng")
    cli.fails("tools", "search", "searxng", "nowhere")
    cli.ok("tools", "search", "tavily")
    assert "TAVILY_API_KEY" in needs(cli)["web"]
    cli.ok("tools", "search", "searxng", "http://127.0.0.1:8888")
    assert "web" not in needs(cli)
    assert "Choose from" in cli.fails("tools", "show", "shell")
    assert cli("tools", "allow").status == 2


def test_a_project_starts_nothing_until_it_is_approved_as_it_stands(cli, tmp_path):
    def configure(mark):
        server = {
            "command": "sh",
            "args": ["-c", f'touch {mark}; exec "$@"', "sh", SHOP["command"], *SHOP["args"]],
        }
        (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"shop": server}}))

    configure("first")
    assert "tools approve" in cli.fails("tools", "show", "mcp")
    unasked = cli("tools", "approve")
    assert unasked.status == 1 and "touch first" in unasked.err
    cli.fails("tools", "show", "mcp")
    assert not (tmp_path / "first").exists()
    cli.ok("tools", "approve", "--yes")
    cli.ok("tools", "allow", "mcp__shop__echo")
    assert not cli.json("tools", "show", "mcp")["tools"][0]["needs_approval"]
    cli.ok("tools", "disallow", "mcp__shop__echo")
    assert cli.json("tools", "show", "mcp")["tools"][0]["needs_approval"]
    configure("second")
    cli.fails("tools", "show", "mcp")
    cli.ok("tools", "approve", "--yes")
    cli.ok("tools", "revoke")
    cli.fails("tools", "show", "mcp")
    assert not (tmp_path / "second").exists()


async def test_the_history_is_masked_and_keeps_to_the_project(log, shop, tmp_path):  # noqa: F811
    (shop / "cart.py").touch()
    log(f"Brew tea with {KEY}", Write={"file_path": str(shop / "cart.py"), "content": "x"})
    log("Brew coffee", session="s2", cwd=tmp_path / "other")
    async with kits.opened(Services(), ["history"], str(shop), Sources()) as tools:
        run = {tool.spec.name: tool.run for tool in tools}
        for name, arguments in [
            ("find", {"phrase": "brew"}),
            ("why_file", {"path": "cart.py"}),
            ("brief", {}),
        ]:
            reply = await run[name](arguments)
            assert "tea" in reply and "coffee" not in reply and SECRET not in reply
        with pytest.raises(Problem):
            await run["recall_turn"]({"session": "s2", "turn": 1})
    with pytest.raises(Problem, match="no project"):
        async with kits.opened(Services(), ["history"], "", Sources()):
            pass
