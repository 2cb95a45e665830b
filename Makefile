# This file only creates .venv. The work is in the `nirb` command, which Windows and conda users call directly.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

# The pinned packages have no wheels for anything else, and pip would try to compile them.
define CHECK_PYTHON
import platform, sys

def numbers(version):
    return [int(part) for part in version.split(".")[:2] if part.isdigit()]

if not [3, 11] <= numbers(platform.python_version()) <= [3, 13]:
    sys.exit("This is Python " + platform.python_version() + ", and the pinned packages need "
             "3.11, 3.12 or 3.13. Install one, and name it: make PYTHON=python3.13")
if platform.system() == "Darwin":
    if platform.machine() != "arm64" or numbers(platform.mac_ver()[0]) < [15]:
        sys.exit("On a Mac, the pinned packages need Apple silicon, a Python that is built for it, "
                 "and macOS 15 or newer. See book/running.md for what works without them.")
if platform.system() == "Linux":
    if platform.machine() not in ("x86_64", "aarch64") or numbers(platform.libc_ver()[1]) < [2, 28]:
        sys.exit("On Linux, the pinned packages need x86-64 or 64-bit Arm, and glibc 2.28 or newer. "
                 "See book/running.md for what works without them.")
endef
export CHECK_PYTHON

.PHONY: book read lab test lint

book read lab: $(READY)
	$(BIN)/nirb $@

test: $(READY)
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c "$$CHECK_PYTHON"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement requirements.txt --editable .
	touch $@
