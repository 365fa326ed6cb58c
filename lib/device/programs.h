// Programs are built from the embedded sources on first use, and cached. Private to lib/device.
#pragma once

#include "lib/device/kernel.h"

bool programs_enqueue(Device *device, const Launch *launch, const KernelArgument *arguments,
                      size_t count, Error *error);
void programs_release(Device *device);
