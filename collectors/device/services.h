#ifndef LIBPROF_DEVICE_SERVICES_H
#define LIBPROF_DEVICE_SERVICES_H

#include "collectors/collector.h"

/* What the device layer is built on. Set before any collector starts. */
extern __attribute__((visibility("hidden"))) const struct libprof_services *device_services;

#endif
