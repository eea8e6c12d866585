#include "collectors/device/services.h"

const struct libprof_services *device_services;
