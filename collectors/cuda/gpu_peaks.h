/* A GPU's peak FLOP/s and bandwidth, for the roofline. They come from its DEVICE activity record, because a callback
 * may not ask the driver, and cuptiDeviceGetAttribute always fails from CUDA 13. Isolated; the caller serialises. */
#ifndef LIBPROF_GPU_PEAKS_H
#define LIBPROF_GPU_PEAKS_H

#include <cupti_activity.h>

/* Keeps what a DEVICE record says, and ignores any other. Calls nothing. */
void gpu_peaks_note(const CUpti_Activity *record);

/* Puts a device's peaks into the report, once its record has been noted; cheap after that. Of an architecture that is
 * not known, only the bandwidth. */
void gpu_peaks_publish(uint32_t device);

#endif
