all: $(BUILD)/include/collector.h

$(BUILD)/include/collector.h: collectors/collector.h
	@install -D -m 644 $< $@

# The library, with a stand-in for the processor's counters behind its system calls.
test-programs: $(BUILD)/mock_counters/libprof.so

$(BUILD)/mock_counters/libprof.so: $(call objects,$(LIBRARY_SOURCES) tests/mock_counters.c)
	@mkdir -p $(@D)
	@$(LINK_LIBRARY) -Wl,--wrap=syscall
	@ln -sf ../$(ZYDIS_SONAME) $(@D)
