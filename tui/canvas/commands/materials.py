"""These commands bring in files and links as materials or attachments, and read, refresh or digest them."""

from ....core.base.errors import Problem
from ....core.graph import edits
from ....core.graph.model import Anchor
from ....core.materials.extract import kept_exact
from ...dialogs.picker import Menu, choose
from ...keys.keymap import Commands
from ...widgets.rows import Row
from ..page import CanvasPage

commands = Commands("Materials", "canvas")


@commands.add("bring_in", "ctrl+o", "Bring in a file or a web page, as a material")
async def bring_in(page: CanvasPage, typed: str = "") -> None:
    from .. import materials

    if source := await materials.ask_for_source(page, "Bring in", typed):
        await materials.bring_in(page, *source)


@commands.add("attach", "ctrl+a", "Attach a file to this turn, and so to those after it")
async def attach(page: CanvasPage) -> None:
    from .. import materials

    node = edits.settled(edits.turn(page.state.canvas, page.state.node.id))
    if source := await materials.ask_for_source(page, f"Attach to {edits.quoted(node)}"):
        await materials.attach(page, node.id, *source)


@commands.add("detach", "", "Remove an attachment from this turn")
async def detach(page: CanvasPage) -> None:
    from ....core.materials import snapshots

    node = edits.turn(page.state.canvas, page.state.node.id)
    if not (
        rows := [
            Row([(each.label, page.palette.text)], each.id) for each in node.attachments if not each.kind
        ]
    ):
        raise Problem(f"This turn has no attachment. {page.key('attach')} attaches a file.")
    if attachment := await page.ask(Menu("Remove", rows)):
        await page.commit(lambda canvas: snapshots.detach(canvas, node.id, attachment))


@commands.add("read_material", "enter", "Open this material in the reader", "read", scope="material")
@commands.add("read_node", "enter", "Open this text in the reader, or its steps", "open", scope="text")
async def read(page: CanvasPage) -> None:
    from ..reader.documents import open_document

    if page.state.node.version.steps:
        await page.workbench.keymap["attachments"].run(page)
        return
    await open_document(page, Anchor(edits.settled(page.state.node).id))


@commands.add(
    "citation",
    "(",
    "Go to a page that this node cites, or that it came from",
    "page",
    lambda page: page.state.cursor and (page.state.node.anchor or "(p." in page.state.node.answer),
)
async def citation(page: CanvasPage) -> None:
    from ..reader.documents import follow_citation

    await follow_citation(page, page.state.node.id)


@commands.add(
    "refresh_material",
    "r",
    "Read this material's file or page again",
    "refresh",
    lambda page: page.state.cursor in page.state.changed_files,
    "material",
)
@commands.add("refresh_attachment", "", "Read an attachment's file again")
async def refresh(page: CanvasPage, new_range: bool = False) -> None:
    from ....core.materials.snapshots import origins_of
    from ...dialogs.prompt import Prompt
    from .. import materials

    node = page.state.node
    if not (origins := origins_of(node)):
        raise Problem(f"{edits.quoted(node)} came from no file or page that could be read again.")
    rows = [Row([(origin.location, page.palette.text)], id) for id, origin in origins.items()]
    # A canvas may be someone else's, so an address is shown before it is fetched.
    remote = any("://" in origin.location for origin in origins.values())
    if (id := await choose(page, "Read again", rows, always=remote)) is None:
        return
    selection: str | None = kept_exact(origins[id].location, origins[id].selection)
    if new_range:
        selection = await page.ask(
            Prompt(
                "Pages or lines",
                origins[id].selection,
                "Such as 2-5,9. Empty for all; for HTML, page gives its main text and 1- its source.",
            )
        )
    if selection is not None:
        await materials.refresh(page, node.id, id, origins[id].location, selection)


@commands.add(
    "material_range", "e", "Edit a note or a link; for a file, choose its pages or lines", scope="material"
)
async def choose_range(page: CanvasPage) -> None:
    if page.state.node.kind == "file" and not page.state.node.question:
        await refresh(page, new_range=True)
    else:
        await page.workbench.keymap["edit_question"].run(page)


def _digestible(page: CanvasPage) -> object:
    node = page.state.node
    return node.kind != "note" or (node.anchor and node.anchor.digested)


@commands.add(
    "digest", "d", "Digest this document, or send its digest instead", "digest", _digestible, "material"
)
async def digest(page: CanvasPage, id: str = "") -> None:
    if not (id or _digestible(page)):
        await page.workbench.keymap["diff"].run(page)
        return
    from ..digests import offer

    await offer(page, id or page.state.node.id)
