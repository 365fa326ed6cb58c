// Between interleaved slices on the device and one number for each slice on the host. The host's
// arrays have packing_planes numbers, so they also cover the lanes that pad the last group.
#pragma once

#include "lib/device/workspace.h"
#include "lib/solve/problem.h"

// An array that holds `value` for every slice; free() it.
double *slice_values_new(Packing packing, double value, Error *error);
// NULL `values` stand for zeros.
Buffer *slice_values_upload(Workspace *workspace, Packing packing, const double *values);
// Gives each slice's largest magnitude; free() the array.
double *slices_measure(const Buffer *slices, Space space, Error *error);
bool slices_multiply(Buffer *slices, Space space, const double *factors, Error *error);
