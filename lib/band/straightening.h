// Beam hardening and scatter bend the line integrals. A dense part that passes behind another then
// seems to move the view's centre of mass, by up to a pixel, and a matching takes that for a drift.
#pragma once

#include "lib/band/matching.h"

// Fits the hardening on the views as they were matched. If there is any, and the corrected views
// match better, they and their matching replace the given ones. `is_whole` says that every view
// sees the whole sample.
bool match_straightened(Device *device, Band *band, bool is_whole, Matching *found,
                        const Monitor *monitor, Error *error);
