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
    bool has_matrix_units; // NVIDIA's, from Ampere on, which its inline PTX reaches
    bool has_doubles, has_exact_division;
    int compute_units, vector_floats;
    int64_t memory_bytes, largest_buffer, local_bytes;
    int64_t group_items; // at most
} DeviceInfo;

int devices_list(DeviceInfo devices[MAX_DEVICES]);
// `wanted` is an index, "gpu", "cpu", part of a name, or "auto": the best GPU, else the CPU.
bool devices_choose(const char *wanted, DeviceInfo *chosen, Error *error);
// If NVIDIA's driver is installed but hidden from OpenCL, a sentence on how to mend that.
const char *devices_hidden_gpu_advice(void);
