.PHONY: bench-cuda
bench: bench-cuda
bench-cuda: all $(BUILD)/bench $(BUILD)/tests/replay $(BUILD)/tests/idle_tool.so
	@scripts/bench_cuda.py $(BUILD)
