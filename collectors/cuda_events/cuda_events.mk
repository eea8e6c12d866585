# The event timer replaces dlsym, so it is a library of its own, loaded only by those who ask for it.
EVENTS_OBJECTS := $(call objects,$(call sources,$(if $(HAS_NVIDIA),collectors/cuda_events,collectors/absent)))

all: $(BUILD)/libprof-events.so

# A sanitizer's runtime calls dlsym before its own strcmp works.
$(EVENTS_OBJECTS): COMPILE += -fno-builtin

$(BUILD)/libprof-events.so: $(EVENTS_OBJECTS)
	@echo "link    $@"
	@$(CC) $(LDFLAGS) -shared -Wl,-z,now,-z,nodelete,-z,defs,-Bsymbolic-functions -o $@ $^ -ldl -pthread

-include $(EVENTS_OBJECTS:.o=.d)
