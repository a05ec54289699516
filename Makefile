# Short names for the common jobs. Each installs what it lacks (scripts/setup); CMake does the building.
#
#   make                          build build/refit
#   make install [PREFIX=DIR]     copy it to /usr/local, with its manual and completions
#   make package                  build a .deb and a self-contained tarball in build/packages
#   make demo                     check an example upgrade, then perform it on a throwaway cluster
#   make test                     unit tests, plain and under ASan and UBSan, then end-to-end tests
#   make e2e [TESTS='-k prune']   end-to-end tests alone
#   make fuzz [ONLY=json] [FUZZ_SECONDS=60]   each fuzz test at length, under ASan and UBSan
#   make conformance DATA='DIR…'  real releases and charts from outside the repository
#   make bench [ONLY=upgrade] [DATA='DIR…']
#   make docs                     write docs/rules.md from the rules' own text
#   make lint, make format

# Debian's own, which sees the python3-* packages whatever else is on PATH.
export PYTHON ?= /usr/bin/python3
PREFIX ?= /usr/local
STRICT ?= OFF
ONLY ?= *
WORKERS ?= 3
FUZZ_SECONDS ?= 60

configure = cmake -S . -B $(1) -G Ninja --log-level=WARNING -DREFIT_STRICT=$(STRICT) $(2) >/dev/null
run_unit_tests = ctest --test-dir $(1) --output-on-failure --no-tests=error --parallel $$(nproc)
fuzz_tests = $(basename $(notdir $(shell grep -l '"fuzz.h"' tests/unit/$(ONLY)_test.c)))
benchmarks = $(filter-out bench/timing.py bench/delay.py,$(wildcard bench/$(ONLY).py))

.PHONY: all install package demo test unit e2e fuzz conformance bench docs lint format clean setup-build setup-cluster setup-package setup-test setup-lint
.NOTPARALLEL:

all: setup-build
	@$(call configure,build/release)
	@cmake --build build/release --target refit
	@ln -sf release/refit build/refit

install: all
	@cmake --install build/release --prefix $(PREFIX)

package: all setup-package
	@packaging/build build/release build/packages

demo: all setup-cluster
	@examples/demo

test: unit e2e

# The tests join the release build, so that nothing is compiled a third time.
unit: setup-test
	@$(call configure,build/release,-DREFIT_TESTS=ON)
	@cmake --build build/release
	@$(call run_unit_tests,build/release)
	@$(call configure,build/sanitize,-DREFIT_TESTS=ON -DCMAKE_BUILD_TYPE=Sanitize)
	@cmake --build build/sanitize
	@$(call run_unit_tests,build/sanitize)

# The tests mostly wait, so there are more workers than cores. Each has its own network and clusters.
e2e: all setup-test
	@$(PYTHON) -m pytest --numprocesses=$(WORKERS) --dist=loadfile $(TESTS)

fuzz: setup-test
	@$(call configure,build/fuzz,-DREFIT_TESTS=ON -DCMAKE_BUILD_TYPE=Sanitize -DREFIT_COVERAGE=ON)
	@cmake --build build/fuzz --target $(fuzz_tests)
	@for test in $(fuzz_tests); do FUZZ_SECONDS=$(FUZZ_SECONDS) build/fuzz/$$test || exit; done

conformance: all setup-test
	$(if $(DATA),,$(error name the folders to read: make conformance DATA='DIR…'))
	@scripts/run-each tests/conformance/*.py -- $(DATA)

bench: all setup-test
	@scripts/run-each $(or $(benchmarks),$(error no benchmark bench/$(ONLY).py)) -- $(DATA)

docs: all
	@build/refit explain -o markdown >docs/rules.md

lint: setup-lint
	@$(call configure,build/release,-DREFIT_TESTS=ON)
	@scripts/lint

format: setup-lint
	@scripts/lint --fix

clean:
	rm -rf build/refit build/release build/sanitize build/fuzz build/packages

setup-build setup-cluster setup-package setup-test setup-lint:
	@scripts/setup $(@:setup-%=%)
