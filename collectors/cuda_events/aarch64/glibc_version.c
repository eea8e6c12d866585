#include "collectors/cuda_events/glibc_version.h"

const char glibc_version_of_dlsym[] = "GLIBC_2.17";
