# make test-kernels           run every portable kernel at awkward sizes under Oclgrind
# make test-kernels QUICK=1   only the most index-heavy ones

WATCHED_TOMOD := $(BUILD)/bin/tomod-watched
EXACT_BUFFERS := $(BUILD)/obj/tests/kernels/exact_buffer.o
WATCH_OBJECTS := $(EXACT_BUFFERS) $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/kernels/*.c))
WRAPPED := device_open programs_enqueue buffer_new buffer_new_at_once fft_transform

.PHONY: test-kernels

# Rounding a buffer's size up would hide a small overrun.
$(EXACT_BUFFERS): lib/device/buffer.c Makefile tests/kernels/kernels.mk | libraries
	@mkdir -p $(@D)
	@echo "cc   $< (exact sizes)"
	@$(CC) $(COMPILE) $(CFLAGS) -DGRANULE=1 -MMD -MP -c -o $@ $<

$(WATCHED_TOMOD): $(filter-out %/lib/device/buffer.o,$(OBJECTS)) $(WATCH_OBJECTS)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $(WRAPPED:%=-Wl,--wrap=%) -o $@ $^ $(LIBRARIES)

-include $(WATCH_OBJECTS:.o=.d)

test-kernels:
	@config/setup.sh test kernels
	@$(MAKE) $(TOMOD) $(WATCHED_TOMOD)
	TOMOD=$(abspath $(TOMOD)) $(PYTHON) -m pytest tests/kernels $(if $(QUICK),-m quick) $(PYTEST_FLAGS)
