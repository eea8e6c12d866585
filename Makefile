VERSION := 0.1.0
CFLAGS ?= -O2 -g
ARCHES := x86_64 aarch64
COMPILERS_ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
ARCH := $(COMPILERS_ARCH)
$(if $(ARCH),$(if $(filter $(ARCHES),$(ARCH)),,$(error libprof runs on $(ARCHES), and not on $(ARCH))))
include scripts/cross/cross.mk
BUILD ?= build

# NVIDIA's headers: the toolkit's, or else those of the wheels that scripts/setup installs.
CUDA_FOLDERS := $(CUDA_HOME) /usr/local/cuda /usr .deps/cuda/nvidia/cu13
header_folder = $(firstword $(foreach root,$(CUDA_FOLDERS),\
    $(patsubst %/$(1),%,$(wildcard $(root)/include/$(1) $(root)/extras/CUPTI/include/$(1)))))
CUDA_INCLUDES = $(addprefix -isystem ,$(filter-out /usr/include,$(sort \
    $(foreach header,cupti_activity.h cuda.h crt/host_defines.h nvtx3/nvToolsExt.h,$(call header_folder,$(header))))))
# Without them, or with NVIDIA=no, collectors/absent/ stands for what needs them.
NVIDIA ?= $(if $(and $(call header_folder,cupti_activity.h),$(call header_folder,nvtx3/nvToolsExt.h)),yes,no)
HAS_NVIDIA := $(filter-out no,$(NVIDIA))
LEFT_OUT := $(if $(HAS_NVIDIA),collectors/absent/%,collectors/cuda/% preload/marks/nvtx.c cli/commands/probes/probe_nvidia.c)

# Debian's packages, unpacked by `make gpu-bundle` for a machine that cannot install them. Not used where they are
# installed, because what is linked with them points into this tree.
BUNDLE := $(if $(wildcard /usr/include/Zydis),,$(wildcard .deps/bundle/usr))
BUNDLE_FLAGS := $(if $(BUNDLE),-isystem $(BUNDLE)/include -isystem $(BUNDLE)/include/x86_64-linux-gnu \
    -L$(BUNDLE)/lib/x86_64-linux-gnu)

# Only x86-64's instructions need a decoder.
ifeq ($(ARCH),x86_64)
ZYDIS := $(firstword $(wildcard $(BUNDLE:%=%/lib/x86_64-linux-gnu/libZydis.so)) \
    $(shell $(CC) -print-file-name=libZydis.so 2>/dev/null))
ZYDIS_SONAME := $(shell objdump -p $(ZYDIS) 2>/dev/null | sed -n 's/ *SONAME *//p')
endif

LANGUAGE = -std=gnu11 -D_GNU_SOURCE -I. -Ireport/base/$(ARCH) -Ipreload/arch/$(ARCH) -idirafter collectors/cuda/compat $(CUDA_INCLUDES) \
    $(filter-out -L%,$(BUNDLE_FLAGS)) $(CROSS_INCLUDES) $(ZYDIS_SONAME:%=-DZYDIS_SONAME='"%"') -DLIBPROF_VERSION='"$(VERSION)"' \
    -DHAS_NVIDIA_HEADERS=$(if $(HAS_NVIDIA),1,0)
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP \
    -fPIC -fvisibility=hidden -ftls-model=initial-exec -ffunction-sections -fno-math-errno -fstack-clash-protection

# The sources under some folders. A folder that is named for a processor is built only for that processor.
sources = $(sort $(shell find $(1) -name '*.[cS]' $(foreach other,$(filter-out $(ARCH),$(ARCHES)),-not -path '*/$(other)/*')))

REPORT_IN_LIBRARY := $(addprefix report/,base elf python settings model io)
LIBRARY_SOURCES := $(filter-out collectors/cuda_events/% collectors/opencl/layer/% preload/marks/tools/itt_entry/% $(LEFT_OUT),\
    $(call sources,preload collectors $(REPORT_IN_LIBRARY)))
COMMAND_SOURCES := $(filter-out cli/remote/agent/% cli/python/% $(LEFT_OUT),$(call sources,cli report))
COMMAND_LIBRARIES := -l:libjansson.a -l:libiberty.a -l:liblzma.a -l:libprotobuf-nanopb.a \
    -l:libevent_extra.a -l:libevent_core.a -ldw -lelf -lz -lm -pthread

# Code in these folders can run in the middle of the program's; preload/process/isolation.h gives the rules.
HOOK_FOLDERS := $(addprefix preload/,arch process store arguments frames python stacks marks hooks) report/python
HOOK_FLAGS_x86_64 := -fcf-protection=none
HOOK_FLAGS_aarch64 := -mbranch-protection=none -fno-omit-frame-pointer
HOOK_FLAGS := -mgeneral-regs-only -fno-builtin -fno-stack-protector $(HOOK_FLAGS_$(ARCH))

