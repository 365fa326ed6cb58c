// One run of an op, from its submission to its end. The call owns whatever the op opens through
// it, and commits the outputs only when the op has succeeded and its input files are unchanged.
#pragma once

#include "lib/format/writer.h"
#include "server/ops/op.h"
#include "server/ops/service.h"
#include "server/store/promise.h"

#define MOST_INPUTS 32
#define MOST_OUTPUTS 4

typedef struct {
    const char *field; // its parameter
    Promise *promise;  // NULL for a file
    Array *array;
    Writer *file;
} Output;

struct Call {
    const Op *op;
    Service *service;
    int binding_count, file_count, output_count;
    Promise *bindings[MOST_INPUTS];
    Reader *files[MOST_INPUTS];
    Output outputs[MOST_OUTPUTS];
    int scratch_count;
    struct {
        Writer *writer;
        Reader *reader;
        const Reader *of;
        Box box;
    } scratch[MOST_INPUTS]; // `of` is the compressed array that one is a copy of.
    int pinned_count;
    Array *pinned[MOST_INPUTS]; // and referenced: CSR matrices and holdings
    struct Allocation *allocations;

    // From the start of the run. An op fills in the defaults that depend on the data.
    Device *device;
    Pipeline pipeline;
    bool takes_samples; // it reads only a little of its inputs, however large they are
    cJSON *params, *result;
    JobReport *report;
};

// Checks the parameters, settles what the names of arrays mean, and queues the job.
bool call_submit(Service *service, const Op *op, const cJSON *given, JobId *id, Error *error);

// Zeroed, and freed with the call.
void *call_allocate(Call *call, int64_t count, int64_t size, Error *error);
// A checked list's numbers, freed with the call.
double *call_read_numbers(Call *call, const cJSON *list, int64_t *count, Error *error);
// The same sentence is given once.
void call_warn(Call *call, const char *format, ...) PRINTF_LIKE(2);
// For work before the main part: it can be cancelled, but moves the progress no further.
Monitor call_prelude_monitor(const Call *call);
// The monitor for a stage that takes this share of the progress that is left.
Monitor call_take_progress(Call *call, double share);
// A nameless file, which the call owns.
bool call_add_scratch(Call *call, DType dtype, const Shape *shape, Error *error);
// One of the call's files, to be changed.
Reader *call_own_file(Call *call, const Reader *file);
