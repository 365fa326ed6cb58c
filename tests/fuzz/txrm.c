// The input is a Zeiss file. Whatever opens must also be readable.

#include "tests/fuzz/fuzz.h"

#include "lib/format/format.h"

#include <sys/mman.h>
#include <unistd.h>

extern const Format TXRM_FORMAT;

static void read_dataset(const char *path, const char *dataset, size_t size) {
    Error error = {0};
    Reader *reader = reader_new(&TXRM_FORMAT, &error);
    REQUIRE(reader && stamps_add(&reader->stamps, "/dev/null", &error));
    reader->stamps.items[0].status.st_size = (off_t)size;
    text_append(reader->info.path.text, PATH_MAX, "%s", path);
    if (TXRM_FORMAT.open(reader, NULL, &error) && catalog_open(reader, dataset, &error)) {
        const Box all = box_all(&reader->info.shape);
        void *elements = calloc((size_t)box_count(&all), (size_t)dtype_size(reader->info.dtype));
        REQUIRE(elements && reader_read(reader, &all, elements, &error));
        free(elements);
    } else {
        require_refusal(&error);
    }
    reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const int descriptor = memfd_create("txrm", 0);
    REQUIRE(descriptor >= 0 && write(descriptor, data, size) == (ssize_t)size);
    const ShortText path = short_text("/proc/self/fd/%d", descriptor);
    read_dataset(path.text, "projections", size);
    read_dataset(path.text, "flats", size);
    read_dataset(path.text, "angles", size);
    close(descriptor);
    return 0;
}
