"""Canvases for tests, written as text or drawn at random.

In `build("a>b>c b~d a=d c!>d note>a")`, `>` is a path, `~` a quote and `=` a full reference; a `!`
before one switches it off. A name that starts with `note`, `file`, `link` or `frame` is of that kind.
The turn `a` asks "a?" and is answered "a."; the material `note` holds "note text". Nothing is stale.
"""

import re

from msgspec.structs import replace

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph import edits, wiring
from thoughtdag.core.graph.blobs import keep
from thoughtdag.core.graph.canvas import Canvas, Change
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.graph.model import Attachment, Node, Version, Wire
from thoughtdag.core.graph.node_text import attachment_tokens
from thoughtdag.core.graph.staleness import fingerprints
from thoughtdag.core.layout.drawing import glyph_of
from thoughtdag.core.store.receipts import Receipt, hash_body

KINDS = {">": "path", "~": "quote", "=": "full"}


def content(notation, **fields):
    """`a={...}` sets fields of the node `a` or of its version; `files={name: text}` attaches files to it."""
    change, names = Change("build"), {}
    for word in notation.split():
        pieces = re.split("(!?[>~=])", word)
        names |= dict.fromkeys(pieces[::2])
        for source, sign, target in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
            order = len(change.wires)
            change.put(Wire(f"w{order}", source, target, order, KINDS[sign[-1]], on=sign[0] != "!"))
    for order, name in enumerate(names):
        change.put(_node(name, order, dict(fields.get(name, {})), change.blobs))
    canvas = Canvas().apply(change)
    for id, fingerprint in fingerprints(canvas).items():
        change.nodes[id] = canvas.nodes[id].with_version(0, fingerprint=fingerprint)
    return change


def _node(name, order, fields, blobs):
    kind = next((kind for kind in ("note", "file", "link", "frame") if name.startswith(kind)), "turn")
    version = Version(f"{name}?", f"{name}.") if kind == "turn" else Version(f"{name} text")
    of_version = {key: fields.pop(key) for key in list(fields) if key in Version.__struct_fields__}
    attachments = []
    for file, text in fields.pop("files", {}).items():
        mime = "application/pdf" if file.endswith(".pdf") else "text/plain"
        attachment = Attachment(file, file, mime, keep(blobs, text) if text else "")
        attachments.append(replace(attachment, tokens=attachment_tokens(attachment, text)))
    versions = (replace(version, **of_version),)
    return Node(name, versions, kind=kind, order=order, attachments=tuple(attachments), **fields)


def build(notation, **fields):
    return Canvas().apply(content(notation, **fields))


def edited(canvas, edit, *arguments, **keywords):
    return canvas.apply(edit(canvas, *arguments, **keywords))


def sent(canvas, target):
    return [part.content for part in compile_request(canvas, target).parts]


def meaning(canvas):
    """Every request, and what is stale."""
    return {id: compile_request(canvas, id).messages for id in canvas.nodes}, canvas.stale


def picture(drawing):
    lines = []
    for line in map(drawing.line, range(drawing.height)):
        nodes = drawing.canvas.nodes
        graph = "".join(glyph_of(nodes[each.node]) if each.node else each.text for each in line.strokes)
        lines.append(f"{graph} {line.pointer.target if line.pointer else line.node}".rstrip())
    return "\n".join(lines)


def answered(canvas, id, text):
    """A new version, as if a model had just written it."""
    node = edits.turn(canvas, id)
    version = Version(node.question, text, fingerprint=fingerprints(canvas, [id])[id])
    return Change("answer", id).put(
        replace(node, versions=(*node.versions, version), active=len(node.versions))
    )


def receipt(length):
    """Of a request with that many messages."""
    numbers = range(length)
    messages = [{"role": "user", "content": f"message {number} é"} for number in numbers]
    body = {"model": "m", "messages": messages, "stream": True}
    nodes, wires = [f"n{number}" for number in numbers], [f"w{number}" for number in numbers]
    return Receipt(
        body, hash_body(body), "context", nodes, wires, "openai", "http://host", "m", "now", length
    )


def random_content(random, size=9, files=True):
    names = [f"{random.choice(['t'] * 5 + ['note'])}{index}" for index in range(size)]
    words, fields = list(names), {}
    for index, name in enumerate(names):
        for source in random.sample(names[:index], min(index, random.choice([0, 1, 1, 1, 2, 2, 3]))):
            words.append(f"{source}{random.choice(['>'] * 6 + ['~', '=', '!>', '!~'])}{name}")
        fields[name] = {}
        if files and random.random() < 0.25:
            fields[name]["files"] = {f"f{index}": random.choice(["one text", "another text"])}
        if name.startswith("t") and random.random() < 0.1:
            fields[name]["passage"] = f"passage {index}"
    wires = words[size:]
    random.shuffle(wires)
    return content(" ".join(names + wires), **fields)


def random_edit(random, canvas, answering=True):
    """A change that the canvas accepts. Without `answering`, it adds no turn and renews no answer."""
    while True:
        try:
            return _attempt(random, canvas, answering)
        except Problem:
            continue


def _attempt(random, canvas, answering):
    ids = [node.id for node in sorted(canvas.nodes.values(), key=lambda node: node.order)]
    text, pick, flip = f"text {random.getrandbits(32)}", random.choice, random.random() < 0.5
    if len(ids) < 3:
        return edits.add_note(canvas, text)
    a, b = random.sample(ids, 2)
    node = canvas.nodes[a]
    wires = sorted(canvas.wires.values(), key=lambda wire: wire.order)
    ends = pick([(wire.source, wire.target) for wire in wires] or [(a, b)])
    files = [each.id for id in ids for each in canvas.nodes[id].attachments]
    choices = [
        *[lambda: wiring.connect(canvas, a, b, pick(["path", "path", "quote", "full"]))] * 4,
        *[lambda: wiring.switch(canvas, *ends, not canvas.between(*ends)[0].on if wires else flip)] * 3,
        lambda: wiring.connect(canvas, *ends, pick(list(KINDS.values()))),
        lambda: wiring.disconnect(canvas, *ends),
        lambda: wiring.delete(canvas, [a, b] if flip else [a]),
        lambda: edits.add_note(canvas, text, a),
        lambda: edits.rewrite(canvas, a, question=text),
        lambda: edits.archive(canvas, [a], not node.archived),
        lambda: edits.show_version(canvas, a, random.randint(1, len(node.versions))),
        lambda: edits.mark(canvas, a, "decision"),
        lambda: edits.name_branch(canvas, a, text),
        lambda: edits.highlight(canvas, a, node.answer[:2]),
        lambda: edits.set_highlight_mode(canvas, a, pick(["off", "tag", "filter"])),
        lambda: edits.set_role(
            canvas, a, pick(["", "poet", "critic"]), pick(["inherit", "set-next", "reset"])
        ),
    ]
    if files:
        choices.append(lambda: edits.send_attachment(canvas, a, pick(files), flip))
    if answering:
        choices += [
            *[lambda: answered(canvas, pick(sorted(canvas.stale, key=ids.index) or ids), text)] * 5,
            lambda: edits.add_turn(canvas, text, [a, b] if flip else [a]),
            lambda: edits.add_sibling(canvas, a),
            lambda: edits.rewrite(canvas, a, answer=text),
            lambda: edits.keep_answers(canvas, [a]),
        ]
    return pick(choices)()
