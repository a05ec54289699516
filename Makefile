# Short names for the common jobs. Each installs what it lacks (scripts/setup); CMake does the building.
#
#   make                          build build/refit
#   make install [PREFIX=DIR]     copy it to /usr/local/bin
#   make demo                     check an example upgrade, then perform it on a throwaway cluster
#   make test                     unit tests, plain and under ASan and UBSan, then end-to-end tests
#   make e2e [TESTS='-k prune']   end-to-end tests alone
#   make conformance DATA='DIR…'  real releases and charts from outside the repository
#   make bench [ONLY=upgrade] [DATA='DIR…']
#   make lint, make format

# Debian's own, which sees the python3-* packages whatever else is on PATH.
export PYTHON ?= /usr/bin/python3
PREFIX ?= /usr/local
STRICT ?= OFF
ONLY ?= *

configure = cmake -S . -B $(1) -G Ninja --log-level=WARNING -DREFIT_STRICT=$(STRICT) $(2) >/dev/null
benchmarks = $(filter-out bench/timing.py,$(wildcard bench/$(ONLY).py))

.PHONY: all install demo test unit e2e conformance bench lint format clean setup-build setup-cluster setup-test setup-lint
.NOTPARALLEL:

all: setup-build
	@$(call configure,build/release,-DREFIT_TESTS=OFF)
	@cmake --build build/release
	@ln -sf release/refit build/refit

install: all
	@cmake --install build/release --prefix $(PREFIX)

demo: all setup-cluster
	@examples/demo

test: unit e2e

unit: setup-test
	@$(call configure,build/test,-DREFIT_TESTS=ON)
	@cmake --build build/test
	@cd build/test && ctest --output-on-failure --no-tests=error --parallel $$(nproc)
	@$(call configure,build/sanitize,-DREFIT_TESTS=ON -DREFIT_SANITIZE=ON)
	@cmake --build build/sanitize
	@cd build/sanitize && ctest --output-on-failure --no-tests=error --parallel $$(nproc)

e2e: all setup-test
	@$(PYTHON) -m pytest $(TESTS)

conformance: all setup-test
	$(if $(DATA),,$(error name the folders to read: make conformance DATA='DIR…'))
	@scripts/run-each tests/conformance/*.py -- $(DATA)

bench: all setup-test
	@scripts/run-each $(or $(benchmarks),$(error no benchmark bench/$(ONLY).py)) -- $(DATA)

lint: setup-lint
	@$(call configure,build/test,-DREFIT_TESTS=ON)
	@scripts/lint

format: setup-lint
	@scripts/lint --fix

clean:
	rm -rf build/refit build/release build/test build/sanitize

setup-build setup-cluster setup-test setup-lint:
	@scripts/setup $(@:setup-%=%)
