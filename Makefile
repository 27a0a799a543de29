# Forwards to Meson, which is the one description of the build.
# It takes prefix, DESTDIR, CC, CFLAGS, and more Meson options in OPTIONS.

BUILD ?= build
prefix ?= /usr/local
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
NEED = tests/tools/install-packages
SETTINGS = $(CC) | $(CFLAGS) | $(LDFLAGS) | $(OPTIONS)
export TRACE_CMD_BUILD = $(BUILD)

.PHONY: all configure install doc demo test-programs test test-threads test-package faults \
	test-fleet test-arm64 bench fuzz lint deb static clean

all: configure
	ninja -C $(BUILD)

# Meson reads the compiler and its flags only when it first sets a folder up.
configure:
	@if [ "$$(cat $(BUILD)/settings 2>/dev/null)" != '$(SETTINGS)' ]; then \
		rm -rf $(BUILD)/meson-private && \
		CC='$(CC)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' \
			meson setup $(BUILD) --prefix='$(prefix)' $(OPTIONS) && \
		echo '$(SETTINGS)' >$(BUILD)/settings && echo '$(prefix)' >$(BUILD)/prefix; \
	elif [ "$(origin prefix)" != file ] && [ "$$(cat $(BUILD)/prefix)" != '$(prefix)' ]; then \
		meson configure $(BUILD) --prefix='$(prefix)' && echo '$(prefix)' >$(BUILD)/prefix; \
	fi

install: all
	DESTDIR='$(DESTDIR)' meson install -C $(BUILD) --no-rebuild

doc: configure
	ninja -C $(BUILD) doc

demo:
	@$(NEED) build guest
	@$(MAKE) --no-print-directory configure
	ninja -C $(BUILD) trace-cmd/trace-cmd
	@$(PYTHON) tests/demo.py

# Meson looks for the test libraries again if they were installed after it ran.
test-programs:
	@$(NEED) build doc guest test
	@$(MAKE) --no-print-directory configure
	@ninja -C $(BUILD) -n test-programs >/dev/null 2>&1 || meson setup --reconfigure $(BUILD)
	ninja -C $(BUILD) all test-programs

# SUITES picks among unit, command and kernel.
test: test-programs
	$(PYTHON) tests/run.py $(SUITES)

# The threaded paths under ThreadSanitizer, in a build of their own without the unit tests.
TSAN = -Db_sanitize=thread -Db_lundef=false -Doptimization=0 -Ddoc=disabled -Dpython=disabled
test-threads:
	@$(NEED) build test
	@$(MAKE) --no-print-directory configure BUILD=$(BUILD)-threads OPTIONS='$(OPTIONS) $(TSAN)'
	ninja -C $(BUILD)-threads all test-tools
	TRACE_CMD_SANITIZED=1 TRACE_CMD_BUILD=$(BUILD)-threads $(PYTHON) tests/run.py threads

test-package: test-programs
	@$(NEED) package
	$(PYTHON) tests/run.py package

# Arrow and Parquet with their real readers, and Spark, which micromamba puts in FLEET.
FLEET ?= $(BUILD)-fleet
test-fleet: test-programs
	@$(NEED) fleet
	[ -x $(FLEET)/bin/spark-submit ] || micromamba create -y -p $(abspath $(FLEET)) -c conda-forge \
		python=3.11 'pyspark>=4.1' pyarrow python-duckdb polars
	TRACE_CMD_FLEET=$(abspath $(FLEET)) $(PYTHON) tests/run.py fleet

# A cross build records in an emulated arm64 guest, and the builds for this machine read its files.
CROSS = -Dwerror=true -Doptimization=1 -Ddoc=disabled -Dpython=disabled
test-arm64: test-programs static
	@$(NEED) arm64
	@file=$$($(PYTHON) tests/lib/arm64.py) && $(MAKE) --no-print-directory configure \
		BUILD=$(BUILD)-arm64 OPTIONS="--cross-file=$$file $(CROSS)"
	ninja -C $(BUILD)-arm64 all test-tools
	$(PYTHON) tests/run.py arm64

# Counts again how `report` differs from Debian's on the corpus, into tests/faults.txt.
faults: test-programs
	$(PYTHON) tests/lib/faults.py

# AREAS picks among the files of tests/bench.
bench: test-programs
	$(PYTHON) tests/bench/run.py $(AREAS)

# Each of TARGETS, or every file of tests/fuzz, for FUZZ_SECONDS.
FUZZ_SECONDS ?= 600
fuzz:
	@$(NEED) build test lint
	tests/tools/fuzz $(BUILD)-fuzz $(FUZZ_SECONDS) $(TARGETS)

lint:
	@$(NEED) build test lint
	@$(MAKE) --no-print-directory configure
	tests/tools/lint $(BUILD)

deb:
	packaging/make-deb $(BUILD) $(OPTIONS)

static:
	packaging/make-static $(BUILD) $(OPTIONS)

clean:
	rm -rf $(BUILD)
