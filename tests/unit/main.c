#include "tests/unit/suites.h"

int64_t random_below(int64_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(state >> 33) % limit;
}

int main(void) {
    return test_indexing() + test_parsing() + test_signals() + test_writing() + test_device() +
               test_operators() + test_images() + test_scan() + test_stated() >
           0;
}
