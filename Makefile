PYTHON ?= python3
VENV ?= .venv
PORT ?= 8000
BIN = $(VENV)/bin
PYTEST = $(BIN)/pytest --numprocesses auto --maxprocesses 4
CLIENTS = tests/interop/clients
PEERS_VENV = .venv-peers
PEERS = tests/bench/peers
PIP_INSTALL = -m pip install --quiet --disable-pip-version-check

# The tests start hundreds of processes, and each would compile the project anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install clients test test-browser test-interop test-packaging test-races test-faults test-deployment bench lint translations lock

run: $(VENV)/.installed .env
	@$(BIN)/satelit demo
	@exec $(BIN)/satelit serve --port $(PORT)

install: $(VENV)/.installed-dev .env

# On SQLite, or on the PostgreSQL server that DATABASE_URL names. Tests wait half their time, so two share a core.
test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses 4 --dist worksteal

# The first needs Chromium, the first two need Node, and the last needs git.
test-browser test-interop test-packaging: test-%: $(VENV)/.installed-dev
	$(PYTEST) -m $* tests/$* $(if $(filter interop,$*),--dist loadfile)

# Both need a PostgreSQL server in DATABASE_URL, and the faults also redis-server and pgbouncer.
# Their tests run one at a time: requests race only while cores are free.
test-races test-faults: test-%: $(VENV)/.installed-dev
	$(BIN)/pytest -m $* tests/$*

# The compose file's services as plain processes. Needs DATABASE_URL, docker-compose, caddy and redis-server; no Docker.
test-deployment: $(VENV)/.installed-dev
	$(BIN)/pytest -m deployment tests/deployment

clients: $(CLIENTS)/node_modules/.installed
test-browser test-interop: clients

# Needs Linux, wrk, Node and, for some cases, DATABASE_URL. `make bench OPTIONS=--help` lists the choices.
bench: $(VENV)/.installed-dev $(PEERS_VENV)/.installed $(PEERS)/node_modules/.installed
	@$(BIN)/python -m tests.bench.speed $(OPTIONS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/satelit makemigrations --check --dry-run

# Run it after changing text that people read, and again after translating that text.
translations: $(VENV)/.installed-dev
	$(BIN)/python scripts/catalogues.py

# Needs uv and npm. The files hold hashes and no download addresses, and plain pip installs them.
COMPILE = uv pip compile --quiet --universal --generate-hashes --python-version 3.11 \
	--custom-compile-command "make lock"
lock:
	$(COMPILE) pyproject.toml -o requirements.txt
	$(COMPILE) pyproject.toml --extra dev --constraint requirements.txt -o requirements-dev.txt
	cd $(CLIENTS) && npm install --package-lock-only
	cd $(PEERS) && $(COMPILE) requirements.in -o requirements.txt && npm install --package-lock-only

.env:
	@echo 'SATELIT_DATA_DIR=./.data' > $@

$(VENV)/bin/pip $(PEERS_VENV)/bin/pip: %/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "Satelit needs Python 3.11 or newer, which '$(PYTHON)' is not." \
			"Name one that is, as in: make $(MAKECMDGOALS) PYTHON=python3.13" >&2; exit 1; }
	@$(PYTHON) -m venv $*

$(VENV)/.installed: $(VENV)/bin/pip requirements.txt pyproject.toml
	@echo "Installing Satelit and its libraries into $(VENV) ..."
	@$(BIN)/python $(PIP_INSTALL) --require-hashes -r requirements.txt
	@$(BIN)/python $(PIP_INSTALL) --no-deps --editable .
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed requirements-dev.txt
	@echo "Installing the test and lint tools into $(VENV) ..."
	@$(BIN)/python $(PIP_INSTALL) --require-hashes -r requirements-dev.txt
	@touch $@

$(PEERS_VENV)/.installed: $(PEERS_VENV)/bin/pip $(PEERS)/requirements.txt
	$(PEERS_VENV)/bin/python $(PIP_INSTALL) --require-hashes -r $(PEERS)/requirements.txt
	@touch $@

$(CLIENTS)/node_modules/.installed $(PEERS)/node_modules/.installed: %/node_modules/.installed: %/package-lock.json
	cd $* && npm ci
	@touch $@
