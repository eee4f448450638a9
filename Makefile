# Every target sets up what it needs in .venv, from Python 3.11 or newer alone.

NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for p in python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do \
	$$p -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$p && break; done)
BIN := $(CURDIR)/.venv/bin
PIP := "$(BIN)/python" -m pip --disable-pip-version-check --quiet
LOWEST := $(CURDIR)/.venv/lowest/bin
# Old releases have no wheels for a new Python, so the oldest one that we support is preferred.
LOWEST_PYTHON ?= $(shell python3.11 -c '' 2>/dev/null && echo python3.11 || echo $(PYTHON))

# The product reads the home folder and API keys, so tests and benchmarks get neither.
ISOLATED = home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && \
	env -i HOME="$$home" PATH="$(BIN):$$PATH" LANG=C.UTF-8 TERM=xterm-256color

.PHONY: run test lint lowest live bench snapshots lock

run: .venv/.local
	@"$(BIN)/thoughtdag" $(ARGS)

test: .venv/.dev
	@$(ISOLATED) pytest -n auto --maxprocesses 4 -m "not live" $(ARGS)

lint: .venv/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" --strict
	"$(BIN)/lint-imports"

lowest: BIN := $(LOWEST)
lowest: .venv/.lowest
	@$(ISOLATED) pytest -m smoke $(ARGS)

live: .venv/.dev .venv/.local
	@$(ISOLATED) LIVE_OLLAMA="$(OLLAMA)" LIVE_MODEL="$(MODEL)" LIVE_GGUF="$(GGUF)" pytest -m live $(ARGS)

bench: .venv/.dev
	@$(ISOLATED) python -m benchmarks $(ARGS)

snapshots: .venv/.dev
	@$(ISOLATED) pytest tests/tui/test_snapshots.py tests/tui/test_map.py tests/tui/test_keys_page.py tests/test_docs.py --snapshot-update

# Needs uv. The sets for running are held to the versions of dev.txt.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock:
	$(COMPILE) --group dev -o requirements/dev.txt
	$(COMPILE) --group build -c requirements/dev.txt -o requirements/run.txt
	$(COMPILE) --extra local -c requirements/dev.txt -o requirements/local.txt
	$(COMPILE) --resolution lowest-direct -o requirements/lowest.txt

.venv/.run: pyproject.toml requirements/run.txt
	@test -n "$(PYTHON)" || { echo "Python 3.11 or newer is needed: install it, or pass PYTHON=/path/to/python." >&2; exit 1; }
	@echo "Setting up .venv …" >&2
	@test -x "$(BIN)/pip" || "$(PYTHON)" -m venv .venv
	@$(PIP) install -r requirements/run.txt
	@$(PIP) install --no-deps --no-build-isolation -e .
	@touch $@

.venv/.dev: .venv/.run requirements/dev.txt
	@$(PIP) install -r requirements/dev.txt
	@touch $@

# The tools keep their usual versions. Compiling only what is imported saves most of the set-up time.
.venv/.lowest: PIP := "$(LOWEST)/python" -m pip --disable-pip-version-check --quiet
.venv/.lowest: pyproject.toml requirements/lowest.txt requirements/dev.txt
	@echo "Setting up .venv/lowest …" >&2
	@"$(LOWEST_PYTHON)" -m venv --clear .venv/lowest
	@$(PIP) install --no-compile -c requirements/dev.txt editables grimp hatchling hypothesis pytest pytest-asyncio syrupy
	@$(PIP) install --no-compile --no-deps -r requirements/lowest.txt
	@$(PIP) install --no-deps --no-build-isolation -e .
	@touch $@

.venv/.local: .venv/.run requirements/local.txt
	@echo "Installing the built-in model's runtime (about 100 MB) …" >&2
	@$(PIP) install --only-binary :all: -r requirements/local.txt 2>.venv/local.log || \
		echo "It is not available here (see .venv/local.log). Everything else works." >&2
	@touch $@
