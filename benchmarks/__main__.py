"""Print every figure beside its target: `make bench`."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from .corpus import Skipped

# Each suite's module, and the option that gives its size.
SUITES = {
    "everyday": "nodes",
    "workspace": "nodes",
    "thread": "nodes",
    "map": "nodes",
    "fanout": "nodes",
    "condense": "nodes",
    "repair": "nodes",
    "mirrors": "nodes",
    "question": "nodes",
    "indexing": "megabytes",
    "first_minute": "megabytes",
    "queries": "megabytes",
    "search": "megabytes",
    "briefs": "megabytes",
    "recall": "megabytes",
    "dossiers": "updates",
    "chat_exports": "megabytes",
    "atlas": "sessions",
    "materials": "pages",
    "masking": "secrets",
    "caching": "turns",
    "crashes": "kills",
}

parser = argparse.ArgumentParser(prog="benchmarks")
parser.add_argument("--only", choices=SUITES, nargs="+", default=SUITES)
parser.add_argument("--nodes", type=int, default=10_000, help="the size of a canvas")
parser.add_argument("--megabytes", type=int, default=500, help="the size of the logs, such as 5000")
parser.add_argument("--sessions", type=int, default=5000, help="how many sessions the Atlas lists")
parser.add_argument("--pages", type=int, default=1000, help="the length of a PDF")
parser.add_argument("--secrets", type=int, default=2000, help="how many are planted for the masker")
parser.add_argument("--turns", type=int, default=20, help="the length of a thread that is cached")
parser.add_argument("--updates", type=int, default=10, help="how often a dossier takes in 100 turns")
parser.add_argument("--kills", type=int, default=500, help="how often a writer is killed")
parser.add_argument("--times", type=int, default=1, help="multiplies every size; targets are for 1")
arguments = parser.parse_args()
for name, size in SUITES.items():
    if name in arguments.only:
        measure = import_module(f"{__package__}.{name}").measure
        with tempfile.TemporaryDirectory() as home:
            try:
                for figure in measure(Path(home), getattr(arguments, size) * arguments.times):
                    print(figure, flush=True)
            except Skipped as reason:
                print(f"{name}: skipped: {reason}", flush=True)
