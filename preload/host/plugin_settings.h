/* The LIBPROF_PLUGIN_* variables, which plugins declare. Isolated. */
#ifndef LIBPROF_PLUGIN_SETTINGS_H
#define LIBPROF_PLUGIN_SETTINGS_H

#include "collectors/collector.h"

/* At start-up. Reads the variable, and complains of a bad value. Returns as the service declare_setting. */
int plugin_settings_declare(const struct libprof_setting_options *options);

/* NULL past the last item, or if the variable was not declared. */
const char *plugin_settings_item(const char *variable, size_t index);

/* Once all plugins have started. Complains of the variables that none has declared. */
void plugin_settings_check_the_rest(void);

#endif
