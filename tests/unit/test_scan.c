// A scan and the plan of its reconstruction, made from a file without a server.

#include "tests/unit/device_fixture.h"

#include "lib/format/formats.h"
#include "lib/recon/fbp.h"
#include "lib/scan/choice.h"
#include "lib/scan/passes.h"

#include <math.h>
#include <unistd.h>

enum { VIEWS = 12, ROWS = 8, COLUMNS = 20 };

static void write_scan(const Path *path) {
    double angles[VIEWS];
    uint16_t counts[VIEWS * ROWS * COLUMNS];
    for (int i = 0; i < VIEWS * ROWS * COLUMNS; i++) {
        angles[i % VIEWS] = (i % VIEWS) * M_PI / VIEWS + 0.25;
        counts[i] = 1000;
    }
    const OutputContents contents = {
        2,
        {{"/exchange/data", DTYPE_UINT16, {3, {VIEWS, ROWS, COLUMNS}}},
         {"/exchange/data_white", DTYPE_UINT16, {3, {2, ROWS, COLUMNS}}}},
        "/exchange/theta",
        angles,
        VIEWS,
        .provenance = {.op = "test", .parameters = "{}", .result = "{}", .warnings = "[]"}};
    OutputPlace place = {.destination = {.path = *path}};
    Writer *writer = NULL;
    assert_ok(place.format = format_to_write(path->text, &error));
    assert_ok(writer = writer_open(&place, &contents, &error));
    for (int i = 0; i < contents.array_count; i++) {
        const Box all = box_all(&contents.arrays[i].shape);
        assert_ok(writer_write(writer, i, &contents.arrays[i].shape, &all, counts, &error));
    }
    assert_ok(writer_finish(writer, &contents.provenance, &error) && writer_commit(writer, &error));
    writer_close(writer);
}

static Scan *open_rows(Plan *plan, const Path *path, const char *rows) {
    static const double CENTER = 9.25;
    Reader *file = NULL;
    assert_ok(plan_adopt_file(
        plan, file = open_chosen_array(plan->parser, path->text, NULL, &plan->warnings, &error),
        &error));
    const ScanSpec spec = {source_of_file("input", file),
                           .angles = {.unit = UNIT_UNKNOWN},
                           .center = {CENTER_NUMBER, &CENTER, 1},
                           .rows = rows,
                           .binning = 1,
                           .pixel_size_um = NAN};
    Scan *scan = NULL;
    assert_ok(scan = scan_open(plan, &spec, &error));
    return scan;
}

// Returns the pass that makes the volume.
static const Pass *plan_fbp(Scan *scan, Volume *volume) {
    assert_ok(scan_plan_centers(scan, &error) && scan_plan_line_integrals(scan, &error) &&
              volume_open(volume, scan, &(VolumeSpec){0}, &error) &&
              fbp_plan(volume, 0, 1, &error));
    const Pass *last = scan->plan->passes;
    while (last->next) {
        assert_null(last->product.field);
        last = last->next;
    }
    return last;
}

static void a_plan_knows_its_reads_writes_and_cost_before_it_runs(void **state) {
    (void)state;
    char folder[] = "/tmp/tomod-scan-XXXXXX";
    assert_non_null(mkdtemp(folder));
    const Path path = path_join(folder, "scan.h5");
    write_scan(&path);
    Parser *parser = NULL;
    assert_ok(parser = parser_new(&(Monitor){0}, &error));
    Plan plan = {open_test_device((DeviceOptions){0}), .parser = parser};

    Scan *scan = open_rows(&plan, &path, "2:4");
    const Angles *angles = &scan->info.projections.angles;
    assert_int_equal(angles->source, FROM_FILE);
    assert_true(fabs(angles->radians[3] - (M_PI / 4 + 0.25)) < 1e-6);
    assert_string_equal(scan->info.fields.flats_dataset, "/exchange/data_white");
    assert_true(scan->raw.preparation.correction.minus_log);

    Volume volumes[2];
    const Pass *of_two = plan_fbp(scan, &volumes[0]);
    assert_int_equal(scan->info.center_source, FROM_USER);
    const Range read = of_two->sources[0].selection.box.ranges[1];
    assert_true(read.start == 2 && read.count == 2);
    assert_true(shape_equal(&of_two->product.shape, &(Shape){3, {2, COLUMNS, COLUMNS}}));
    const double cost = pass_cost(of_two);
    plan_release(&plan);
    warnings_clear(&plan.warnings);
    free(plan.findings);

    plan = (Plan){plan.device, .parser = parser};
    assert_true(fabs(pass_cost(plan_fbp(open_rows(&plan, &path, ":"), &volumes[1])) / cost - 4) <
                0.01);
    plan_release(&plan);
    warnings_clear(&plan.warnings);
    free(plan.findings);
    device_close(plan.device);
    parser_free(parser);
    assert_true(unlink(path.text) == 0 && rmdir(folder) == 0);
}

static void the_beam_decides_which_rows_see_a_slab(void **state) {
    (void)state;
    Geometry geometry = {5, 6, COLUMNS, VIEWS, .beam = &PARALLEL_BEAM, .nz = ROWS, .height = ROWS};
    const Box voxels = {3, {range_of(3, 2), range_of(1, 2), range_of(0, 6)}};
    Box seen = geometry_needs(&geometry, &voxels);
    assert_true(seen.ranges[1].start == 3 && box_count(&seen) == (int64_t)VIEWS * 2 * COLUMNS);
    geometry.beam = &VOLUME_MATRIX;
    seen = geometry_needs(&geometry, &voxels);
    assert_int_equal(box_count(&seen), VIEWS * ROWS * COLUMNS);
}

int test_scan(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_knows_its_reads_writes_and_cost_before_it_runs),
        cmocka_unit_test(the_beam_decides_which_rows_see_a_slab),
    };
    return cmocka_run_group_tests_name("scan", tests, NULL, NULL);
}
