// The parallel beam's projector by the Fourier slice theorem: the spectrum of a view is a line
// through the spectrum of the slice. A projection takes four steps, and its transpose takes the
// transpose of each in reverse order.
//
//   1. Transform the rows of the slice, padded to a grid.
//   2. Transform the columns.
//   3. Interpolate the grid at the samples of each view. The transpose spreads the samples.
//   4. Transform each view's samples back to the detector.
//
// The samples are weighted by the spectrum of the direct projector's interpolation, so the two
// methods differ only in the frequencies past FOURIER_REACH.
#pragma once

#include "lib/projector/kind.h"

extern const ProjectorKind FOURIER_PROJECTOR;
