#include "lib/device/discovery.h"

#include "lib/base/text.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <string.h>

#define MAX_PLATFORMS 16

static DeviceInfo describe(cl_platform_id platform, cl_device_id id) {
    DeviceInfo info = {.platform = platform, .id = id};
    cl_device_type type = 0;
    cl_bool unified = CL_FALSE;
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof info.platform_name, info.platform_name,
                      NULL);
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof info.name, info.name, NULL);
    clGetDeviceInfo(id, CL_DRIVER_VERSION, sizeof info.driver, info.driver, NULL);
    clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    clGetDeviceInfo(id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(cl_uint), &info.compute_units, NULL);
    clGetDeviceInfo(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(cl_ulong), &info.memory_bytes, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof(cl_ulong), &info.largest_buffer, NULL);
    clGetDeviceInfo(id, CL_DEVICE_LOCAL_MEM_SIZE, sizeof(cl_ulong), &info.local_bytes, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof(size_t), &info.group_items, NULL);
    clGetDeviceInfo(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, sizeof(cl_uint), &info.vector_floats,
                    NULL);
    cl_uint generation = 0; // other makers do not know the query
    clGetDeviceInfo(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, sizeof generation, &generation,
                    NULL);
    info.has_matrix_units = generation >= 8 && strstr(info.platform_name, "NVIDIA");
    info.launch_items =
        strstr(info.platform_name, "NVIDIA") ? 0 : UINT32_MAX; // This is AMD's limit.
    cl_device_fp_config singles = 0;
    cl_device_fp_config doubles = 0;
    clGetDeviceInfo(id, CL_DEVICE_SINGLE_FP_CONFIG, sizeof singles, &singles, NULL);
    clGetDeviceInfo(id, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL);
    info.has_exact_division = singles & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    info.has_doubles = doubles != 0;
    info.is_gpu = !(type & CL_DEVICE_TYPE_CPU);
    info.shares_host_memory = unified || !info.is_gpu;
    return info;
}

static int add_devices(const cl_platform_id *platforms, cl_uint platform_count,
                       DeviceInfo devices[MAX_DEVICES], int count) {
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
        cl_device_id ids[MAX_DEVICES];
        cl_uint found = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &found) !=
            CL_SUCCESS) {
            continue;
        }
        for (cl_uint d = 0; d < found && count < MAX_DEVICES; d++) {
            devices[count++] = describe(platforms[p], ids[d]);
        }
    }
    return count;
}

// Asks a driver for its platforms as the ICD loader would. The loader passes every later call on
// through the table that each object of a driver carries, so it need not know the driver.
static int add_unregistered(const char *library, DeviceInfo devices[MAX_DEVICES], int count) {
    void *(*find)(const char *name) = NULL;
    cl_int (*list)(cl_uint most, cl_platform_id * platforms, cl_uint * found) = NULL;
    void *driver = dlopen(library, RTLD_LAZY | RTLD_NODELETE);
    if (driver) {
        *(void **)&find = dlsym(driver, "clGetExtensionFunctionAddress");
        *(void **)&list = find ? find("clIcdGetPlatformIDsKHR") : NULL;
        dlclose(driver);
    }
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint found = 0;
    return list && list(MAX_PLATFORMS, platforms, &found) == CL_SUCCESS
               ? add_devices(platforms, found, devices, count)
               : count;
}

// Containers have NVIDIA's driver without its registration, and pip cannot register a driver. It
// puts Intel's for the CPU in the "lib" beside this program's "bin".
int devices_list(DeviceInfo devices[MAX_DEVICES]) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint found = 0;
    int count = clGetPlatformIDs(MAX_PLATFORMS, platforms, &found) == CL_SUCCESS
                    ? add_devices(platforms, found, devices, 0)
                    : 0;
    bool has_nvidia = false;
    for (int i = 0; i < count; i++) {
        has_nvidia = has_nvidia || strstr(devices[i].platform_name, "NVIDIA");
    }
    if (!has_nvidia) {
        count = add_unregistered("libnvidia-opencl.so.1", devices, count);
    }
    return count > 0 ? count : add_unregistered("$ORIGIN/../lib/libintelocl.so", devices, 0);
}

static bool matches(const DeviceInfo *device, int index, const char *wanted) {
    int64_t number = 0;
    if (parse_integer(wanted, &number) && number < MAX_DEVICES) { // "4090" is part of a name
        return number == index;
    }
    if (strcasecmp(wanted, "gpu") == 0 || strcasecmp(wanted, "cpu") == 0) {
        return device->is_gpu == (strcasecmp(wanted, "gpu") == 0);
    }
    return strcmp(wanted, "auto") == 0 || strcasestr(device->name, wanted);
}

// Prefers a discrete GPU, then an integrated GPU, then a CPU. Among equals, prefers more memory.
static bool is_better(const DeviceInfo *a, const DeviceInfo *b) {
    int rank_a = a->is_gpu + !a->shares_host_memory;
    int rank_b = b->is_gpu + !b->shares_host_memory;
    return rank_a != rank_b ? rank_a > rank_b : a->memory_bytes > b->memory_bytes;
}

bool devices_choose(const char *wanted, DeviceInfo *chosen, Error *error) {
    DeviceInfo devices[MAX_DEVICES];
    const int count = devices_list(devices);
    const DeviceInfo *best = NULL;
    for (int i = 0; i < count; i++) {
        if (matches(&devices[i], i, wanted) && (!best || is_better(&devices[i], best))) {
            best = &devices[i];
        }
    }
    if (best) {
        *chosen = *best;
        return true;
    }
    if (count == 0) {
        return FAIL(error, ERROR_DEVICE,
                    "There is no OpenCL device. Install a GPU's driver, or for the CPU either "
                    "Debian's pocl-opencl-icd or pip's \"tomod[cpu]\".");
    }
    return FAIL(error, ERROR_DEVICE,
                "No OpenCL device matches \"%s\". --list-devices shows those there are.", wanted);
}
