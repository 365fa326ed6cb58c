// Joseph's projector for a geometry with rays, between a plain volume and plain frames.
#pragma once

#include "lib/projector/kind.h"

extern const ProjectorKind RAY_PROJECTOR;
