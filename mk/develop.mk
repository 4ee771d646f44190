# make demo [DB=postgres]       the order example; EXAMPLE=name runs another of examples/
# make test                     every test-* goal below
# make test-unit [K=name]       cmocka programs, under the sanitizers
# make test-python [K=pattern]  pytest; PYTEST_ARGS adds arguments
# make bench [BENCH_ARGS=...]   see bench/README.md
# make lint                     every lint-* goal below

# The system's Python, which sees the distribution's packages.
PYTHON3 ?= $(firstword $(wildcard /usr/bin/python3) python3)
DB ?= sqlite
EXAMPLE ?= order
JOBS ?= $(shell nproc)
RUN_PYTHON = PG_CONFIG='$(PG_CONFIG)' PYTHONPATH=test $(PYTHON3)

TESTS = test-unit test-cel test-regress test-pgtap test-python test-sanitized
LINTS = lint-format lint-tidy lint-python lint-shell lint-js
.PHONY: demo test bench lint run-demo run-bench sanitized $(TESTS) $(LINTS)

# These install what is missing, and then start make again so that it finds the new pg_config.
SETUP = PG_CONFIG='$(PG_CONFIG)' PYTHON3='$(PYTHON3)' scripts/setup
AGAIN = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

demo:
	$(if $(filter sqlite postgres,$(DB)),,$(error DB is sqlite or postgres, not '$(DB)'))
	@$(SETUP) demo-$(DB)
	@echo 'Building flowengine for $(DB)'
	@$(MAKE) $(AGAIN) -s run-demo

test:
	@$(SETUP) test
	@$(MAKE) $(AGAIN) -s all sanitized
	@for goal in $(TESTS); do $(MAKE) --no-print-directory $$goal || exit; done

bench:
	@$(SETUP) bench
	@$(MAKE) $(AGAIN) -s run-bench

lint:
	@$(SETUP) lint
	@$(MAKE) $(AGAIN) -s -k -Otarget $(LINTS)

run-demo: $(if $(filter postgres,$(DB)),flowengine.so,$(SQLITE_EXTENSION))
	$(RUN_PYTHON) examples/demo.py $(EXAMPLE) $(DB)

run-bench: all build/bench/mock
	$(RUN_PYTHON) bench/run.py $(BENCH_ARGS)

build/bench/mock: bench/mock.c
	@mkdir -p $(@D)
	$(COMPILE) -o $@ $< -lmicrohttpd

# Tests

SANITIZE = -O1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_PROGRAMS = $(patsubst %.c,build/asan/%,$(wildcard test/unit/test_*$(K)*.c))
PYTEST = $(RUN_PYTHON) -m pytest -n 2 $(if $(K),-k '$(K)') $(PYTEST_ARGS)

sanitized: $(UNIT_PROGRAMS) build/asan/flowengine.so

build/asan/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZE) -c -o $@ $<

build/asan/core.a: $(CORE_SOURCES:%.c=build/asan/%.o)
	rm -f $@
	$(AR) crs $@ $^

$(UNIT_PROGRAMS): %: %.o build/asan/core.a
	$(CC) $(SANITIZE) -o $@ $^ -lcmocka $(FLOW_LIBS)

build/asan/flowengine.so: $(patsubst %.c,build/asan/%.o,$(CORE_SOURCES) $(SQLITE_SOURCES))
	$(CC) $(SANITIZE) $(SQLITE_LINK) -o $@ $^ $(FLOW_LIBS)

test-unit: $(UNIT_PROGRAMS)
	@for program in $^; do echo $$program; UBSAN_OPTIONS=print_stacktrace=1 $$program || exit; done

test-regress: flowengine.so
	$(RUN_PYTHON) -m harness.run $(MAKE) --no-print-directory installcheck

test-pgtap: flowengine.so
	$(if $(wildcard test/pgtap/*.sql),$(RUN_PYTHON) -m harness.run \
		--extension flowengine --extension pgtap pg_prove test/pgtap/*.sql)

test-python: all
	$(PYTEST)

test-sanitized: build/asan/flowengine.so
	CC='$(CC)' scripts/sanitized env $(PYTEST) --capture=sys -m 'sqlite and not postgres' \
		test/test_scenarios.py test/test_properties.py

# Lint

C_FILES = $(wildcard src/*/*.[ch] src/*/*/*.[ch] test/*/*.[ch] bench/*.[ch])
TIDY_GOALS = $(addprefix tidy/,$(filter %.c,$(C_FILES)))
.PHONY: $(TIDY_GOALS)

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(TIDY_GOALS)

$(TIDY_GOALS): tidy/%:
	clang-tidy --quiet $* -- $(FLOW_CPPFLAGS) -std=c11 -fno-caret-diagnostics \
		$(if $(filter src/postgres/%,$*),$(POSTGRES_FLAGS))

lint-python:
	$(PYTHON3) -m flake8
	$(PYTHON3) -m mypy

lint-shell:
	shellcheck scripts/* .ci/run bench/peers/run

lint-js:
	for file in bench/peers/*.mjs test/cel/*.mjs; do node --check $$file || exit; done
