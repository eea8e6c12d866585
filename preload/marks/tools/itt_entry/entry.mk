ITT_ENTRY_OBJECTS := $(call objects,$(call sources,preload/marks/tools/itt_entry))

all: $(BUILD)/libprof-itt.so

$(BUILD)/libprof-itt.so: $(ITT_ENTRY_OBJECTS)
	@echo "link    $@"
	@$(CC) $(LDFLAGS) -shared -Wl,-z,now,-z,nodelete,-z,defs -o $@ $^

-include $(ITT_ENTRY_OBJECTS:.o=.d)
