// The FNV-1a hash. It detects changed data, but is not cryptographic.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define DIGEST_START 0xcbf29ce484222325U
uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t count);
