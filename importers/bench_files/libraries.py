"""This reads and writes a library, which is a folder of `cases/`, `gold/` and `suites/`, and picks cases from
it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE, write_text
from ...core.base.text import excerpt
from ...core.repair.bench.cases import Case, Gold, Item, Library
from ...core.repair.bench.conditions import check
from ...core.repair.bench.scoring import as_number
from ..json_file import read_json

_CASE, _GOLD = ".case.json", ".gold.json"


class _Suite(Struct):
    cases: list[str]


class _Track(Struct):
    track: str = "repair"


def holds_cases(folder: Path) -> bool:
    return (folder / "cases").is_dir()


def read_library(folder: Path) -> Library:
    """Cases of the other tracks have no pollution to repair, and are left out."""
    items: dict[str, Item] = {}
    ids: dict[str, str] = {}  # by the name that suites use, which is looked up and never opened
    for path in files(folder / "cases", f"**/*{_CASE}"):
        name = path.relative_to(folder / "cases").as_posix().removesuffix(_CASE)
        ids[name] = ""
        if read_record(path, _Track, "a case").track.strip().lower() == "repair":
            item = _read_item(path, folder / "gold" / f"{name}{_GOLD}")
            if items.setdefault(item.case.id, item) is not item:
                raise Problem(f"{path} has the id of another case, {item.case.id}. Give it its own.")
            ids[name] = item.case.id
    if not items:
        raise Problem(f"{folder} has no repair cases. Give a folder that holds cases/, gold/ and suites/.")
    suites = {}
    for path in files(folder / "suites", "*.json"):
        names = [name.removeprefix("reference: ") for name in read_record(path, _Suite, "a suite").cases]
        # A name that is no case stays as it is, and is a fault only in the suite that is chosen.
        suites[path.stem] = list(dict.fromkeys(ids.get(name, name) for name in names if ids.get(name) != ""))
    return Library(items, suites)


def _read_item(path: Path, gold_path: Path) -> Item:
    case = read_record(path, Case, "a case")
    try:
        check(case)
    except Problem as problem:
        raise Problem(f"{path} cannot be run. {problem} Mend it, or move it away.") from None
    gold = read_record(gold_path, Gold, "a gold answer")
    if gold.case_id != case.id:
        raise Problem(f"{gold_path} answers '{excerpt(gold.case_id, 60)}', not {case.id}. Mend its case_id.")
    if as_number(gold.gold_answer) is None:
        raise Problem(f"{gold_path} has a gold_answer that is no number. Write it in digits.")
    return Item(case, gold)


def write_library(folder: Path, library: Library) -> None:
    for id, (case, gold) in library.items.items():
        write_record(folder / "gold" / "repair" / f"{id}{_GOLD}", gold)
        write_record(folder / "cases" / "repair" / f"{id}{_CASE}", case)
    for name, ids in library.suites.items():
        write_record(
            folder / "suites" / f"{name}.json", {"id": name, "cases": [f"repair/{id}" for id in ids]}
        )


def find_case(library: Library, name: str) -> Item:
    """It finds a case by its id, or by a part that only one id holds."""
    found = [name] if name in library.items else [id for id in library.items if name in id]
    if len(found) != 1:
        cause = f"{len(found)} cases match" if found else "No case matches"
        raise Problem(f"{cause} '{excerpt(name, 60)}'. `thoughtdag bench list` shows the ids.")
    return library.items[found[0]]


def choose(library: Library, suite: str | None, cases: Sequence[str]) -> tuple[str, list[Item]]:
    """The named cases, else the named suite, else the longest suite, else every case."""
    if cases:
        chosen = (find_case(library, name) for name in cases)
        return "", list({item.case.id: item for item in chosen}.values())
    if suite is None and not library.suites:
        return "", list(library.items.values())
    if suite is None:
        suite = max(library.suites, key=lambda name: len(library.suites[name]))
    if suite not in library.suites:
        known = ", ".join(library.suites) or "none"
        raise Problem(f"There is no suite '{excerpt(suite, 60)}'. Choose among: {known}.")
    ids = library.suites[suite]
    if not ids:
        raise Problem(f"The suite {suite} has no repair cases. Choose another with --suite.")
    for id in ids:
        if id not in library.items:
            raise Problem(
                f"The suite {suite} lists '{excerpt(id, 60)}', which is not in cases/. Mend the suite."
            )
    return suite, [library.items[id] for id in ids]


LIMIT = 32 * MEGABYTE

_T = TypeVar("_T")


def read_record(path: Path, kind: type[_T], what: str) -> _T:
    remedy = "Mend it, or move it away."
    try:
        return msgspec.convert(read_json(path, LIMIT), kind, strict=False)
    except msgspec.ValidationError as error:
        raise Problem(f"{path} is not {what}: {excerpt(error, 200)}. {remedy}") from None
    except Problem as problem:
        raise Problem(str(problem).replace("Export it again.", remedy)) from None


def write_record(path: Path, record: object) -> None:
    write_text(path, msgspec.json.format(msgspec.json.encode(record)).decode() + "\n")


def files(folder: Path, pattern: str) -> list[Path]:
    """It skips hidden files, such as the `._` twins that macOS leaves in a zip or a tar file."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def require_empty(folder: Path, remedy: str) -> None:
    try:
        taken = folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir())
    except OSError as error:
        raise Problem(f"Cannot use {folder}: {error.strerror}. {remedy}") from None
    if taken:
        raise Problem(f"{folder} holds other files. {remedy}")
