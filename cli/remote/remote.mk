# Builds the agent, which runs on the remote host, into the command. Included by the Makefile.

AGENT_OBJECTS := $(call objects,$(wildcard cli/remote/agent/*.c))
PAYLOAD_OBJECTS := $(call objects,cli/remote/payload.S) $(call sanitized,cli/remote/payload.S)

# It shares the command's code, and is given no library: it may call only the parts that need nothing but glibc.
$(BUILD)/remote/agent: $(AGENT_OBJECTS) $(call objects,$(filter-out cli/commands/main.c cli/remote/payload.S %/page.S,$(COMMAND_SOURCES)))
	@mkdir -p $(@D)
	@echo "link    $@"
	@rm -f $@.a && $(AR) rcs $@.a $(filter-out $(AGENT_OBJECTS),$^)
	@$(CC) $(LDFLAGS) -s -Wl,--gc-sections -o $@ $(AGENT_OBJECTS) $@.a

$(PAYLOAD_OBJECTS): $(BUILD)/remote/agent cli/remote/bootstrap.sh
$(PAYLOAD_OBJECTS): private LANGUAGE += -DREMOTE_AGENT='"$(BUILD)/remote/agent"' -DREMOTE_ARCHITECTURE='"$(ARCH)"'

-include $(AGENT_OBJECTS:.o=.d)
