# What the views need beyond the rest of the command. Included by the Makefile.

COMMAND_LIBRARIES += -l:libprotobuf-nanopb.a -lz

.PHONY: bench-report bench-diff
bench: bench-report bench-diff

bench-report: all
	@scripts/bench_report.py $(BUILD)

bench-diff: all $(BUILD)/bench_diff
	@scripts/bench_diff.py $(BUILD)

$(BUILD)/bench_diff: scripts/bench_diff.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -O2 -o $@ $<
