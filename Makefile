PYTHON ?= python3
BIN := .venv/bin
# Without Node, the checks that need it are skipped with a message.
NODE_READY := $(if $(shell command -v npm),node_modules/ready)

.PHONY: demo test lint bench soak docs harnesses windows

demo: .venv/ready
	rm -rf build/demo
	$(BIN)/aimemory demo build/demo

test: .venv/ready $(NODE_READY)
	-$(BIN)/python tests/model.py
	$(BIN)/pytest -q -n auto

lint: .venv/ready $(NODE_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/mypy --platform darwin
	$(if $(NODE_READY),npm run --silent lint,@echo 'eslint and tsc skipped: Node is not installed')

bench: .venv/ready
	$(BIN)/python -m compileall -q toolkit
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/speed.py --busy

soak: .venv/ready
	$(BIN)/python benchmarks/soak.py
	$(BIN)/python benchmarks/soak_team.py
	FUZZ_SEEDS=40 $(BIN)/pytest -q -n auto tests/sessions/test_fuzz.py

# Real harnesses from npm, against a scripted model. Choose some with ONLY='-k codex'.
harnesses: .venv/ready
	PYTHONPATH=tests $(BIN)/python -m harnesses.rig.install
	tests/harnesses/offline $(BIN)/pytest -q tests/harnesses/scenarios $(ONLY)

# Windows Python under Wine. Choose other tests with ON_WINDOWS='tests/index'.
ON_WINDOWS ?= tests/windows tests/watcher/test_upgrade.py tests/base/test_folder.py tests/base/test_state.py \
	tests/news/test_delivered.py tests/harnesses/test_adapters.py tests/log/test_rotate.py
windows: .venv/ready
	tests/windows/wine -m pytest -q -p no:cacheprovider $(ON_WINDOWS)

docs: .venv/ready
	$(BIN)/python tests/interface.py

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev,mcp,meaning]'
	$(BIN)/python -m compileall -q toolkit
	touch $@

node_modules/ready: package.json package-lock.json
	npm ci
	touch $@
