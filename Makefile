# make demo     simulate a scan and reconstruct it    make          build build/bin/tomod and tomo
# make test     unit and integration tests            make setup    only install what that needs
# make bench    time the main ops                     make lint     formatters and linters
# make install  under PREFIX, and DESTDIR             make format   reformat the sources
# make dist     a folder that runs without that       make docs     regenerate what lists the ops
# make wheel    the whole product, for pip
# The targets on the left first install the Debian or Ubuntu packages that they lack.
# docs/development.md lists the other kinds of tests.

BUILD ?= build
# Debian's own interpreter, which is the one that sees the packages that `make setup` installs.
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
TESTS ?= tests/integration
# The name that pkg-config has for a thread-safe HDF5, of version 1.10 or later.
HDF5_PACKAGE ?= hdf5-serial
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += --jobs=$(shell nproc) --no-print-directory
endif

PACKAGES := OpenCL clFFT $(HDF5_PACKAGE) libmicrohttpd libcjson libtiff-4 libdeflate \
            libisal liblz4 liblzf libzstd blosc sqlite3 cfitsio
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wvla \
            -Wstrict-prototypes -Wmissing-prototypes
# Libraries' headers count as system headers, so that only our code is held to the warnings.
COMPILE = -std=c11 -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=120 -DH5_USE_110_API \
          -I. -isystem /usr/include/vkFFT \
          $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) libcurl 2>/dev/null)) $(WARNINGS)
LIBRARIES = $(shell pkg-config --libs $(PACKAGES)) -lcsv -lunistring -pthread -lm -ldl

SOURCES := $(wildcard lib/*/*.c lib/*/*/*.c server/*.c server/*/*.c server/*/*/*.c)
CLIENT_SOURCES := $(wildcard clients/*/*.c)
KERNELS := $(wildcard kernels/*/*.cl)
UNIT_SOURCES := $(wildcard tests/unit/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o) $(BUILD)/obj/KERNEL_FILES.o $(BUILD)/obj/WEB_FILES.o
SHARED_OBJECTS := $(filter-out %/main.o,$(OBJECTS))
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/obj/%.o)
CLIENT_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(CLIENT_SOURCES) lib/json/json.c \
                    $(addprefix lib/array/,selection.c shape.c) \
                    $(addprefix lib/file/,disk_space.c folder.c paths.c permissions.c resolved.c \
                                          staged_file.c temporary.c tree.c) \
                    $(addprefix lib/base/,bearer.c digest.c error.c parallel.c system.c text.c))
TOMOD := $(BUILD)/bin/tomod
TOMO := $(BUILD)/bin/tomo
FAULTY_TOMOD := $(TOMOD)-faulty
UNIT_TESTS := $(BUILD)/bin/unit-tests

.PHONY: all setup libraries demo test test-cluster soak bench install dist wheel wheel-files docs tidy lint format clean
.DELETE_ON_ERROR:

all: $(TOMOD) $(TOMO)

setup:
	@config/setup.sh build

libraries:
	@pkg-config --exists --print-errors $(PACKAGES) libcurl || { echo 'Run "make setup" first.' >&2; exit 1; }

$(TOMOD): $(OBJECTS)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(TOMO): $(CLIENT_OBJECTS)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs libcurl libcjson) -lcsv -lunistring -lm

$(UNIT_TESTS): $(UNIT_OBJECTS) $(SHARED_OBJECTS)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcmocka

# A daemon whose device fails when a test says so.
FAULTY_CALLS = $(shell sed -n 's/^WRAP(\(.*\));$$/\1/p' tests/faults/inject.c)
$(FAULTY_TOMOD): $(OBJECTS) $(BUILD)/obj/tests/faults/inject.o
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $(FAULTY_CALLS:%=-Wl,--wrap=%) -o $@ $^ $(LIBRARIES)

$(BUILD)/obj/%.o: %.c Makefile | libraries
	@mkdir -p $(@D)
	@echo "cc   $<"
	@$(CC) $(COMPILE) $(CFLAGS) $(OWN_CFLAGS) -MMD -MP -c -o $@ $<

# VkFFT is a megabyte of code that only writes kernels; optimising it only slows the build.
$(BUILD)/obj/lib/device/fft_vkfft.o: OWN_CFLAGS = -O0 -g0 -U_FORTIFY_SOURCE -w

