"""The built-in model's process runs this module.

It reads its settings, prints its URL, and serves until its input closes.
"""

import importlib
import json
import os
import sys
import threading
from pathlib import Path


def exit_with_parent() -> None:
    # The pipe closes however the parent ends, even by SIGKILL.
    sys.stdin.read()
    os._exit(0)


def main() -> None:
    path, window, key = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=exit_with_parent, daemon=True)
    watcher.start()
    # Only the URL may reach the parent, whatever llama.cpp prints.
    parent = os.dup(1)
    os.dup2(2, 1)

    xllamacpp = importlib.import_module("xllamacpp")
    params = xllamacpp.CommonParams()
    params.model.path = path
    params.model_alias = {Path(path).stem}
    params.n_ctx = window
    params.n_parallel = 1  # calls queue, so that each has the whole window
    params.ctx_shift = False
    params.cache_ram_mib = 512
    params.api_keys = [key]
    params.ui = params.endpoint_slots = False
    params.offline = True
    # Threads that outnumber the free cores slow llama.cpp tenfold, and half are usually hyperthreads.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = max(1, min(cores // 2, 16))
    server = xllamacpp.Server(params)
    os.write(parent, f"{server.listening_address}/v1\n".encode())
    watcher.join()


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(1)  # an orderly exit would wait on the thread that reads the input
