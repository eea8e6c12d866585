# Installing, and the packages. Included by the Makefile.

PREFIX ?= /usr/local
PACKAGING = VERSION=$(VERSION) ARCH=$(ARCH) PORTABLE=$(PORTABLE) ZYDIS_SONAME=$(ZYDIS_SONAME) scripts/packaging
# Through the environment, where any character is safe.
install uninstall: export PREFIX := $(PREFIX)

# What scripts/packaging/setup installs: glibc 2.28 to link against, and the libraries that the tarball carries.
PORTABLE := .deps/portable$(IS_CROSS:%=-%)
SYSROOT := $(abspath $(PORTABLE))/$(ARCH)-conda-linux-gnu/sysroot

# Debian's folders come last, for the headers and static libraries that are not glibc's.
ifdef IS_PORTABLE
# A cross compiler looks in the headers of its own glibc before those of any sysroot.
override CPPFLAGS += --sysroot=$(SYSROOT) $(if $(IS_CROSS),-isystem $(SYSROOT)/usr/include) \
    -idirafter $(PORTABLE)/include -idirafter $(CROSS_ROOT)/usr/include -idirafter $(CROSS_ROOT)/usr/include/$(ARCH)-linux-gnu
override LDFLAGS += --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64 -L$(SYSROOT)/usr/lib64 -L$(SYSROOT)/lib64 \
    -L$(PORTABLE)/lib -Wl,-rpath-link,$(SYSROOT)/lib64:$(PORTABLE)/lib $(CROSS_LIBRARIES:%=-L%)
ifeq ($(ARCH),aarch64)
COMMAND_LIBRARIES := $(filter-out -ldw -lelf -lz,$(COMMAND_LIBRARIES)) $(patsubst %,-l:lib%.a,dw elf z bz2 lzma)
endif
COMMAND_LIBRARIES += -ldl -lutil -pthread -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../libexec/libprof:$$ORIGIN/../lib/libprof:$$ORIGIN'
endif

.PHONY: install uninstall dist deb tarball wheel wheel-data portable check-minimal-debian
all: $(if $(IS_CROSS),,$(BUILD)/libprof.1)

ifdef IS_CROSS
# It is written by a command that runs here.
.PHONY: $(BUILD)/libprof.1
$(BUILD)/libprof.1:
	@$(MAKE) --no-print-directory -s ARCH=$(COMPILERS_ARCH) BUILD=build IS_PORTABLE= CC=$(OWN_CC) build/libprof.1
	@install -D -m 644 build/libprof.1 $@
else
$(BUILD)/libprof.1: $(BUILD)/libprof $(addprefix scripts/packaging/,man-page help-to-roff.awk libprof.1.in)
	@$(if $(IS_PORTABLE),LD_LIBRARY_PATH=$(PORTABLE)/lib) scripts/packaging/man-page $< >$@.part
	@mv $@.part $@
endif

install: all $(BUILD)/libprof.1
	@$(PACKAGING)/install $(BUILD)

uninstall:
	@$(PACKAGING)/install --remove

dist: $(if $(IS_CROSS),,deb) tarball wheel

deb: all
	$(if $(IS_CROSS),$(error a .deb must be built on the processor that it is for))
	@$(PACKAGING)/deb $(BUILD) $(BUILD)/dist

portable:
	@$(PACKAGING)/setup
	@$(MAKE) --no-print-directory -s -j$$(nproc) all $(BUILD)/portable/libprof.1 BUILD=$(BUILD)/portable IS_PORTABLE=1

tarball: portable
	@$(PACKAGING)/tarball $(BUILD)/portable $(BUILD)/dist

# setup.py comes back for wheel-data, with these variables.
wheel: portable
	@scripts/setup lint
	@MAKEFLAGS= BUILD=$(BUILD)/portable IS_PORTABLE=1 WHEEL_ARCH=$(ARCH) .deps/venv/bin/pip wheel -q --no-deps -w $(BUILD)/dist .
	@echo "wrote" $(BUILD)/dist/libprof-$(VERSION)-*.whl

wheel-data: all $(BUILD)/libprof.1
	@$(PACKAGING)/wheel-data $(BUILD) "$$TREE"

check-minimal-debian: dist
	@BUILD=$(BUILD) scripts/packaging/check-minimal-debian $(BUILD)/minimal-debian
