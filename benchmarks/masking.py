"""How often the masker changes ordinary text, and how many secrets it misses, on real material."""

import json
import re
import string
import sysconfig
import tarfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

from thoughtdag.core.text.masking import mask

from .figure import Figure
from .real import REAL

SESSIONS = REAL / "logs.tar.gz"
SUFFIXES = {".py", ".pyi", ".js", ".ts", ".c", ".h", ".rs", ".go", ".pm", ".sh", ".toml", ".yml", ".yaml"}
_LEFT_OUT = re.compile(r"/(?:site-packages|tests?|testing|idle_test|__tests__|fixtures)/|/test_|_test\.")

NAMES = (
    "DB_PASSWORD SMTP_PASS API_KEY GITHUB_TOKEN SECRET_KEY JWT_SECRET AWS_SECRET_ACCESS_KEY CLIENT_SECRET "
    "ACCESS_TOKEN PRIVATE_KEY ENCRYPTION_KEY"
)
ENDINGS = ("", "", "_PROD", "_2024", "_CI", "_STAGING_EU", "_OPENWEATHER")
FORMS = (
    "{NAME}={value}",
    'export {NAME}="{value}"',
    "{NAME}: {value}",
    '"{name}": "{value}",',
    '{name} = "{value}"',
    "{name}: {value}",
    "{name} = {value}",
)


def source_texts(trees: list[Path]) -> Iterator[str]:
    """Tests are left out, since their made-up passwords are rightly masked."""
    for tree in trees:
        for path in sorted(tree.rglob("*")):
            inside = f"/{path.relative_to(tree)}"
            if path.suffix in SUFFIXES and path.is_file() and not _LEFT_OUT.search(inside):
                yield path.read_text(errors="replace")


def session_texts() -> Iterator[str]:
    """Every distinct string in the logs: questions, answers, commands and their output."""

    def strings(value: object) -> Iterator[str]:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            for each in value.values() if isinstance(value, dict) else value:
                yield from strings(each)

    with tarfile.open(SESSIONS) as archive:
        logs = [archive.extractfile(each).read() for each in archive if each.name.endswith(".jsonl")]
    yield from dict.fromkeys(
        text for log in logs for line in log.splitlines() for text in strings(json.loads(line))
    )


def changed_lines(texts: list[str]) -> Iterator[str]:
    for text in texts:
        if (masked := mask(text)) != text:
            kept = set(masked.split("\n"))
            yield from (line for line in text.split("\n") if line not in kept)


def missed(texts: list[str], planted: int) -> int:
    """One made-up secret goes between two lines of each text."""
    random, found = Random(0), 0
    for text in random.choices([text for text in texts if "\n" in text and len(text) < 50_000], k=planted):
        value = "".join(random.choices(string.ascii_letters + string.digits, k=random.choice([10, 16, 32])))
        name = random.choice(NAMES.split()) + random.choice(ENDINGS)
        lines = text.split("\n")
        lines.insert(
            random.randrange(len(lines)),
            random.choice(FORMS).format(NAME=name, name=name.lower(), value=value),
        )
        found += value not in mask("\n".join(lines))
    return planted - found


def measure(home: Path, planted: int) -> Iterator[Figure]:
    """The source trees are Python's own library, and the packages that are installed beside this one."""
    materials = {
        "source": list(source_texts([Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")]))
    }
    if SESSIONS.exists():
        materials["sessions"] = list(session_texts())
    for name, texts in materials.items():
        lines = sum(text.count("\n") + 1 for text in texts)
        # The sessions' own secrets were replaced by this word, so masking it is no mistake.
        changed = sum("REDACTED" not in line for line in changed_lines(texts))
        yield Figure(
            f"{name}: lines changed", 100_000 * changed / lines, "in 100,000", 5, f"{changed} of {lines:,}"
        )
        yield Figure(
            f"{name}: secrets missed", 100 * missed(texts, planted) / planted, "%", 2, f"of {planted:,}"
        )
