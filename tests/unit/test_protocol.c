// What the daemon accepts from a parser, which may be corrupted.

#include "tests/unit/suites.h"

#include "lib/format/remote/protocol.h"

#include <stdlib.h>
#include <string.h>

static const Format FORMAT = {.name = "test"};
static const DataRoots ROOTS = {1, {"/data"}};

// A reader with every optional part.
static Message describe_sample(const char *second_file) {
    static int64_t places[] = {0, 1, 5};
    static double degrees[] = {0, 60, 120};
    const StoredType stored = stored_type_of(DTYPE_UINT16);
    Segment segments[] = {{"/data/a", 8, stored, 0, 1}, {second_file, 8, stored, 1, 2}};
    Reader reader = {.info = {"tiff", .path = {"/data"}, .dtype = DTYPE_UINT16,
                              .shape = {3, {3, 4, 5}}, .places = places},
                     .stamps = {1, 1, .items = &(Stamp){.path = "/data/a"}},
                     .notes = "{}",
                     .scanner = &(ScannerRecord){3, 4, 5, .degrees = degrees},
                     .raw.stored = stored,
                     .chunk = {3, {1, 4, 5}},
                     .orientation = 6,
                     .ambiguity = "is odd",
                     .axes = {0, 1, 2}};
    Message message = {0};
    wire_reader(&message, &ROOTS, &reader, &(ReaderExtras){.segments = {segments, .count = 2}});
    return message;
}

static void assert_usable(const Reader *reader, const ReaderExtras *extras) {
    Error error;
    const Shape *shape = &reader->info.shape;
    assert_in_range(shape->ndim, 0, MAX_DIMS);
    assert_true(shape_check(shape, &error) &&
                shape_count(shape) == shape_count(&reader->raw.shape));
    assert_int_equal(reader_stored_dtype(reader), reader->info.dtype);
    assert_true(reader_chunk_bytes(reader) > 0);
    assert_in_range(reader->orientation, 0, 8);
    assert_int_equal(reader->stamps.items[0].path[0], '/');
    int64_t reached = 0;
    for (int64_t i = 0; i < extras->segments.count; i++) {
        const Segment *segment = &extras->segments.items[i];
        assert_true(text_starts_with(segment->path, "/data") && segment->offset >= 0);
        assert_int_equal(segment->first, reached);
        reached += segment->count;
    }
    assert_int_equal(reached, reader->raw.shape.dims[0]);
    assert_true(reader->info.places[0] >= 0 && reader->info.places[1] <= reader->info.places[2]);
}

static bool is_accepted(const char *bytes, int64_t length) {
    Error error;
    Message message = {0};
    assert_true(message_prepare(&message, length));
    memcpy(message.bytes, bytes, (size_t)length);
    Reader *reader = reader_new(&FORMAT, &error);
    ReaderExtras extras = {0};
    wire_reader(&message, &ROOTS, reader, &extras);
    const bool ok = !message.has_failed && message.position == length;
    if (ok) {
        assert_usable(reader, &extras);
    }
    reader_extras_release(&extras);
    reader_close(reader);
    message_clear(&message);
    return ok;
}

static void a_description_with_any_wrong_byte_is_refused_or_usable(void **state) {
    (void)state;
    Message sample = describe_sample("/data/b");
    assert_true(is_accepted(sample.bytes, sample.length));
    int64_t refusals = 0;
    for (int64_t at = 0; at < sample.length; at++) {
        assert_false(is_accepted(sample.bytes, at));
        const char sound = sample.bytes[at];
        for (int bit = 0; bit <= 8; bit++) {
            sample.bytes[at] = (char)(bit < 8 ? sound ^ 1 << bit : 0);
            refusals += !is_accepted(sample.bytes, sample.length);
        }
        sample.bytes[at] = sound;
    }
    assert_true(refusals > sample.length);
    message_clear(&sample);
}

static void a_segment_outside_the_roots_is_refused(void **state) {
    (void)state;
    Message sample = describe_sample("/database/b");
    assert_false(is_accepted(sample.bytes, sample.length));
    message_clear(&sample);
}

static void a_parser_cannot_report_the_daemons_own_failures(void **state) {
    (void)state;
    const ErrorCode codes[] = {ERROR_NO_SUCH_FILE, ERROR_CANCELLED, ERROR_DEVICE_LOST, 999};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        Message message = {0};
        wire_error(&message, &(Error){.code = codes[i]});
        message.is_received = true;
        wire_error(&message, &(Error){0});
        assert_int_equal(message.has_failed, i > 0);
        message_clear(&message);
    }
}

int test_protocol(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_description_with_any_wrong_byte_is_refused_or_usable),
        cmocka_unit_test(a_segment_outside_the_roots_is_refused),
        cmocka_unit_test(a_parser_cannot_report_the_daemons_own_failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
