# Each target sets up what it needs. It takes only Python 3.11 or newer, make and a C compiler.
PYTHON ?= python3
VENV ?= .venv
BUILD ?= build/editable
JOBS ?= auto
WINDOWS ?= build/windows
export PATH := $(abspath $(VENV))/bin:$(PATH)
export NINJA := $(abspath $(VENV))/bin/ninja
RUN = $(VENV)/bin/python -m
# Tools are installed without bytecode, since few of their modules run. Those few must keep theirs.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: build demo test quick lint docs wheel sanitize windows compare

$(VENV)/has-pip:
	$(PYTHON) -m venv $(VENV)
	$(RUN) pip install --quiet --upgrade "pip>=25.1"
	touch $@

.PRECIOUS: $(VENV)/has-%
$(VENV)/has-%: pyproject.toml $(VENV)/has-pip
	$(RUN) pip install --quiet --no-compile --group $*
	touch $@

# An editable install rebuilds what has changed whenever it is imported.
$(VENV)/has-tensorops: $(VENV)/has-build
	@echo "Compiling tensorops, which takes a few minutes the first time."
	$(RUN) pip install --quiet --no-build-isolation --editable . -Cbuild-dir=$(BUILD) \
	  -Csetup-args=-Disas=runnable $(SETUP)
	touch $@

# Its loader writes no bytecode, without which every import takes a third longer.
build: $(VENV)/has-tensorops
	$(NINJA) -C $(BUILD)
	$(RUN) compileall -q tensorops

demo: build
	$(RUN) tensorops

test: build $(VENV)/has-test
	$(RUN) pytest -n $(JOBS) --dist worksteal $(PYTEST)

# For everyday work. It leaves out the slow tests, the random ones, and tests/system.
quick: build $(VENV)/has-test
	$(RUN) pytest -n $(JOBS) --dist worksteal -m "not slow" -k "not random and not fuzz" \
	  --ignore tests/system $(PYTEST)

lint: build $(VENV)/has-lint $(VENV)/has-test
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(VENV)/bin/cython-lint $$(find pyx -name '*.pyx' -o -name '*.pxd')
	$(RUN) mypy --strict tensorops bench pyx
	rm -rf $(BUILD)/staged && $(RUN) mesonbuild.mesonmain install -C $(BUILD) --quiet --destdir staged
	cd $$(dirname $$(find $(BUILD)/staged -name py.typed))/.. && \
	  python -m mypy.stubtest tensorops --mypy-config-file $(CURDIR)/pyproject.toml \
	  --allowlist $(CURDIR)/tests/stubtest-allowlist.txt --ignore-unused-allowlist

# A broken link is a warning, and any warning fails the build.
docs: build $(VENV)/has-docs
	$(VENV)/bin/python pyx/codegen/render.py docs/ops.md.in docs/ops.md
	$(RUN) sphinx --quiet --fresh-env --fail-on-warning --conf-dir docs . build/site
	cp build/site/README.html build/site/index.html

# Builds the wheel from the sdist, which meson makes of the last commit.
wheel: $(VENV)/has-build $(VENV)/has-wheel
	rm -rf dist
	$(RUN) build --outdir dist/unrepaired
	$(RUN) auditwheel repair --strip --wheel-dir dist dist/unrepaired/*.whl
	mv dist/unrepaired/*.tar.gz dist
	rm -r dist/unrepaired

# The runtime is preloaded because Python itself is not instrumented.
sanitize:
	$(MAKE) build .venv-sanitize/has-test VENV=.venv-sanitize BUILD=build/sanitize SETUP="\
	  -Csetup-args=-Db_sanitize=address,undefined -Csetup-args=-Db_lundef=false \
	  -Csetup-args=-Dboundscheck=true -Csetup-args=-Doptimization=1 \
	  -Csetup-args=-Dc_args=-fsanitize=float-cast-overflow"
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	  PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	  UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
	  .venv-sanitize/bin/python -m pytest --capture=sys -m "not slow" $(PYTEST)

$(WINDOWS)/has-python: pyproject.toml | $(VENV)/has-pip
	.ci/windows $(WINDOWS) setup
	touch $@

# Cross-builds a wheel and tests it under Wine. -P keeps the checkout from shadowing the wheel.
windows: $(VENV)/has-build $(VENV)/has-windows $(WINDOWS)/has-python
	.ci/windows $(WINDOWS) wheel
	.ci/windows $(WINDOWS) python -P -m pytest $(PYTEST)

compare: build $(VENV)/has-bench
	$(RUN) bench.compare --install $(if $(NPBENCH),--npbench $(NPBENCH)) \
	  $(if $(PROGRAMS),--programs $(PROGRAMS))
