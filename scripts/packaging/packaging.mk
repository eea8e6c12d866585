# Installing, and the packages. Included by the Makefile.

PREFIX ?= /usr/local
PACKAGING = VERSION=$(VERSION) ZYDIS_SONAME=$(ZYDIS_SONAME) scripts/packaging
# Through the environment, where any character is safe.
install uninstall: export PREFIX := $(PREFIX)

# What scripts/packaging/setup installs: glibc 2.28 to link against, and the libraries that the tarball carries.
PORTABLE := .deps/portable
SYSROOT := $(abspath $(PORTABLE))/x86_64-conda-linux-gnu/sysroot

# Debian's folders come last, for the headers and static libraries that are not glibc's.
ifdef IS_PORTABLE
override CPPFLAGS += --sysroot=$(SYSROOT) -idirafter $(PORTABLE)/include -idirafter /usr/include \
    -idirafter /usr/include/x86_64-linux-gnu
override LDFLAGS += --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64 -L$(SYSROOT)/usr/lib64 -L$(SYSROOT)/lib64 \
    -L$(PORTABLE)/lib -Wl,-rpath-link,$(SYSROOT)/lib64:$(PORTABLE)/lib
COMMAND_LIBRARIES += -ldl -lutil -pthread -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../libexec/libprof:$$ORIGIN/../lib/libprof:$$ORIGIN'
endif

.PHONY: install uninstall dist deb tarball wheel wheel-data portable check-minimal-debian
all: $(if $(IS_CROSS),,$(BUILD)/libprof.1)

$(BUILD)/libprof.1: $(BUILD)/libprof $(addprefix scripts/packaging/,man-page help-to-roff.awk libprof.1.in)
	@$(if $(IS_PORTABLE),LD_LIBRARY_PATH=$(PORTABLE)/lib) scripts/packaging/man-page $< >$@.part
	@mv $@.part $@

install: all
	@$(PACKAGING)/install $(BUILD)

uninstall:
	@$(PACKAGING)/install --remove

dist: deb tarball wheel

deb: all
	@$(PACKAGING)/deb $(BUILD) $(BUILD)/dist

portable:
	@scripts/packaging/setup
	@$(MAKE) --no-print-directory -s -j$$(nproc) all BUILD=$(BUILD)/portable IS_PORTABLE=1

tarball: portable
	@$(PACKAGING)/tarball $(BUILD)/portable $(BUILD)/dist

# setup.py comes back for wheel-data, with these variables.
wheel: portable
	@scripts/setup lint
	@MAKEFLAGS= BUILD=$(BUILD)/portable IS_PORTABLE=1 .deps/venv/bin/pip wheel -q --no-deps -w $(BUILD)/dist .
	@echo "wrote" $(BUILD)/dist/libprof-$(VERSION)-*.whl

wheel-data: all
	@$(PACKAGING)/wheel-data $(BUILD) "$$TREE"

check-minimal-debian: dist
	@BUILD=$(BUILD) scripts/packaging/check-minimal-debian $(BUILD)/minimal-debian
