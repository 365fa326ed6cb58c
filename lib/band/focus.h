// Two facts fix the shifts of a whole sample. Opposite views are mirror images, and the low moments
// of the views follow from those of the sample. The second is lost if the sample reaches past the
// detector, since the unseen part may have any moments. Then no matching can tell the low harmonics
// of the angle that keep the mirror: the even ones along the axis, and the odd ones sideways. They
// still blur the slices' edges, so they are found as a lens is focused.
#pragma once

#include "lib/band/matching.h"

// In laminography all views cross, which fixes the shifts. Those of a helix are no harmonics.
bool band_needs_focus(const Band *band);
// `doubts` are the likely errors of these harmonics in the band's rows and columns, as root mean
// squares. Along each axis where the slices tell them better, the shifts and the doubt are
// replaced.
bool band_focus(Device *device, const Band *band, Matching *found, const Monitor *monitor,
                double doubts[2], Error *error);
// Takes these harmonics out of a list of (row, column) for each view, and gives the root mean
// square that each axis lost.
void remove_harmonics(const FrameSample *frames, double *shifts, double lost[2]);
