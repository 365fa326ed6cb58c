#pragma once

#define TOMOD_VERSION "0.1.0"
