"""These hold the rules of the layout that import-linter cannot state."""

import re
from pathlib import Path

import grimp
import networkx

from thoughtdag.core.models import catalogue
from thoughtdag.core.models.backend import Backend, Delta
from thoughtdag.core.models.call import Call
from thoughtdag.core.models.endpoint import Endpoint, Model

ROOT = Path(__file__).parent.parent


def sources(*folders):
    return {
        str(path.relative_to(ROOT)): path.read_text()
        for name in folders
        for path in (ROOT / name).rglob("*.py")
    }


def test_no_files_import_each_other_in_a_circle():
    imports = grimp.build_graph("thoughtdag", cache_dir=None)
    graph = networkx.DiGraph(
        {module: imports.find_modules_directly_imported_by(module) for module in imports.modules}
    )
    assert [sorted(each) for each in networkx.strongly_connected_components(graph) if len(each) > 1] == []


def test_sql_is_in_the_core_or_in_the_reader_of_an_agents_own_database():
    found = [
        name for name, text in sources("importers", "services", "tui", "cli").items() if ".execute(" in text
    ]
    assert found == ["importers/agents/runners/opencode.py"]


def test_one_module_imports_textuals_private_parts():
    private = re.compile(r"textual\._|\b(app|widget|pump|screen)\._[a-z]")
    assert [name for name, text in sources("tui").items() if private.search(text)] == [
        "tui/terminal/internals.py"
    ]


async def test_a_provider_needs_nothing_but_its_backend(monkeypatch):
    class Parrot(Backend):
        api = "parrot"

        def describe(self, name):
            return name

        def body(self, name, messages, window, tools=()):
            return {"messages": [each.text for each in messages]}

        async def stream(self, name, body):
            yield Delta(body["messages"][-1], finish_reason="stop", usage={"read": 3})

        def tokens(self, usage):
            return usage["read"], None

        async def models(self):
            return []

        async def window(self, name):
            return None

    monkeypatch.setattr(catalogue, "backend_class", {"parrot": Parrot}.get)
    call = Call(Model(Endpoint("cage", "parrot"), "polly"), [("user", "Hello.")])
    await call.run()
    assert (call.text, call.clean, call.input_tokens) == ("Hello.", True, 3)
