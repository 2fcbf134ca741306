PYTHON ?= python3
BIN := .venv/bin
# Their own requirements would bring a second OpenCV, and a package that no longer builds.
OPENMMLAB := mmengine==0.10.7 mmcv-lite==2.1.0 mmdet==3.3.0 mmpose==1.3.2
PAGE_TESTS := $(patsubst %,tests/test_%.py,browsers study_page label_footage label_gestures label_page label_review label_store)

.PHONY: bench install run test test-firefox test-gpu test-slurm lint

install: .venv/installed

# A wrong Python is refused first, since .venv would keep it. pip is what venv adds last.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' || \
		{ echo "egopass needs Python 3.11 to 3.13; name one, as in: make run PYTHON=python3.13"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/runnable: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[dev,mm]"
	$(BIN)/python -m pip install --quiet --no-deps $(OPENMMLAB)
	touch $@ .venv/runnable

run: .venv/runnable
	$(BIN)/luigi --module pipeline RunAll

test: install
	$(BIN)/pytest

test-firefox: install
	TEST_BROWSER=firefox $(BIN)/pytest $(PAGE_TESTS)

# Without a GPU the tests would all skip, so the benchmark goes first and fails.
test-gpu: install
	$(BIN)/python -m benchmarks.speed.gpu
	$(BIN)/pytest -m gpu tests/test_gpu.py tests/test_backends.py tests/test_openmmlab.py

test-slurm: install
	$(BIN)/pytest -m slurm tests/test_slurm.py

bench: install
	$(BIN)/python -m benchmarks.speed

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
