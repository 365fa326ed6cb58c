// Descriptions of a file's scan, and of what is made of a scan.
#pragma once

#include "lib/scan/scan.h"

// Adds what the file states around its array, if that is a scan. `plan` owns the angles.
bool describe_stored_scan(Plan *plan, const Reader *file, Description *description, Error *error);
// `shape` is that of the line integrals as users see them.
Description describe_line_integrals(const Scan *scan, const Shape *shape);
// The units and the voxel size of the scan's slices.
Description describe_slices(const Scan *scan);
// The factor from values per binned pixel to the units of the slices.
double scan_value_scale(const Scan *scan);
// The side of a voxel, or 0 if it is unknown.
double scan_voxel_um(const Scan *scan);
