// Two facts fix the shifts. Opposite views are mirror images, and the low moments of the views
// follow from those of the sample. A drift that keeps the mirror rests on the second alone. It is
// made of low harmonics of the angle: even ones along the axis, and odd ones sideways. If the
// sample reaches past the detector, a matching is blind to them, since the unseen part may have any
// moments. If hardening or scatter bends the moments, it makes them up. But they blur the edges in
// the slices, so they can be found as a lens is focused.
#pragma once

#include "lib/band/matching.h"

// `doubts` are the likely errors of these harmonics in the band's rows and columns, as root mean
// squares. Along each axis where the slices tell them better, the shifts and the doubt are
// replaced.
bool band_focus(Device *device, const Band *band, Matching *found, const Monitor *monitor,
                double doubts[2], Error *error);
// Takes these harmonics out of a list of (row, column) for each view, and gives the root mean
// square that each axis lost.
void remove_harmonics(const FrameSample *frames, double *shifts, double lost[2]);
