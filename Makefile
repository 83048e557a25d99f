# Each target sets up what it needs. It takes only Python 3.11 or newer, make and a C compiler.
PYTHON ?= python3
VENV ?= .venv
BUILD ?= build/editable
export PATH := $(abspath $(VENV))/bin:$(PATH)
export NINJA := $(abspath $(VENV))/bin/ninja
RUN = $(VENV)/bin/python -m

.PHONY: build demo test lint wheel sanitize compare

$(VENV)/has-pip:
	$(PYTHON) -m venv $(VENV)
	$(RUN) pip install --quiet --upgrade "pip>=25.1"
	touch $@

.PRECIOUS: $(VENV)/has-%
$(VENV)/has-%: pyproject.toml $(VENV)/has-pip
	$(RUN) pip install --quiet --group $*
	touch $@

# An editable install rebuilds what has changed whenever it is imported.
$(VENV)/has-tensorops: $(VENV)/has-build
	@echo "Compiling tensorops, which takes a few minutes the first time."
	$(RUN) pip install --quiet --no-build-isolation --editable . -Cbuild-dir=$(BUILD) $(SETUP)
	touch $@

build: $(VENV)/has-tensorops
	$(NINJA) -C $(BUILD)

demo: build
	$(RUN) tensorops

test: build $(VENV)/has-test
	$(RUN) pytest $(PYTEST)
