VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g

# NVIDIA's headers: the toolkit's, or else those of the wheels that scripts/setup installs.
CUDA_FOLDERS := $(CUDA_HOME) /usr/local/cuda /usr .deps/cuda/nvidia/cu13
header_folder = $(firstword $(foreach root,$(CUDA_FOLDERS),\
    $(patsubst %/$(1),%,$(wildcard $(root)/include/$(1) $(root)/extras/CUPTI/include/$(1)))))
CUDA_INCLUDES = $(addprefix -isystem ,$(filter-out /usr/include,$(sort \
    $(foreach header,cupti_activity.h cuda.h crt/host_defines.h nvtx3/nvToolsExt.h,$(call header_folder,$(header))))))

# Debian's packages, unpacked by `make gpu-bundle` for a machine that cannot install them. Not used where they are
# installed, because what is linked with them points into this tree.
BUNDLE := $(if $(wildcard /usr/include/Zydis),,$(wildcard .deps/bundle/usr))
BUNDLE_FLAGS := $(if $(BUNDLE),-isystem $(BUNDLE)/include -isystem $(BUNDLE)/include/x86_64-linux-gnu \
    -L$(BUNDLE)/lib/x86_64-linux-gnu)

ZYDIS := $(firstword $(wildcard $(BUNDLE:%=%/lib/x86_64-linux-gnu/libZydis.so)) \
    $(shell $(CC) -print-file-name=libZydis.so 2>/dev/null))
ZYDIS_SONAME := $(shell objdump -p $(ZYDIS) 2>/dev/null | sed -n 's/ *SONAME *//p')

LANGUAGE = -std=gnu11 -D_GNU_SOURCE -I. -idirafter collectors/cuda/compat $(CUDA_INCLUDES) $(filter-out -L%,$(BUNDLE_FLAGS)) \
    -DZYDIS_SONAME='"$(ZYDIS_SONAME)"' -DLIBPROF_VERSION='"$(VERSION)"'
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-format-truncation
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP \
    -fPIC -fvisibility=hidden -ftls-model=initial-exec -ffunction-sections -fno-math-errno

LIBRARY_SOURCES := $(sort $(shell find preload collectors -name '*.[cS]' -not -path 'collectors/cuda_events/*') \
    $(filter-out report/merge.c report/json_read.c,$(wildcard report/*.c report/elf/*.c)))
COMMAND_SOURCES := $(sort $(shell find cli report -name '*.[cS]' -not -path 'cli/remote/far/*') preload/settings.c preload/list_syntax.c)
COMMAND_LIBRARIES := -l:libjansson.a -l:libiberty.a -ldw -lelf -lm

# These run in the middle of the program's code; preload/isolation.h gives their rules.
HOOK_SOURCES := collectors/timer.c $(addprefix preload/,isolation.c frames.c call_tree.c thread.c suspended.c spans.c \
    counters.c own_stack.c timeline.c marks/ranges.c hooks/hooks.c hooks/x86_64/gate_calls.c)
HOOK_FLAGS := -mgeneral-regs-only -fno-builtin -fno-stack-protector -fcf-protection=none

objects = $(patsubst %,$(BUILD)/objects/%.o,$(1))
LINK_LIBRARY = $(CC) $(LDFLAGS) $(BUNDLE_FLAGS) -shared -Wl,-z,now,-z,nodelete,-z,defs,--gc-sections,--exclude-libs,ALL \
    -Wl,--wrap=stdin,--version-script=preload/exports.map,--enable-new-dtags,-rpath,'$$ORIGIN/libprof:$$ORIGIN' \
    -o $@ $(filter %.o,$^) -l:libjansson.a -l:libiberty.a -ldl -pthread

.PHONY: all packages-present demo test test-all lint lint-all lint-ready fuzz gpu-check gpu-bundle clean
all: $(BUILD)/libprof.so $(BUILD)/libprof $(BUILD)/include/libprof.h

packages-present:
	@scripts/check-packages $(CC) $(LANGUAGE)

$(BUILD)/objects/%.o: % Makefile | packages-present
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(COMPILE) $(if $(filter $<,$(HOOK_SOURCES)),$(HOOK_FLAGS)) -c -o $@ $<

# Zydis is opened only when functions are to be wrapped, from beside the library.
$(BUILD)/libprof.so: $(call objects,$(LIBRARY_SOURCES)) preload/exports.map
	@echo "link    $@"
	@$(LINK_LIBRARY)
	@cp -fL $(ZYDIS) $(@D)/$(ZYDIS_SONAME)

$(BUILD)/libprof: $(call objects,$(COMMAND_SOURCES))
	@echo "link    $@"
	@$(CC) $(LDFLAGS) $(BUNDLE_FLAGS) -o $@ $^ $(COMMAND_LIBRARIES)

$(BUILD)/include/libprof.h: preload/marks/libprof.h
	@install -D -m 644 $< $@

# Each sets up first, and then starts make again, which only then can find the packages.
demo:
	@scripts/setup demo
	@$(MAKE) --no-print-directory -s -j$$(nproc) all
	@scripts/demo $(BUILD)

test:
	@scripts/setup test
	@for part in $(wildcard scripts/setup-*); do $$part $(EXTENT) || exit; done
	@$(MAKE) --no-print-directory -s -j$$(nproc) test-programs
	BUILD=$(BUILD) .deps/venv/bin/pytest -n auto $(if $(EXTENT),,-m 'not large') $(TESTS)

test-all:
	@$(MAKE) --no-print-directory test EXTENT=all

lint:
	@scripts/setup test
	@$(MAKE) --no-print-directory -s lint-ready

lint-all:
	@$(MAKE) --no-print-directory lint ANALYZER_STEPS=225000

# How far clang-tidy follows the paths through each function. Its own default, in lint-all, would take most of CI's time.
ANALYZER_STEPS := 20000
lint-ready: $(BUILD)/tests/callback_names.inc
	@scripts/lint $(ANALYZER_STEPS) $(LANGUAGE) $(WARNINGS) -I$(BUILD)/tests -Ipreload/marks

gpu-bundle:
	@scripts/gpu-bundle

include tests/tests.mk $(wildcard */*/*.mk)

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(call objects,$(LIBRARY_SOURCES) $(COMMAND_SOURCES)))
