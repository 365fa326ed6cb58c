# make test-memory    the tests under AddressSanitizer, with leaks, and UndefinedBehaviorSanitizer
# make test-threads   those of jobs, arrays and the pipeline under ThreadSanitizer
# With QUICK=1, each runs a part, for which optimising takes longer than it saves.

SANITIZED = $(if $(QUICK),-g1 -O0,-g -O1) -fno-omit-frame-pointer $(filter -Werror,$(CFLAGS)) \
            -fno-sanitize-recover=all
THREADED_TESTS := soak jobs early_jobs arrays memory file_faults limits requests
QUICK_MEMORY_TESTS := arrays properties requests files access
test_files = $(wildcard $(1:%=tests/integration/*/test_%.py))

ifdef QUICK # instrumenting VkFFT takes as long as building all the rest
$(BUILD)/obj/lib/device/fft_vkfft.o: OWN_CFLAGS += -fno-sanitize=all
endif

.PHONY: test-memory test-threads

test-memory:
	+@tests/sanitize/run.sh $(BUILD)/memory $(MAKE) test BUILD=$(BUILD)/memory \
	    CFLAGS="$(SANITIZED) -fsanitize=address,undefined,float-cast-overflow" \
	    $(if $(QUICK),TESTS="$(call test_files,$(QUICK_MEMORY_TESTS))")

test-threads:
	+@tests/sanitize/run.sh $(BUILD)/threads $(MAKE) test BUILD=$(BUILD)/threads \
	    CFLAGS="$(SANITIZED) -fsanitize=thread" \
	    TESTS="$(call test_files,$(if $(QUICK),soak,$(THREADED_TESTS)))"
