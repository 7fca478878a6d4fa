# Each target makes the virtual environment that it needs, in .venv.
#   make demo PYTHON=python3.13           chooses the Python that makes it (3.11 or later)
#   make demo ARGS="--port 9000"          passes options to the demo, pytest or the benchmarks
#   make test CONSTRAINTS=constraints.txt installs the exact versions that CI tests on Python 3.11

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --prefer-binary \
	$(addprefix --constraint ,$(CONSTRAINTS)) --editable

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/raschcat demo $(ARGS)

# The tests start many Python processes, so bytecode is kept even where the environment says not to.
test: .venv/installed-test
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 2 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

# pip comes last in a new environment, so one that was left half made is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	"raschcat needs Python 3.11 or later. Name one, as in: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	@echo "Installing raschcat into .venv, which takes a minute or two the first time."
	$(INSTALL) .
	@touch $@

# The product with one of its extras.
.venv/installed-%: .venv/installed
	$(INSTALL) '.[$*]'
	@touch $@
