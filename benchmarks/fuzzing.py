"""This fuzzes our parsers, guided by coverage: `python -m benchmarks.fuzzing TARGET FOLDER [SECONDS]`.

It needs `pip install atheris`. Any error but a `Problem` is a finding, and so is an input that takes a
second. FOLDER keeps the inputs that reached new code, for the next run, and one input for each finding.
"""

import ast
import asyncio
import gc
import json
import math
import random
import re
import signal
import sys
import tempfile
import traceback
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import AsyncMock, Mock, patch
from xml.parsers.expat import ExpatError

import httpx
import msgspec
from lxml import etree

from tests import chats, mutations
from tests.fake_forms import FORMS, Use
from tests.fake_model import Answer
from tests.importers.agents import test_codex, test_opencode
from tests.importers.materials import test_notebooks, test_word, word_parts
from tests.test_fuzz import LOGS, REFUSAL, USAGE
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.base.paths import Paths
from thoughtdag.core.base.text import storable
from thoughtdag.core.memory.dossiers import dossiers, prompt
from thoughtdag.core.memory.reading import Read
from thoughtdag.core.memory.refs import TurnRef
from thoughtdag.core.models.call import Call
from thoughtdag.core.models.endpoint import Endpoint, Model
from thoughtdag.core.models.messages import ToolSpec
from thoughtdag.core.models.providers.process import Process
from thoughtdag.core.models.providers.program import Agent
from thoughtdag.core.store import receipts
from thoughtdag.core.text import patches, text_files
from thoughtdag.core.text.masking import mask
from thoughtdag.importers.agents.log_file import read_log
from thoughtdag.importers.agents.transcript import Transcript
from thoughtdag.importers.chats import reader
from thoughtdag.importers.materials.notebooks import notebook
from thoughtdag.importers.materials.web_pages import web_page
from thoughtdag.importers.materials.word import word_document
from thoughtdag.themes.palette import load_palette
from thoughtdag.tui.terminal.parser import InputParser
from thoughtdag.tui.widgets.blocks import markdown
from thoughtdag.tui.widgets.document import render_block

ROOT = Path(__file__).parent.parent
LONGEST = 12_000  # bytes
STRETCH = 40_000  # characters, so that time which grows with the square of the length shows
_SCRATCH = tempfile.TemporaryDirectory()
SCRATCH = Path(_SCRATCH.name)
_palette = cache(partial(load_palette, Paths(SCRATCH, SCRATCH), "dark"))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def keys(text: str) -> None:
    parser = InputParser()
    for chunk in storable(text).split("…"):
        list(parser.feed(chunk))
        list(parser.silence((0, 0.1, 3)[len(chunk) % 3]))
    list(parser.silence(math.inf))


def stream(api: str, text: str) -> None:
    """The bytes stand in for a server's or a program's, so nothing is connected to or started."""

    async def client(url: str) -> httpx.AsyncClient:
        reply = httpx.Response(200, content=_bytes(text))
        return httpx.AsyncClient(transport=httpx.MockTransport(lambda request: reply), trust_env=False)

    @asynccontextmanager
    async def running(*_: object) -> AsyncIterator[Process]:
        output = asyncio.StreamReader(2**24)
        output.feed_data(_bytes(text))
        output.feed_eof()
        child = SimpleNamespace(stdin=Mock(), stdout=output, returncode=0)
        process = Process(api, child, SCRATCH)
        process.ending = AsyncMock(side_effect=Problem("It ended."))
        yield process

    model = Model(Endpoint("e", api, "http://127.0.0.1/v1"), "m")
    tools = [ToolSpec("read", "Reads.", {})] if api in _PATHS else []
    call = Call(model, [("user", "Why?")], tools=tools)
    with (
        patch("thoughtdag.core.models.transport.open_client", client),
        patch("thoughtdag.core.models.call.RETRIES", 0),
        patch("thoughtdag.core.models.providers.openai._ollama_urls", set()),
        patch("thoughtdag.core.models.providers.openai._responses_models", set()),
        patch.object(Agent, "running", running),
        patch.object(Agent, "folder", lambda self, scratch: scratch),
        suppress(Problem),
    ):
        asyncio.run(call.run())
    # What was read has to be fit for the store, and for the next round.
    json.dumps([call.text, call.reasoning, call.usage, call.cost], allow_nan=False)
    (call.text + call.reasoning).encode()
    assert 0 <= (call.cost or 0) < 1e9
    receipt = receipts.of_call(call, "", [], [], "", 0, None)
    receipts.pack(receipt, lambda digest: None)
    if call.calls:
        receipts.hash_body(Call(model, [*call.messages, call.reply], tools=tools).body)