$(BUILD)/obj/KERNEL_FILES.o: FOLDER = kernels
$(BUILD)/obj/KERNEL_FILES.o: $(KERNELS)
$(BUILD)/obj/WEB_FILES.o: FOLDER = clients/web
$(BUILD)/obj/WEB_FILES.o: $(wildcard clients/web/*.* clients/web/*/*)
$(BUILD)/obj/%_FILES.o: config/embed.sh
	@mkdir -p $(@D)
	@echo "embed $*_FILES"
	@config/embed.sh $*_FILES $(FOLDER) $(filter-out $<,$^) >$(@:.o=.c)
	@$(CC) -I. $(CFLAGS) -c -o $@ $(@:.o=.c)

# Undoing a shuffle, making a picture and halving a chunk want the vectoriser.
$(addprefix $(BUILD)/obj/lib/,codec/codecs.o format/png/preview.o format/zarr/layer.o): OWN_CFLAGS = -O3
# Complex products need not rescue infinities.
$(BUILD)/obj/lib/base/host_fft.o: OWN_CFLAGS = -fcx-limited-range

-include $(OBJECTS:.o=.d) $(CLIENT_OBJECTS:.o=.d) $(UNIT_OBJECTS:.o=.d) \
    $(BUILD)/obj/tests/faults/inject.d

demo:
	@config/setup.sh demo
	@$(MAKE) all
	@clients/curl/demo.sh $(TOMOD) $(BUILD)/demo

test:
	@config/setup.sh test
	@$(MAKE) all $(UNIT_TESTS) $(FAULTY_TOMOD)
	$(UNIT_TESTS)
	TOMOD=$(abspath $(TOMOD)) $(PYTHON) -m pytest $(TESTS) \
	    --numprocesses=auto --maxprocesses=4 --dist=loadfile $(if $(QUICK),-m 'not slow') $(PYTEST_FLAGS)

test-cluster:
	@config/setup.sh test cluster
	@$(MAKE) all
	tests/cluster/isolate.sh TOMOD=$(abspath $(TOMOD)) $(PYTHON) -m pytest tests/cluster $(PYTEST_FLAGS)

soak:
	@config/setup.sh test
	@$(MAKE) $(TOMOD)
	TOMOD=$(abspath $(TOMOD)) $(PYTHON) -m tests.soak $(SOAK_FLAGS)

bench:
	@config/setup.sh test bench
	@$(MAKE) $(TOMOD)
	TOMOD=$(abspath $(TOMOD)) PYTHONPATH=clients/python:$$PYTHONPATH $(PYTHON) -m tests.bench $(BENCH_FLAGS)

install:
	@config/setup.sh install
	@$(MAKE) all
	@config/install.sh $(BUILD)/bin "$(DESTDIR)" "$(PREFIX)"

docs: $(TOMOD)
	$(TOMOD) --list-ops | jq --raw-output --from-file config/ops.jq >docs/ops.md
	$(TOMOD) --list-ops | $(PYTHON) config/python_types.py >clients/python/tomod/_op_types.pyi

dist:
	@config/setup.sh dist
	@$(MAKE) all
	@config/dist.sh $(TOMOD) $(BUILD)/dist/tomod

wheel:
	@config/setup.sh dist
	@$(PYTHON) config/build_wheel.py $(BUILD)/dist BUILD=$(BUILD)

# config/build_wheel.py packs this folder.
wheel-files: all
	@config/dist.sh $(TOMOD) "$(WHEEL_FILES)" libexec/tomod >/dev/null

TIDY_SOURCES = $(SOURCES) $(CLIENT_SOURCES) $(wildcard tests/*/*.c)
.SECONDARY: $(TIDY_SOURCES:%.c=$(BUILD)/obj/%.o)
C_FILES = $(TIDY_SOURCES) $(wildcard server/*.h */*/*.h */*/*/*.h)
SCRIPTS = .ci/run $(wildcard */*.sh */*/*.sh clients/cli/*.bash)
TIDY_FOLDER = $(BUILD)/tidy$(if $(QUICK),-quick)
TIDY_STAMPS = $(patsubst %.c,$(TIDY_FOLDER)/%.ok,$(TIDY_SOURCES))
# QUICK=1 keeps every check, but follows fewer paths through a function: a fifth of the default.
ANALYZER = $(if $(QUICK),-Xclang -analyzer-config -Xclang max-nodes=45000)

$(TIDY_FOLDER)/%.ok: %.c $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	@echo "tidy $<"
	@clang-tidy --quiet $< -- $(COMPILE) $(ANALYZER) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@

tidy: $(TIDY_STAMPS)

lint: tidy
	@clang-format --dry-run --Werror $(C_FILES) $(KERNELS)
	shellcheck --external-sources --source-path=SCRIPTDIR $(SCRIPTS)
	ruff check .
	ruff format --check .
	mypy

format:
	@clang-format -i $(C_FILES) $(KERNELS)
	ruff format .

clean:
	rm -rf $(BUILD)

include $(wildcard tests/*/*.mk)
