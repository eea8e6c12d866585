HOOK_SOURCES += $(addprefix preload/,frame_notes.c chosen_frames.c window.c left_out.c marks/notes.c) \
    $(addprefix preload/arguments/,evaluate.c group_text.c peek.c tensors.c)

# The command compiles rules too, so that it can refuse a bad one beforehand.
RULE_SOURCES := preload/arguments/rule.c preload/arguments/expression.c preload/setting_values.c preload/settings_table.c
$(BUILD)/libprof: $(call objects,$(RULE_SOURCES))
$(BUILD)/sanitized/libprof $(UNIT_TESTS) $(FUZZERS): $(call sanitized,$(RULE_SOURCES))

$(call objects,preload/presets/presets.c): $(wildcard preload/presets/*.functions)
