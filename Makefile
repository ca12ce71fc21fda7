PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-slow test-wheel bench lint format

# Flags go in ARGS: make run ARGS="--port 0", make test ARGS="-k deletion".
run: $(VENV)/.requirements
	@exec $(BIN)/python manage.py serve $(ARGS)

test: $(VENV)/.requirements-dev
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile -m "not slow" $(ARGS)

# pytest exits with 5 if no test is marked slow, which is no failure.
test-slow: $(VENV)/.requirements-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m slow $(ARGS) || test $$? -eq 5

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
