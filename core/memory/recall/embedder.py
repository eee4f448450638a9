"""The embedder turns a text into a vector, on this machine. It is on once its files are downloaded."""

import os
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ...base.errors import Problem
from ...base.paths import Paths
from ...base.text import excerpt
from ...models.hub import HubFile

_REPO = "Xenova/all-MiniLM-L6-v2"  # Apache-2.0, and for English
FILES = (
    HubFile(
        _REPO,
        "tokenizer.json",
        711_661,
        sha256="da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    ),
    HubFile(
        _REPO,
        "onnx/model_quantized.onnx",
        22_972_370,
        sha256="afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    ),
)
OFFER = f"This downloads {_REPO} (23 MB) from the Hugging Face hub. Your history stays on this machine."
WIDTH = 384
SCALE = 127  # a unit vector is kept as signed bytes
_TOKENS = 200

Embed = Callable[[str], bytes]


def has_runtime() -> bool:
    return all(map(find_spec, ("numpy", "onnxruntime", "tokenizers")))


def require_runtime() -> None:
    if not has_runtime():
        raise Problem(
            "Matching by meaning needs an extra. Install thoughtdag-tui[embeddings], and try again."
        )


def is_on(data: Path) -> bool:
    return all(file.path(Paths(data, data)).exists() for file in FILES) and has_runtime()


@cache
def load(data: Path) -> Embed:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the runtime reads this as it is imported
    vocabulary, weights = (str(file.path(Paths(data, data))) for file in FILES)
    try:
        import numpy
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # it works in the background
        options.log_severity_level = 4  # it would write over the screen
        session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(vocabulary)
    except Exception as error:  # both libraries raise nothing narrower
        raise Problem(
            f"The embedding model did not load: {excerpt(error, 100)}. "
            "Run `thoughtdag embeddings off`, and then `on`."
        ) from None
    tokenizer.no_padding()
    tokenizer.enable_truncation(_TOKENS)

    def embed(text: str) -> bytes:
        ids = numpy.array([tokenizer.encode(text.encode("utf-8", "replace").decode()).ids], numpy.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
        }
        vector = session.run(None, inputs)[0][0].mean(axis=0)
        return bytes((SCALE * vector / numpy.linalg.norm(vector)).round().astype(numpy.int8).tobytes())

    return embed
