TARGET := $(if $(CARGO_TARGET_DIR),$(abspath $(CARGO_TARGET_DIR)),$(CURDIR)/target)
RELEASE := $(TARGET)/release/brocket
TOOLS := target/python-tools
NPM := npm --prefix web
WEB_SOURCES = $(shell find web -name node_modules -prune -o -name dist -prune -o -print | sed 1d)
PYTHON_SOURCES = $(shell git ls-files '*.py' 2>/dev/null)
# Where the tests have `brocket setup` install, so that they neither need nor change the user's own.
TEST_CACHE := $(TARGET)/tmp
TYPED_PYTHON = $(shell git ls-files '*.py' ':!*/tests/*' 2>/dev/null)
# Cargo leaves these out unless they are named.
REAL_MODEL_TESTS := --test real_model --test real_local_model --test real_embeddings

export BROCKET_BIN := $(TARGET)/debug/brocket
# Where scripts/need puts the programs that it does not install for the whole machine.
export PATH := $(PATH):$(CURDIR)/target/tools/bin

.PHONY: run build test e2e test-docker test-compose test-model test-monitoring lint bench sdk-check debug needs
.PHONY: test-skills sandbox-python dist test-install test-storage test-deploy api-check bench-check bench-web
.NOTPARALLEL:

# What each goal needs besides the toolchains. It is checked first, so nobody waits for a build to
# learn what is missing.
NEEDS.run := bubblewrap python
NEEDS.test := clients openssl bubblewrap python postgres unshare
NEEDS.test-skills := clients python
NEEDS.sandbox-python := python
NEEDS.e2e := clients bubblewrap python chromium
NEEDS.test-docker := clients docker openssl python unshare
NEEDS.test-compose := docker compose chromium curl openssl
NEEDS.test-model := bubblewrap python curl
NEEDS.test-monitoring := promtool curl
NEEDS.test-storage := bubblewrap python postgres seaweedfs
NEEDS.test-deploy := helm systemd python
NEEDS.test-install := clients bubblewrap python
NEEDS.bench := bubblewrap python postgres
NEEDS.bench-web := bubblewrap chromium
NEEDS.bench-check := bubblewrap python
NEEDS.api-check := bubblewrap python unshare
NEEDS.lint := clippy rustfmt $(if $(PYTHON_SOURCES),python)
NEEDS.sdk-check := bubblewrap python
# `make needs` is for them all.
NEEDS.needs := $(foreach list,$(filter NEEDS.%,$(.VARIABLES)),$($(list)))

run: build
	@"$(RELEASE)" setup || echo "Going on without the sandbox's Python packages. 'brocket setup' tries again." >&2
	@exec "$(RELEASE)" serve $(ARGS)

build: needs web/dist/index.html
	cargo build --locked --release --package brocket

dist: build
	scripts/dist "$(RELEASE)" "$(TARGET)/dist"

test: needs web/dist/index.html test-skills
	cargo test --locked --workspace --no-fail-fast
	$(NPM) test

# On the sandbox's packages. The tools' folder comes second, and only for pypdf.
test-skills: sandbox-python $(TOOLS)/installed
	PYTHONPATH="$(TEST_CACHE)/brocket/python/environment/packages:$$(echo "$(CURDIR)/$(TOOLS)"/lib/*/site-packages)" \
	  MPLCONFIGDIR="$(TEST_CACHE)/matplotlib" /usr/bin/python3 -B -s -m unittest discover --start-directory skills/tests

sandbox-python: debug
	XDG_CACHE_HOME="$(TEST_CACHE)" BROCKET_SANDBOX=process "$(BROCKET_BIN)" setup --config /dev/null

e2e: debug
	$(NPM) run e2e

# The sandbox manager's tests and the skills' jobs again, in containers. What is skipped is about bubblewrap and the
# host's Python.
test-docker: debug
	scripts/with-docker env BROCKET_TEST_SANDBOX=docker cargo test --locked --offline --workspace --test manager -- \
	  --include-ignored --skip bubblewrap:: --skip hosts:: --skip python::
	scripts/with-docker --packages env BROCKET_TEST_SANDBOX=docker cargo test --locked --offline --workspace \
	  --test system real_work::

test-compose: debug
	scripts/with-docker $(NPM) run e2e-compose

test-model: debug
	scripts/with-model cargo test --locked --workspace --no-fail-fast $(REAL_MODEL_TESTS)

test-monitoring: debug
	scripts/monitoring-check "$(BROCKET_BIN)"

test-storage: debug
	cargo test --locked --workspace --test system managers:: -- --ignored

test-deploy: needs $(TOOLS)/installed
	scripts/helm-check "$(TOOLS)/bin/python"
	scripts/systemd-check

test-install: debug
	scripts/install-check "$(TARGET)" $(ARGS)

# Clippy runs as the compiler of the debug build. `cargo clippy` would go through every dependency once more.
lint: export RUSTC_WORKSPACE_WRAPPER := clippy-driver
lint: export CLIPPY_ARGS := -Dwarnings
lint: debug $(if $(PYTHON_SOURCES),$(TOOLS)/installed)
	cargo fmt --all --check
	cargo build --locked --workspace --examples $(REAL_MODEL_TESTS)
	$(NPM) run lint
	$(NPM) run typecheck
	$(NPM) run check-api
	$(if $(PYTHON_SOURCES),"$(TOOLS)/bin/ruff" check $(PYTHON_SOURCES))
	$(if $(PYTHON_SOURCES),"$(TOOLS)/bin/ruff" format --check $(PYTHON_SOURCES))
	$(if $(TYPED_PYTHON),"$(TOOLS)/bin/mypy" $(TYPED_PYTHON))

bench: needs web/dist/index.html
	cargo build --locked --release --package brocket --package brocket-bench
	BROCKET_BIN="$(RELEASE)" "$(RELEASE)-bench" $(ARGS)

bench-web: build
	BROCKET_BIN="$(RELEASE)" $(NPM) run bench

bench-check: debug
	scripts/bench-check "$(BROCKET_BIN)" "$(BROCKET_BIN)-bench" /usr/bin/python3

api-check: debug $(TOOLS)/installed
	scripts/api-check "$(BROCKET_BIN)" "$(TOOLS)/bin/python" $(ARGS)

sdk-check: debug $(TOOLS)/installed
	scripts/sdk-check "$(BROCKET_BIN)" "$(TOOLS)/bin/python"

# With the tests' features, so that `make test` builds no dependency again.
debug: needs web/dist/index.html
	cargo build --locked --workspace --bins --tests

needs:
	@scripts/need rust node compiler $(sort $(foreach goal,$(or $(MAKECMDGOALS),run),$(NEEDS.$(goal))))

web/node_modules/.package-lock.json: web/package-lock.json
	$(NPM) ci --no-audit --no-fund

web/dist/index.html: web/node_modules/.package-lock.json $(WEB_SOURCES)
	$(NPM) run build

$(TOOLS)/installed: scripts/requirements.txt
	python3 -m venv "$(TOOLS)"
	"$(TOOLS)/bin/pip" install --quiet --disable-pip-version-check --requirement $<
	touch "$@"
