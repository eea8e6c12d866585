# The tests of the aarch64 build, on the emulated machine. Included by the Makefile.

.PHONY: test-aarch64 test-aarch64-short emulated-build
EMULATE = BUILD=$(BUILD)/aarch64 scripts/emulate.py
FOR_AARCH64 = $(MAKE) --no-print-directory -s -j$$(nproc) ARCH=aarch64 BUILD=$(BUILD)/aarch64

emulated-build:
	@scripts/setup emulation
	@scripts/emulator/setup 16k
	@$(MAKE) --no-print-directory -s -j$$(nproc) all
	@$(FOR_AARCH64) emulated-test-programs

test-aarch64-short: emulated-build
	$(EMULATE) beside .deps/venv/bin/pytest @tests/emulated/short.txt $(TESTS)

test-aarch64: emulated-build
	@scripts/emulator/setup 4k 64k torch
	@$(FOR_AARCH64) tarball wheel
	$(EMULATE) beside .deps/venv/bin/pytest @tests/emulated/all.txt $(TESTS)
	$(EMULATE) --pages 4k --parallel beside .deps/venv/bin/pytest @tests/emulated/short.txt $(TESTS)
	$(EMULATE) --pages 64k beside .deps/venv/bin/pytest @tests/emulated/short.txt $(TESTS)
