#include "lib/base/digest.h"

uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        digest = (digest ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    }
    return digest;
}
