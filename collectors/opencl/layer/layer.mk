LAYER_OBJECTS := $(call objects,$(call sources,collectors/opencl/layer))

all: $(BUILD)/libprof-opencl.so

$(BUILD)/libprof-opencl.so: $(LAYER_OBJECTS)
	@echo "link    $@"
	@$(CC) $(LDFLAGS) -shared -Wl,-z,now,-z,nodelete,-z,defs,-Bsymbolic-functions -o $@ $^

-include $(LAYER_OBJECTS:.o=.d)
