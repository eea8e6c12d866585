#include "collectors/opencl/devices.h"

enum { MOST_DEVICES = 256 };

static struct platform {
    struct platform *earlier;
    cl_platform_id handle;
    int first_index, end_index;
} * latest;

static cl_device_id whole_of(cl_device_id device)
{
    cl_device_id parent = NULL;
    cl_int error = opencl_next.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL);
    return !error && parent ? whole_of(parent) : device;
}

/* Other platforms are not asked, since that would start drivers which the program does not use. */
static int first_index_of(cl_platform_id handle, int count)
{
    struct platform *added = opencl_services->allocate(sizeof *added),
                    *known = __atomic_load_n(&latest, __ATOMIC_ACQUIRE);
    while (added) {
        for (const struct platform *platform = known; platform; platform = platform->earlier) {
            if (platform->handle == handle) {
                opencl_services->release(added);
                return platform->first_index;
            }
        }
        int first = known ? known->end_index : 0;
        *added = (struct platform){known, handle, first, first + count};
        if (__atomic_compare_exchange_n(&latest, &known, added, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return first;
    }
    return 0;
}

int opencl_devices_index(cl_device_id device)
{
    cl_platform_id platform = NULL;
    cl_device_id siblings[MOST_DEVICES];
    cl_uint count = 0;
    device = whole_of(device);
    if (opencl_next.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL) !=
            CL_SUCCESS ||
        opencl_next.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, siblings, &count) != CL_SUCCESS)
        count = 0;
    count = count < MOST_DEVICES ? count : MOST_DEVICES;
    cl_uint place = 0;
    while (place < count && siblings[place] != device)
        place++;
    /* The list leaves out devices of the custom type. */
    int index =
        place < count ? first_index_of(platform, (int)count) + (int)place : first_index_of((cl_platform_id)device, 1);

    char model[256] = "";
    bool has_model = opencl_next.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof model - 1, model, NULL) == CL_SUCCESS;
    opencl_services->find_device(&(struct libprof_device_options){.size = sizeof(struct libprof_device_options),
                                                                  .api = "opencl",
                                                                  .index = index,
                                                                  .model = has_model ? model : NULL});
    return index;
}
