GPU_CHECK_PROGRAMS := $(addprefix $(BUILD)/tests/,recorder.so replay) $(call objects,tests/collectors/cuda/cupti_filter.c)

# Nothing installs the bundle, so its libraries are found where they are. The old kind of path serves libdw too.
LDFLAGS += $(if $(BUNDLE),-Xlinker --disable-new-dtags -Xlinker -rpath=$(abspath $(BUNDLE))/lib/x86_64-linux-gnu)

test-programs: $(GPU_CHECK_PROGRAMS)

# A toolkit may be anywhere, and may lack CUPTI, whose headers PyTorch's wheels bring.
NVCC_FOLDER = $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc)))
WHEELS_FOLDER = $(shell python3 -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/nvidia/cu13

gpu-check:
	@$(MAKE) --no-print-directory -s -j$$(nproc) CUDA_FOLDERS='$(CUDA_FOLDERS) $(NVCC_FOLDER) $(WHEELS_FOLDER)' \
	    all $(GPU_CHECK_PROGRAMS)
	@PYTHONPATH=scripts$${PYTHONPATH:+:$$PYTHONPATH} python3 -B -m gpu_check $(BUILD) '$(ITEMS)'
