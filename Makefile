# Both targets set up all they need in .venv. ARGS goes to pytest: make cases ARGS="-k fp16 -v"
PYTHON ?= python3
BIN := .venv/bin

# CuPy comes in one build for each GPU runtime. NVIDIA drivers from 580 on run CUDA 13.
NVIDIA_DRIVER := $(shell nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | grep -om1 '^[0-9]\+')
ifneq ($(NVIDIA_DRIVER),)
GPU := $(shell [ $(NVIDIA_DRIVER) -ge 580 ] && echo cuda13 || echo cuda12)
else ifneq ($(wildcard /dev/kfd),)
GPU := rocm
endif

comma := ,
CASES_EXTRAS := $(or $(GPU),cpu)
# Without an NVIDIA GPU, the tests still compile for one.
TEST_EXTRAS := dev$(if $(GPU),$(comma)$(GPU))$(if $(filter cuda%,$(GPU)),,$(comma)nvrtc)

.PHONY: cases test clean

cases: .venv/installed-$(CASES_EXTRAS)
	$(BIN)/pytest cases $(ARGS)

test: .venv/installed-$(TEST_EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --explicit-package-bases kernels
	$(BIN)/lint-imports
	$(BIN)/pytest tests -n2 --dist=loadfile $(ARGS)

.venv/installed-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.$(if $(filter cpu,$*),,[$*])'
	touch '$@'

clean:
	rm -rf .venv .hiprtc dist
