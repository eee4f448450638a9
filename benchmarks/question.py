"""This asks one question from the shell, as a whole process, beside `llm` asking the same mock."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from tests.fake_model import FakeModel

from .corpus import peer
from .figure import Figure
from .queries import THOUGHTDAG, cpu_milliseconds

ROUNDS, QUESTION = 9, "Why does the pool run out of connections?"


def measure(home: Path, size: int) -> Iterator[Figure]:
    """One question is of one size, so `size` changes nothing."""
    llm = str(peer("llm", "0.36", "llm"))
    with FakeModel("The pool is too small.") as model:
        environ = {"HOME": str(home), "LLM_USER_PATH": str(home), "LANG": "C.UTF-8", **model.environ}
        listed = f"- model_id: mock\n  model_name: fake\n  api_base: {environ['TDAG_BASE_URL']}\n"
        (home / "extra-openai-models.yaml").write_text(listed)

        def milliseconds(*words: str) -> float:
            return cpu_milliseconds(list(words), environ, home)

        milliseconds(THOUGHTDAG, "new", "c")
        for words in (["q"], ["ask", "c"]):
            pairs = [
                (milliseconds(THOUGHTDAG, *words, QUESTION), milliseconds(llm, "-m", "mock", QUESTION))
                for _ in range(ROUNDS)
            ]
            ours, theirs = map(median, zip(*pairs, strict=True))
            ratio = median(one / other for one, other in pairs)
            yield Figure(words[0], ratio, "× llm's CPU", 0.15, f"{ours:.0f} ms against {theirs:.0f} ms")
