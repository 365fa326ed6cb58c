// Programs are built from the embedded sources on first use, and kept. For lib/device alone.
#pragma once

#include "lib/device/launch.h"

bool programs_enqueue(Device *device, const Launch *launch, const KernelArgument *arguments,
                      size_t count, Error *error);
// Whether the kernel does the same when its groups are launched a few at a time.
bool programs_can_divide(Device *device, const Launch *launch);
void programs_release(Device *device);
