# What the tests need beyond the product. Included by the Makefile.

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
READER_SOURCES := $(call sources,report) cli/common/memory.c
UNIT_TESTS := $(patsubst tests/%.c,$(BUILD)/sanitized/%,$(wildcard tests/*/unit_*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/sanitized/%,$(wildcard tests/fuzz/*.c))
FUZZ_SECONDS ?= 60
LINK_DECODER = $(ZYDIS_SONAME:%=ln -sf ../% $(@D))
sanitized = $(patsubst %,$(BUILD)/sanitized/objects/%.o,$(1))

.PHONY: test-programs fuzzers
.SECONDARY:
test-programs: all fuzzers $(UNIT_TESTS) $(BUILD)/sanitized/libprof $(BUILD)/failing/libprof.so \
    $(addprefix $(BUILD)/tests/,libcupti.so.13 replay recorder.so idle_tool.so cuda_includes)

$(BUILD)/sanitized/objects/%.o: % Makefile | packages-present
	@mkdir -p $(@D)
	@clang $(LANGUAGE) -O1 -g $(SANITIZE) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(BUILD)/sanitized/libprof: $(call sanitized,$(COMMAND_SOURCES)) | $(BUILD)/libprof.so
	@clang $(SANITIZE) -o $@ $^ $(COMMAND_LIBRARIES)
	@ln -sf ../libprof.so ../libprof-events.so ../libprof-opencl.so ../libprof-itt.so $(@D)
	@$(LINK_DECODER)

$(UNIT_TESTS): $(BUILD)/sanitized/%: $(call sanitized,tests/%.c $(READER_SOURCES))
	@mkdir -p $(@D)
	@clang $(SANITIZE) -o $@ $^ $(COMMAND_LIBRARIES) -lcmocka

fuzzers: $(FUZZERS)
$(FUZZERS): $(BUILD)/sanitized/%: $(call sanitized,tests/fuzz/%.c $(READER_SOURCES))
	@clang $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(COMMAND_LIBRARIES)

fuzz:
	@scripts/setup test
	@$(MAKE) --no-print-directory -s -j$$(nproc) all fuzzers
	@scripts/fuzz $(BUILD) $(BUILD)/corpus -max_total_time=$(FUZZ_SECONDS)

$(BUILD)/failing/libprof.so: $(call objects,$(LIBRARY_SOURCES) tests/support/failing_allocator.c)
	@mkdir -p $(@D)
	@$(LINK_LIBRARY) -Wl,--wrap=memory_alloc
	@$(LINK_DECODER)

# The library, with a stand-in for the processor's counters behind its system calls.
test-programs: $(BUILD)/mock_counters/libprof.so

$(BUILD)/mock_counters/libprof.so: $(call objects,$(LIBRARY_SOURCES) tests/support/mock_counters.c)
	@mkdir -p $(@D)
	@$(LINK_LIBRARY) -Wl,--wrap=syscall
	@$(LINK_DECODER)

# The library, with a way for a program to start and stop recordings.
test-programs: $(BUILD)/driven/libprof.so

$(BUILD)/driven/libprof.so: private EXPORTS := $(BUILD)/driven/exports.map
$(BUILD)/driven/libprof.so: $(call objects,$(LIBRARY_SOURCES) tests/support/recording_driver.c) $(EXPORTS)
	@mkdir -p $(@D)
	@sed 's/global:/& test_recording_*;/' $(filter %.map,$^) >$(EXPORTS)
	@$(LINK_LIBRARY)
	@$(LINK_DECODER)

# Under ThreadSanitizer: a unit file, and the library with the folders that marks run through. Wrapped calls cannot be
# tried in it, because the sanitizer's code uses the registers that hook code must leave alone.
RACE_SOURCES := $(filter %.c,$(call sources,$(addprefix preload/,process store frames marks)))
races = $(patsubst %,$(BUILD)/races/objects/%.o,$(1))
test-programs: $(BUILD)/races/libprof.so $(BUILD)/races/race_correlation

$(BUILD)/races/objects/%.o: % Makefile | packages-present
	@mkdir -p $(@D)
	@$(COMPILE) -fsanitize=thread -c -o $@ $<

$(BUILD)/races/libprof.so: $(call races,$(RACE_SOURCES)) $(call objects,$(filter-out $(RACE_SOURCES),$(LIBRARY_SOURCES)))
	@$(LINK_LIBRARY) -fsanitize=thread

$(BUILD)/races/race_correlation: $(call races,tests/collectors/race_correlation.c collectors/device/correlation.c)
	@$(CC) -fsanitize=thread -o $@ $^ -lcmocka -pthread

$(BUILD)/tests/cuda_includes: Makefile
	@mkdir -p $(@D)
	@echo $(patsubst .deps/%,$(CURDIR)/.deps/%,$(CUDA_INCLUDES)) >$@

$(BUILD)/tests/callback_names.inc: Makefile
	@mkdir -p $(@D)
	@sed -n 's/^ *CUPTI_DRIVER_TRACE_CBID_\(cu[A-Za-z0-9_]*\) *= *\([0-9]*\),.*/[\2] = "\1",/p' \
	    $(call header_folder,cupti_driver_cbid.h)/cupti_driver_cbid.h >$@

$(call sanitized,report/settings/presets/presets.c): $(wildcard report/settings/presets/*.functions)

$(BUILD)/tests/libcupti.so.13: $(wildcard tests/collectors/cuda/standin*) $(BUILD)/tests/callback_names.inc
	@$(CC) $(LANGUAGE) $(WARNINGS) -I$(@D) -O2 -g -fPIC -shared -Wl,-soname,$(@F) -o $@ $(filter %.c,$^) -pthread

$(BUILD)/tests/replay: tests/collectors/cuda/replay.c tests/collectors/cuda/replay_gpu.c $(BUILD)/tests/libcupti.so.13
	@$(CC) $(LANGUAGE) $(WARNINGS) -O2 -g -o $@ $^ -Wl,-rpath,'$$ORIGIN' -pthread

$(BUILD)/tests/recorder.so $(BUILD)/tests/idle_tool.so: $(BUILD)/tests/%.so: \
    $(call objects,tests/collectors/cuda/%.c collectors/cuda/cupti_library.c collectors/cuda/cupti_search.c)
	@mkdir -p $(@D)
	@$(CC) -shared -o $@ $^ -ldl -pthread

-include $(shell find $(BUILD)/sanitized/objects $(BUILD)/races $(BUILD)/objects/tests -name '*.d' 2>/dev/null)

# What the tests need on the emulated machine, where nothing is sanitized.
.PHONY: emulated-test-programs
emulated-test-programs: all $(addprefix $(BUILD)/,failing/libprof.so mock_counters/libprof.so driven/libprof.so) \
    $(addprefix $(BUILD)/tests/,libcupti.so.13 replay recorder.so idle_tool.so cuda_includes events/launcher)