objects = $(patsubst %,$(BUILD)/objects/%.o,$(1))
EXPORTS := preload/life/exports.map
LINK_LIBRARY = $(CC) $(LDFLAGS) $(BUNDLE_FLAGS) -shared -Wl,-z,now,-z,nodelete,-z,defs,--gc-sections,--exclude-libs,ALL \
    -Wl,--wrap=stdin,--version-script=$(EXPORTS),--enable-new-dtags,-rpath,'$$ORIGIN/libprof:$$ORIGIN' \
    -o $@ $(filter %.o,$^) -l:libjansson.a -l:libiberty.a -l:liblzma.a -ldl -pthread

.DEFAULT_GOAL := all
.PHONY: all packages-present nvidia-headers-present demo test test-all test-setup lint lint-all lint-setup lint-ready fuzz gpu-check gpu-bundle clean
all: $(BUILD)/libprof.so $(BUILD)/libprof $(BUILD)/include/libprof.h $(BUILD)/include/collector.h

packages-present:
	@scripts/check-packages $(CC) $(LANGUAGE)

nvidia-headers-present:
	@test -n '$(HAS_NVIDIA)'

# All is built again when the headers come or go.
NVIDIA_STAMP := $(BUILD)/nvidia-$(if $(HAS_NVIDIA),yes,no).stamp
$(NVIDIA_STAMP):
	@mkdir -p $(@D) && rm -f $(@D)/nvidia-*.stamp && touch $@
	@$(if $(HAS_NVIDIA),:,echo "building without NVIDIA's headers, so with no CUDA or NVTX collector." \
	    "For those, set CUDA_HOME or run: scripts/setup build" >&2)

$(BUILD)/objects/%.o: % Makefile $(NVIDIA_STAMP) | packages-present
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(COMPILE) $(if $(filter $(HOOK_FOLDERS:=/%) collectors/rusage.c,$<),$(HOOK_FLAGS)) -c -o $@ $<

# Zydis is opened only when functions are to be wrapped, from beside the library.
$(BUILD)/libprof.so: $(call objects,$(LIBRARY_SOURCES)) $(EXPORTS)
	@echo "link    $@"
	@$(LINK_LIBRARY)
	@$(if $(ZYDIS),cp -fL $(ZYDIS) $(@D)/$(ZYDIS_SONAME))

$(BUILD)/libprof: $(call objects,$(COMMAND_SOURCES))
	@echo "link    $@"
	@$(CC) $(LDFLAGS) $(BUNDLE_FLAGS) -o $@ $^ $(COMMAND_LIBRARIES)

$(BUILD)/include/libprof.h: preload/marks/libprof.h
	@install -D -m 644 $< $@

$(BUILD)/include/collector.h: collectors/collector.h
	@install -D -m 644 $< $@

$(call objects,report/settings/presets/presets.c): $(wildcard report/settings/presets/*.functions)

# Each sets up first, and then starts make again, which only then can find the packages.
demo:
	@scripts/setup demo
	@$(MAKE) --no-print-directory -s -j$$(nproc) all
	@scripts/demo $(BUILD)

test-setup:
	@scripts/setup test
	@for part in $(wildcard scripts/setup-*); do $$part $(EXTENT) || exit; done

test: test-setup
	@$(MAKE) --no-print-directory -s -j$$(nproc) test-programs
	BUILD=$(BUILD) .deps/venv/bin/pytest -n auto $(if $(EXTENT),,-m 'not large') $(TESTS)

test-all:
	@$(MAKE) --no-print-directory test EXTENT=all

lint-setup:
	@scripts/setup lint
	@$(MAKE) --no-print-directory -s $(BUILD)/tests/callback_names.inc

lint: lint-setup
	@$(MAKE) --no-print-directory -s lint-ready

lint-all:
	@$(MAKE) --no-print-directory lint ANALYZER_STEPS=225000

# How far clang-tidy follows the paths through each function. Its own default, in lint-all, would take most of CI's time.
ANALYZER_STEPS := 20000
# CI builds with WERROR=-Werror. Lint then compiles only what the build does not.
WARNINGS += $(WERROR)
COMPILED_BY_LINT := scripts $(if $(WERROR),,cli collectors preload report)
lint-ready:
	@scripts/lint $(ANALYZER_STEPS) '$(COMPILED_BY_LINT)' $(LANGUAGE) $(WARNINGS) -I$(BUILD)/tests -Ipreload/marks \
	    -iquote collectors $(addprefix -isystem ,$(wildcard /usr/include/python3.*))

gpu-bundle:
	@scripts/gpu-bundle

include tests/tests.mk
include cli/python/python.mk cli/remote/remote.mk collectors/cuda_events/cuda_events.mk report/views/html/html.mk
include collectors/opencl/layer/layer.mk preload/marks/tools/itt_entry/entry.mk
include scripts/bench/bench.mk scripts/emulator/emulator.mk scripts/packaging/packaging.mk
include tests/collectors/cuda_events/cuda_events.mk tests/gpu_jobs/gpu_check.mk

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(call objects,$(LIBRARY_SOURCES) $(COMMAND_SOURCES)))
