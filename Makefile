PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Without cached bytecode, each of pytest's processes compiles the tests and its plugins again.
unexport PYTHONDONTWRITEBYTECODE
PARALLEL := --numprocesses 3 --dist loadfile --no-loadscope-reorder

.PHONY: run test test-slow test-wheel bench lint format

# Flags go in ARGS: make run ARGS="--port 0", make test ARGS="-k deletion".
run: $(VENV)/.requirements
	@exec $(BIN)/python manage.py serve $(ARGS)

test: $(VENV)/.requirements-dev
	$(BIN)/python -m pytest $(PARALLEL) -m "not slow" $(ARGS)

# Real time-outs, large data, and the second run on PostgreSQL of what `make test` runs on SQLite.
test-slow: $(VENV)/.requirements-dev
	$(BIN)/python -m pytest $(PARALLEL) -m slow $(ARGS)

# The wheel, installed alone outside the checkout: make test-wheel ARGS="--python=python3.14 --versions=newest".
test-wheel: $(VENV)/.requirements-dev
	$(BIN)/python -m pytest tests/wheel $(ARGS)

bench: $(VENV)/.requirements-dev
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(VENV)/.requirements-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.requirements-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.implementation.name == "cpython" and (3, 11) <= sys.version_info < (3, 15) \
		or sys.exit("CPython 3.11 to 3.14 is needed; name one with PYTHON=")'
	@$(PYTHON) -c 'import platform, sys; sys.platform == "darwin" or (sys.platform, platform.libc_ver()[0]) == ("linux", "glibc") \
		or sys.exit("Linux with glibc, or macOS, is needed: the CEL library is built for no other system")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.requirements $(VENV)/.requirements-dev: $(VENV)/.%: %.txt requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -r $<
	@touch $@
