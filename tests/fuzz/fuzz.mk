# Searches for faults, which take too long for `make test`.
# make fuzz          libFuzzer on each parser, FUZZ_SECONDS each; FUZZ_TARGETS picks among them
# make test-schema   Schemathesis against /openapi.json, for SCHEMA_SECONDS; SCHEMA_FLAGS go to it

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_CC ?= clang
FUZZ := $(BUILD)/fuzz
FUZZ_CFLAGS := -g -O1 -fno-omit-frame-pointer -fsanitize=address,undefined,float-cast-overflow \
               -fno-sanitize-recover=all
FUZZ_TRACING := -fsanitize=fuzzer-no-link
# Embedded files and VkFFT parse nothing, and come from the usual build.
FUZZ_PLAIN := $(filter %_FILES.o %/fft_vkfft.o,$(SHARED_OBJECTS))
FUZZ_OBJECTS := $(patsubst $(BUILD)/%,$(FUZZ)/%,$(filter-out $(FUZZ_PLAIN),$(SHARED_OBJECTS)))
FUZZ_PROGRAMS := $(FUZZ_TARGETS:%=$(FUZZ)/bin/%)

SCHEMA_SECONDS ?= 420
SCHEMA := $(BUILD)/schema

.PHONY: fuzz test-schema

fuzz:
	@config/setup.sh fuzz
	@$(MAKE) $(FUZZ_PROGRAMS) $(FUZZ)/parameters.dict
	@for target in $(FUZZ_TARGETS); do tests/fuzz/run.sh $(FUZZ) $$target $(FUZZ_SECONDS) || exit; done

$(FUZZ)/obj/%.o: %.c tests/fuzz/fuzz.mk | libraries
	@mkdir -p $(@D)
	@echo "cc   $< for fuzzing"
	@$(FUZZ_CC) $(COMPILE) $(FUZZ_CFLAGS) $(FUZZ_TRACING) -MMD -MP -c -o $@ $<

# Tracing the search for a name's nearest neighbour would take most of the time.
$(FUZZ)/obj/lib/base/text.o: FUZZ_TRACING :=

# An archive, so that each target takes only what it needs.
$(FUZZ)/tomod.a: $(FUZZ_OBJECTS) $(FUZZ_PLAIN)
	@rm -f $@
	@$(AR) qcs $@ $^

$(FUZZ_PROGRAMS): $(FUZZ)/bin/%: $(FUZZ)/obj/tests/fuzz/%.o $(FUZZ)/tomod.a
	@mkdir -p $(@D)
	@echo "link $@"
	@$(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(LIBRARIES)

$(FUZZ)/parameters.dict: tests/fuzz/dictionary.jq $(TOMOD)
	@mkdir -p $(@D)
	@$(TOMOD) --list-ops | jq --raw-output --from-file $< >$@

-include $(FUZZ_OBJECTS:.o=.d) $(FUZZ_TARGETS:%=$(FUZZ)/obj/tests/fuzz/%.d)

test-schema:
	@config/setup.sh test
	@$(MAKE) $(TOMOD)
	@$(PYTHON) -m venv --system-site-packages $(SCHEMA)
	@$(SCHEMA)/bin/pip install --quiet --disable-pip-version-check schemathesis==4.32.5
	TOMOD=$(abspath $(TOMOD)) $(SCHEMA)/bin/python -m tests.schema \
	    --max-time=$(SCHEMA_SECONDS) $(SCHEMA_FLAGS)
