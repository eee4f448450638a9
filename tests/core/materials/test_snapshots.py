import pytest
from msgspec.structs import replace

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph import edits
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.materials import passages, snapshots
from thoughtdag.core.materials.extract import PDF, Extract
from thoughtdag.importers.materials.project_files import project_files

PAGE = Extract("web", "page", "text/html", "Old. Same.", "http://127.0.0.1/page")


def test_refreshing_a_link():
    added = snapshots.add_material(Canvas(), PAGE)
    canvas, id = Canvas().apply(added), added.subject
    assert not snapshots.refresh(canvas, id, "", PAGE).nodes
    with pytest.raises(Problem, match="now a PDF"):
        snapshots.refresh(canvas, id, "", replace(PAGE, kind="pdf", mime=PDF, text="(p.1)\nText"))

    canvas = canvas.apply(edits.rewrite(canvas, id, "Old. Same. Mine."))
    for text in ("Old.", "Same."):
        canvas = canvas.apply(passages.highlight(canvas, id, text))
    node = snapshots.refresh(canvas, id, "", replace(PAGE, text="New. Same.")).nodes[id]
    assert [(each.question, each.highlights) for each in node.versions] == [
        ("Old. Same. Mine.", ("Old.", "Same.")),
        ("New. Same.", ("Same.",)),
    ]


def test_outside_git_a_deep_folder_does_not_hide_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr("thoughtdag.importers.materials.project_files._FOLDERS", 3)
    folder = tmp_path / "project"
    for name in ("a/b/c/deep", "z/near", "top", ".hidden/file"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    assert project_files(folder) == ["top", "z/near"]
