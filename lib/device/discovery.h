// Finding OpenCL devices and choosing one.
#pragma once

#include "lib/base/error.h"

#include <CL/cl.h>
#include <stdint.h>

#define MAX_DEVICES 64

typedef struct {
    cl_platform_id platform;
    cl_device_id id;
    char name[128], platform_name[128], driver[128];
    bool is_gpu;
    bool shares_host_memory;
    bool has_matrix_units; // NVIDIA's tensor cores, from Ampere on, used through inline PTX
    bool has_doubles, has_exact_division;
    int compute_units, vector_floats;
    int64_t memory_bytes, largest_buffer, local_bytes;
    // The most work-items along an axis of one launch. It is 0 for NVIDIA, whose driver limits the
    // launch's offset instead.
    int64_t launch_items;
    int64_t group_items; // the most in one work-group
} DeviceInfo;

int devices_list(DeviceInfo devices[MAX_DEVICES]);
// `wanted` is an index, "gpu", "cpu", part of a name, or "auto": the best GPU, else the CPU.
bool devices_choose(const char *wanted, DeviceInfo *chosen, Error *error);
