# `make ARCH=aarch64` on another processor, with what scripts/cross/setup installs. Included by the Makefile.

IS_CROSS := $(filter-out $(COMPILERS_ARCH),$(ARCH))
ifdef IS_CROSS
$(if $(filter aarch64,$(ARCH)),,$(error only aarch64 can be built for on another processor))
BUILD ?= build/$(ARCH)
OWN_CC := $(CC)
CC := $(ARCH)-linux-gnu-gcc
CXX := $(ARCH)-linux-gnu-g++
AR := $(ARCH)-linux-gnu-ar
CROSS_ROOT := .deps/$(ARCH)/sysroot
CROSS_INCLUDES := --sysroot=$(CROSS_ROOT)
CROSS_LIBRARIES := $(CROSS_ROOT)/usr/lib/$(ARCH)-linux-gnu
ifndef IS_PORTABLE
override LDFLAGS += $(CROSS_INCLUDES) -L$(CROSS_LIBRARIES) -Wl,-rpath-link,$(CROSS_LIBRARIES):$(CROSS_ROOT)/lib/$(ARCH)-linux-gnu
endif

.PHONY: cross-setup
packages-present: cross-setup
cross-setup:
	@scripts/cross/setup
endif
