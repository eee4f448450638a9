"""ThoughtDAG's files make the same request here as there."""

import json
from pathlib import Path


def node(id, **data):
    return {"id": id, "data": {"question": f"{id}?", "response": f"{id}.", **data}}


def edge(source, target, **data):
    return {"id": source + target, "source": source, "target": target, "data": data}


def bring(cli, nodes, edges=()):
    Path("c.json").write_text(json.dumps({"version": 1, "nodes": nodes, "edges": list(edges)}))
    return cli.json("import", "c.json")["canvases"][0]


def exported(cli):
    """The file, after checking that it gives the same requests again."""
    cli.ok("export", "c", "-o", "out.json")
    again = cli.json("import", "out.json")["canvases"][0]["id"]
    for id in cli.nodes():
        assert cli.json("context", again, id)["hash"] == cli.json("context", "c", id)["hash"]
    return json.loads(Path("out.json").read_text())


def test_a_merge_keeps_its_order_and_its_chosen_role(cli):
    roots = [node(id, rolePrompt=f"Role {id}") for id in "abc"]
    merges = [node("m", roleSourceNodeId="b"), node("n", roleSourceNodeId="__none__")]
    edges = [edge("a", "m"), edge("b", "m", contextOrder=7), edge("c", "m", contextOrder=2), edge("a", "n")]
    bring(cli, roots + merges, edges)
    assert cli.sent("m") == ["Role b", "c?", "c.", "b?", "b.", "a?", "a.", "m?"]
    assert cli.sent("n") == ["a?", "a.", "n?"]
    orders = {each["id"]: each.get("data", {}).get("contextOrder") for each in exported(cli)["edges"]}
    assert orders == {"cm": 0, "bm": 1, "am": 2, "an": None}
    cli.ok("edit", "c", "b", "--role", "Another")
    assert cli.nodes()["m"]["stale"]


def test_a_loop_of_references_imports_draws_and_replays(cli, fake):
    edges = [edge("a", "w"), edge("w", "r", isCrossLink=True), edge("r", "w", isCrossLink=True)]
    assert bring(cli, [node(id) for id in "awr"], edges)["wires"] == 3
    assert cli.sent("w")[0] == "[Reference: r?]\nQ: r?\nA: r."
    assert all(f"{id}?" in cli.ok("log", "c", *view) for id in "awr" for view in ([], ["--tree"]))
    exported(cli)
    cli.ok("checkup", "c")
    cli.ok("edit", "c", "a", "--answer", "Other.")
    assert cli.json("replay", "c", "--yes")["replayed"] == ["w", "r"]


def test_page_marks_travel_both_ways(cli):
    text = "<!-- tdag-page:1 -->\n\nOne.\n\n<!-- tdag-page:2 -->\n\nTwo."
    files = [
        {"id": name, "name": name, "type": "application/pdf", "extractedText": pages}
        for name, pages in (("theirs.pdf", text), ("ours.pdf", "(p.1)\nFirst."))
    ]
    bring(
        cli, [node(f"f{n}", stepKind="file", question="", attachments=[each]) for n, each in enumerate(files)]
    )
    assert cli.json("read", "c", "f0", "--pages", "2")["pages"] == [{"page": 2, "text": "Two."}]
    assert cli.sent("f0") == [f"[PDF: theirs.pdf]\n{text}"]
    texts = [each["data"]["attachments"][0]["extractedText"] for each in exported(cli)["nodes"]]
    assert texts == [text, "<!-- tdag-page:1 -->\nFirst."]


def test_a_turns_model_travels_and_an_unknown_one_gives_way_to_the_default(cli, fake):
    bring(cli, [node("a", model="elsewhere-4"), node("b", model="env/other"), node("c")])
    assert "elsewhere-4, which is not connected" in cli.json("regenerate", "c", "a")["notice"]
    assert cli.json("regenerate", "c", "b")["notice"] == ""
    assert [each["model"] for each in fake.requests] == ["fake", "other"]
    cli.ok("edit", "c", "c", "--model", "mine")
    assert [each["data"]["model"] for each in exported(cli)["nodes"]] == ["elsewhere-4", "env/other", "mine"]


def test_what_was_recalled_there_is_sent_here(cli):
    bring(cli, [node("a", recallItems=[{"text": "Kept."}, {"text": "Struck.", "excluded": True}])])
    assert "Kept." in cli.sent("a")[0] and "Struck." not in cli.sent("a")[0]


def test_a_paradigm_is_refused_by_its_name(cli):
    Path("p.json").write_text(json.dumps({"kind": "thoughtdag-paradigm", "version": 1, "nodes": [node("a")]}))
    assert "is a paradigm" in cli.fails("import", "p.json")
    assert cli.json("list")["canvases"] == []