def logs(text: str) -> None:
    """The first line says where the log is, since some agents are known by that."""
    first, _, rest = text.partition("\n")
    path = SCRATCH / next((place for place in LOGS if place in first), "s.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".db":
        with suppress(ValueError, RecursionError):
            test_opencode.write(path, [json.loads(line) for line in rest.splitlines()])
    else:
        path.write_bytes(_bytes(rest))
    for detail in ("", "s") if path.exists() else ():
        reading = read_log(path, detail=detail)
        for log in reading.transcripts if reading else ():
            msgspec.msgpack.decode(msgspec.msgpack.encode(log), type=Transcript)
            log.shrink()


def drawing(text: str) -> None:
    width = 2 + len(text) % 99
    for block in markdown(storable(text), ("word",), 1):
        assert all(line.cell_length <= width for line in render_block(block, width, _palette()))


def diff(text: str) -> None:
    for each in patches.parse(storable(text)):
        old = [line for hunk in each.hunks for line in hunk.side("-")]
        patches.patched(text_files.split("\n".join(old)), each.hunks, each.name).text.encode()


def word(text: str) -> None:
    """The XML is mended first, since otherwise nearly every input would stop at lxml."""
    names = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in word_parts._NAMES.items())
    parts = {}
    for name, part in zip(("body", "numbering", "styles", "footnotes"), text.split("\n"), strict=False):
        root = etree.fromstring(f"<a {names}>{storable(part)}</a>".encode(), etree.XMLParser(recover=True))
        parts[name] = "".join(etree.tostring(each, encoding=str) for each in root)
    with suppress(etree.XMLSyntaxError, ExpatError):
        word_document(word_parts.document(**parts))[0].encode()


def chat(text: str) -> None:
    (path := SCRATCH / "conversations.json").write_bytes(_bytes(text))
    for each in reader.conversations(path, reader.survey(path).conversations, lambda done, total: None):
        msgspec.json.encode(each)


def dossier(text: str) -> None:
    said, ref = storable(text), TurnRef("codex", "s", 1, date="2026-01-02")
    turns = {number: Read(ref, "2026", "p", said[:500], "", "") for number in (1, 2)}
    notes = [(section, dossiers.Sentence(said[:200], (ref,))) for section in dossiers.SECTIONS[2:] * 2]
    for draft in (
        *prompt.read_reply(said, turns, notes, lambda *_: True)[0],
        *prompt.read_merges(said, notes),
    ):
        repr(draft[1] and dossiers.line_of(draft[1]).encode())


def _literals(*patterns: str) -> list[str]:
    files = [file for pattern in patterns for file in sorted(ROOT.glob(pattern))]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text())))
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return list(dict.fromkeys(filter(None, map(storable, texts))))


def _lines(records: Iterable[object]) -> str:
    return "".join(f"{json.dumps(each)}\n" for each in records)


def _cases(test: Any) -> list[Any]:
    return [values[0] for values in test.pytestmark[0].args[1]]


