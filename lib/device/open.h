// Opening and closing a device.
#pragma once

#include "lib/device/device.h"

typedef struct {
    const char *wanted;   // see devices_choose
    int64_t memory_limit; // 0 picks a share of the device's memory
    KernelChoice kernels;
    FftChoice fft;
} DeviceOptions;

Device *device_open(const DeviceOptions *options, Error *error);
void device_close(Device *device);
