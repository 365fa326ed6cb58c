// Joseph's projector for the parallel beam, which visits every pixel for every view.
#pragma once

#include "lib/projector/kind.h"

extern const ProjectorKind DIRECT_PROJECTOR;
