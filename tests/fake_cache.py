"""A prompt cache that follows the providers' rules, to be a `FakeModel`'s meter.

Where the documents are silent it takes the stricter reading: using an entry keeps no shorter one alive.
"""

import json
import re
from hashlib import sha256
from itertools import accumulate

LEAST = 1024
LOOKBACK = 20
STEP = 128


class FakeCache:
    def __init__(self):
        self.minutes = 0
        self._used = {}  # when each beginning was last read or written

    def __call__(self, path, request):
        blocks = _blocks(request)
        sizes = list(accumulate(len(json.dumps(block)) // 4 for block, _ in blocks))
        keys = list(
            accumulate((json.dumps(block) for block, _ in blocks), _chained, initial=request["model"])
        )[1:]
        marks = [place for place, (_, is_marked) in enumerate(blocks) if is_marked]
        if path == "/v1/messages":
            assert len(marks) <= 4
            looked = {place for mark in marks for place in range(max(0, mark - LOOKBACK + 1), mark + 1)}
            read, written = self._use(keys, sizes, looked, marks, life=5)
            cache = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
            return {"input_tokens": sizes[-1] - read - written, "output_tokens": 1, **cache}
        if re.match(r"gpt-(5\.[6-9]|[6-9])", request["model"]):
            assert all(blocks[mark][0][0] != "assistant" for mark in marks)
            if request.get("prompt_cache_options") != {"mode": "explicit"}:
                marks.append(len(blocks) - 1)
            read, written = self._use(keys, sizes, marks[-80:], marks[-4:], life=30)
        else:
            assert not marks
            every = range(len(blocks))
            read, written = self._use(keys, sizes, every, every, life=5)[0] // STEP * STEP, 0
        details = {"cached_tokens": read, "cache_write_tokens": written}
        if path == "/v1/responses":
            return {"input_tokens": sizes[-1], "output_tokens": 1, "input_tokens_details": details}
        return {"prompt_tokens": sizes[-1], "completion_tokens": 1, "prompt_tokens_details": details}

    def _use(self, keys, sizes, looked, marks, life):
        alive = [place for place in looked if self.minutes - self._used.get(keys[place], -life) < life]
        hit = sorted(alive)[-1:]
        kept = hit + [mark for mark in marks if sizes[mark] >= LEAST]
        self._used |= {keys[place]: self.minutes for place in kept}
        read = sizes[hit[0]] if hit else 0
        return read, max((sizes[place] for place in kept), default=0) - read


def _chained(before, text):
    return sha256(f"{before}{text}".encode()).hexdigest()


def _blocks(request):
    """Returns each block with its role and without its mark, and whether it had one."""
    blocks = [((name, request[name]), False) for name in ("tools", "system") if name in request]
    for message in request.get("messages") or request["input"]:
        content = message.get("content") or json.dumps(message)
        for part in [{"text": content}] if isinstance(content, str) else content:
            marks = part.keys() & {"cache_control", "prompt_cache_breakpoint"}
            bare = {key: value for key, value in part.items() if key != "type" and key not in marks}
            blocks.append(((message.get("role"), bare), bool(marks)))
    return blocks
