#include "tests/unit/suites.h"

#include "lib/format/remote/answers.h"
#include "lib/parser/zygote.h"

int64_t random_below(int64_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(state >> 33) % limit;
}

// The tests make their files under /tmp.
int main(void) {
    Error error;
    DataRoots roots = {0};
    if (!data_roots_add(&roots, "/tmp", &error) ||
        !zygote_start(&(ParserOptions){&FORMATS_PROGRAM, &roots, 10, GIB}, &error)) {
        print_error("%s\n", error.message);
        return 1;
    }
    const int failures = test_indexing() + test_parsing() + test_signals() + test_writing() +
                         test_device() + test_operators() + test_images() + test_scan() +
                         test_stated() + test_protocol();
    zygote_stop();
    data_roots_clear(&roots);
    return failures > 0;
}
