// Running a pass that makes an output, in the type and the order that the output's file wants.
#pragma once

#include "server/engine/call.h"

// This also concludes the pass.
bool deliver_pass(Call *call, Pass *pass, Error *error);