def _answers(api: str) -> Iterator[str]:
    calls = [Use("read", {"path": "a.py"}), Use("read", {}, id="")]
    for answer in (Answer(usage=USAGE), Answer(reasoning="Hm", calls=calls, signature="c2ln")):
        yield b"".join(FORMS[_PATHS[api]](answer, "Hi you", {"model": "m", "messages": [1]})).decode()
    yield _lines([REFUSAL])


def _outputs(program: str) -> Iterator[str]:
    """The recordings lack the replies to what we ask first."""
    methods = "initialize", "account/read", "config/read", "thread/start", "thread/inject_items", "turn/start"
    opening = {
        "codex": [{"id": each, "result": {"model": "m", "turn": {"id": "t"}}} for each in methods],
        "pi": [{"command": "get_state", "success": True, "data": {"model": {"contextWindow": 9}}}],
    }
    for file in sorted(ROOT.glob(f"tests/agent_output/{program}-*")):
        events = [json.loads(line) for line in file.read_text().splitlines()]
        yield _lines(opening.get(program, []) + [each for each in events if "id" not in each])


def _logs() -> Iterator[str]:
    yield from (f"{place}\n{_lines(records)}" for place, records in LOGS.items())
    yield from (f"\n{_lines(each)}" for each in (test_codex.LEGACY, test_codex.PAGINATED, test_codex.BARE))


def _documents() -> Iterator[str]:
    line, item = word_parts.line, word_parts.item
    equations = _cases(test_word.test_an_equation_keeps_its_place_and_meaning)
    yield from (line(f"<m:oMath>{each}</m:oMath>") for each in equations)
    yield from map(line, _cases(test_word.test_what_stands_in_a_line_is_shown_or_marked))
    cell = word_parts.cell("a", '<w:gridSpan w:val="2"/><w:vMerge w:val="restart"/>')
    yield word_parts.table([cell, "b"], ["c", "d", word_parts.table(["e"])])
    numbering = word_parts.scheme(("upperRoman", "%1", '<w:start w:val="4"/>'), ("lowerLetter", "%1.%2"))
    rest = "".join(each for each in _literals("tests/importers/materials/test_word.py") if "<w:" in each)
    yield "\n".join([item("a") + item("b", 1) + item("c", id=3), numbering])
    yield "\n".join([rest, numbering, rest, f'<w:footnote w:id="9">{line("Net")}</w:footnote>'])


def _notebooks() -> Iterator[str]:
    tests = (each for each in vars(test_notebooks).values() if hasattr(each, "pytestmark"))
    yield from map(test_notebooks.with_output, _cases(next(tests)))


def _chats() -> list[str]:
    samples = chats.chatgpt("q1 a1 t1 a2 q2", "q1 a3", leaf="q2"), chats.claude("q1 a1 q2 a2", "q1 a3")
    return [json.dumps([each]) for each in samples]


class Target(NamedTuple):
    read: Callable[[str], object]
    code: str  # the files whose coverage guides it, and whose words it tries
    seeds: Callable[[], Iterable[str]]


def _from(*tests: str) -> Callable[[], list[str]]:
    return partial(_literals, *(f"tests/{each}.py" for each in tests))


_PATHS = dict(zip(("openai", "responses", "anthropic", "ollama"), FORMS, strict=True))
_PROGRAMS = {"claude-code": "claude", "codex": "codex", "pi": "pi"}
TARGETS = {
    "keys": Target(keys, "tui/terminal/*.py", _from("tui/test_input_parser")),
    **{api: Target(partial(stream, api), "core/models/**/*.py", partial(_answers, api)) for api in _PATHS},
    **{
        api: Target(partial(stream, api), "core/models/**/*.py", partial(_outputs, program))
        for api, program in _PROGRAMS.items()
    },
    "logs": Target(logs, "importers/agents/**/*.py", _logs),
    "markdown": Target(drawing, "tui/widgets/*.py", _from("tui/test_markdown")),
    "patches": Target(diff, "core/text/patches.py", _from("cli/test_code")),
    "masker": Target(mask, "core/text/*.py", _from("core/text/test_masking")),
    "word": Target(word, "importers/materials/*.py", _documents),
    "notebooks": Target(notebook, "importers/materials/notebooks.py", _notebooks),
    "html": Target(
        lambda text: web_page(storable(text)),
        "importers/materials/*.py",
        _from("importers/materials/test_markup", "importers/materials/test_web_pages"),
    ),
    "chats": Target(chat, "importers/chats/*.py", _chats),
    "dossiers": Target(dossier, "core/memory/dossiers/*.py", _from("core/memory/test_dossiers")),
}


