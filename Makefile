PYTHON ?= python3
VENV ?= .venv
PORT ?= 8000
BIN = $(VENV)/bin

.PHONY: run test test-browser test-interop test-packaging lint lock

run: $(VENV)/.installed .env
	@$(BIN)/satelit demo
	@exec $(BIN)/satelit serve --port $(PORT)

test: $(VENV)/.installed-dev
	$(BIN)/pytest

test-browser test-interop test-packaging: test-%: $(VENV)/.installed-dev
	$(BIN)/pytest -m $* tests/$*

lint: $(VENV)/.installed-dev .env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/satelit makemigrations --check --dry-run

# Needs uv. The files hold hashes and no download addresses, and plain pip installs them.
COMPILE = uv pip compile --quiet --universal --generate-hashes --python-version 3.11 \
	--custom-compile-command "make lock" pyproject.toml
lock:
	$(COMPILE) -o requirements.txt
	$(COMPILE) --extra dev --constraint requirements.txt -o requirements-dev.txt

.env:
	echo 'SATELIT_DATA_DIR=./.data' > $@

$(VENV)/.installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --require-hashes -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed requirements-dev.txt
	$(BIN)/pip install --quiet --require-hashes -r requirements-dev.txt
	@touch $@
