DATA ?= ../shared/data
BIN := .venv/bin
# uv finds the Python that .python-version names, or fetches it. A machine without uv gets a copy in .uv.
UV ?= $(or $(shell command -v uv),.uv/bin/uv)
BYTECODE ?= --compile-bytecode

.PHONY: install demo docs test test-scheduler test-others lint test-real test-long test-wheel

install: .venv/installed

# From the root folder, since pyenv would read .python-version here and might not have that version.
.uv/bin/uv:
	@(cd / && python3 -m venv '$(CURDIR)/.uv') && .uv/bin/python -m pip install --quiet uv \
		|| { echo 'Install uv (https://docs.astral.sh/uv/), which sb uses to get Python 3.14.' >&2; exit 1; }

.venv/installed: pyproject.toml constraints.txt .python-version | $(filter .uv/bin/uv,$(UV))
	@$(UV) venv --quiet --clear .venv \
		|| { echo 'Install Python 3.14: sb needs it, and none could be found or fetched.' >&2; exit 1; }
	$(UV) pip install --quiet $(BYTECODE) --python .venv --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/sb demo

# The command and settings references. A test fails when they are out of date.
docs: install
	$(BIN)/python docs/generate.py

# In parts, the longest first, so that `make -j2 test` keeps two cores busy.
test: test-others test-scheduler lint

test-scheduler: install
	$(BIN)/pytest -q tests/scheduler

test-others: install
	$(BIN)/pytest -q --ignore=tests/scheduler

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# DATA holds glue/ (the task folders as GLUE ships them) and corpus/ (text files).
test-real: install
	SB_TEST_DATA='$(DATA)' $(BIN)/pytest -q -m 'real_data and not long' tests/real_data

test-long: install
	SB_TEST_DATA='$(DATA)' $(BIN)/pytest -q -m long

test-wheel: install
	UV='$(UV)' bash .ci/wheel
