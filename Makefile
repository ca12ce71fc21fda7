PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-slow bench lint format

# Flags go in ARGS: make run ARGS="--port 0", make test ARGS="-k deletion".
run: $(VENV)/.requirements
	@exec $(BIN)/python manage.py serve $(ARGS)

test: $(VENV)/.requirements-dev
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile -m "not slow" $(ARGS)

test-slow: $(VENV)/.requirements-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m slow $(ARGS)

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
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed; name one with PYTHON=")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.requirements $(VENV)/.requirements-dev: $(VENV)/.%: %.txt requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -r $<
	@touch $@