def _changed(text: str, words: list[str], chance: random.Random) -> bytes:
    """Random bytes seldom leave JSON valid, or hit on a field's name."""
    roll, lines = chance.random(), text.split("\n")
    if roll < 0.6 and (places := [at for at, line in enumerate(lines) if re.match(r'(data: )?\[?\{"', line)]):
        prefix = "data: " if lines[at := chance.choice(places)].startswith("data: ") else ""
        with suppress(ValueError, IndexError, RecursionError):
            value = mutations.mutated(json.loads(lines[at].removeprefix(prefix)), chance, 2)
            lines[at] = prefix + mutations.encoded(value, chance).decode()
            return _bytes("\n".join(lines))
    start, end = chance.choice([found.span() for found in re.finditer(r"\w+", text)] or [(0, 0)])
    if chance.random() < 0.7:
        new = chance.choice(words if chance.random() < 0.7 else [*map(str, mutations.NUMBERS), "9" * 5000])
        return _bytes(text[:start] + new + text[chance.choice([start, end, end]) :])
    return mutations.scrambled(text, chance)


def _stretched(text: str, chance: random.Random) -> bytes:
    start = chance.randint(0, len(text))
    piece = text[start : start + chance.choice([1, 1, 2, 3, 5, 9, 40])] or " "
    return _bytes(text[:start] + piece * (STRETCH // len(piece)) + text[start:])


class Slow(BaseException):
    """It is no `Exception`, since some readers catch all of those."""


def _too_slow(*_: object) -> None:
    raise Slow


def fuzz(name: str, folder: Path, seconds: int) -> None:
    import atheris

    target, corpus, seen = TARGETS[name], folder / name, set()

    def attempt(data: bytes) -> None:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, 1)
            target.read(data.decode(errors="surrogateescape"))
        except Problem:
            pass
        except (Exception, Slow) as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [each for each in frames if each.name != "_too_slow" and ".venv" not in each.filename][-1]
            if (place := f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}") not in seen:
                seen.add(place)
                (folder / f"{name}-{place}").write_bytes(data)
                print(f"FINDING {name}-{place}, {len(data):,} bytes: {error!r:.200}", flush=True)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def mutate(data: bytes, longest: int, seed: int) -> bytes:
        text, chance = data.decode(errors="surrogateescape"), random.Random(seed)
        if chance.random() < 0.02:
            attempt(_stretched(text, chance))  # here it is not kept, which would slow every later run
        if chance.random() < 0.25:
            return atheris.Mutate(data, min(longest, len(data) + 100))
        return _changed(text, words, chance)[:longest]

    signal.signal(signal.SIGVTALRM, _too_slow)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(_bytes(seed))
        with suppress(Exception):  # this run only imports what is imported late
            target.read(seed)
    words, files = [each for each in _literals(target.code) if len(each) < 40], set(ROOT.glob(target.code))
    resolved = cache(lambda file: Path(file).resolve())
    for each in gc.get_objects():
        if type(each) is FunctionType and resolved(each.__code__.co_filename) in files:
            atheris.instrument_func(each)
    gc.freeze()
    flags = f"-max_total_time={seconds}", f"-max_len={LONGEST}", f"-artifact_prefix={folder}/", "-timeout=20"
    atheris.Setup([name, str(corpus), *flags], attempt, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    fuzz(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 25)
