#include "lib/device/programs.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/base/text.h"
#include "lib/base/turn.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_KERNELS 32   // in one file
#define MOST_PARTS 32     // of one source with its includes
#define MOST_PROGRAMS 256 // in the cache, since users' formulas can cause any number

typedef struct Program {
    char file[64], options[256];
    cl_program program;
    bool is_indivisible;
    cl_uint kernel_count;
    cl_kernel kernels[MOST_KERNELS];
    char names[MOST_KERNELS][64];
    struct Program *next; // less recently used
    char preamble[];
} Program;

typedef struct {
    cl_uint count;
    const char *texts[MOST_PARTS];
    size_t lengths[MOST_PARTS];
} SourceParts;

static const char *find_source(const char *name, size_t length) {
    for (const EmbeddedFile *file = KERNEL_FILES; file->name; file++) {
        if (strlen(file->name) == length && strncmp(file->name, name, length) == 0) {
            return file->source;
        }
    }
    return NULL;
}

// The compiler has no files to include from, so each #include "x.cl" is replaced here.
static bool gather_parts(const char *source, SourceParts *parts) {
    static const char DIRECTIVE[] = "\n#include \"";
    while (source && parts->count < MOST_PARTS) {
        const char *directive = strstr(source, DIRECTIVE);
        parts->texts[parts->count] = source;
        parts->lengths[parts->count++] =
            directive ? (size_t)(directive - source) + 1 : strlen(source);
        if (!directive) {
            return true;
        }
        const char *name = directive + strlen(DIRECTIVE);
        size_t length = strcspn(name, "\"");
        source = gather_parts(find_source(name, length), parts) ? name + length + 1 : NULL;
    }
    return false;
}

// These functions see only the launched part of a split launch, unlike get_global_id.
static const char FOR_DIVISIBLE_LAUNCHES[] =
    "\n"
    "#define get_group_id(axis) needs_an_indivisible_launch\n"
    "#define get_num_groups(axis) needs_an_indivisible_launch\n"
    "#define get_global_size(axis) needs_an_indivisible_launch\n";

static bool fail_with_build_log(const Device *device, const Program *program, Error *error) {
    size_t size = 0;
    clGetProgramBuildInfo(program->program, device->info.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = allocate((int64_t)size + 1, 1, error);
    if (log) {
        clGetProgramBuildInfo(program->program, device->info.id, CL_PROGRAM_BUILD_LOG, size, log,
                              NULL);
        error_set(error, ERROR_DEVICE, "", "The driver cannot compile %s: %s", program->file, log);
    }
    free(log);
    return false;
}

static bool build(const Device *device, Program *program, Error *error) {
    SourceParts parts = {
        program->preamble[0] != 0, {program->preamble}, {strlen(program->preamble)}};
    if (!program->is_indivisible) {
        parts.texts[parts.count] = FOR_DIVISIBLE_LAUNCHES;
        parts.lengths[parts.count++] = strlen(FOR_DIVISIBLE_LAUNCHES);
    }
    if (!gather_parts(find_source(program->file, strlen(program->file)), &parts)) {
        return FAIL(error, ERROR_DEVICE, "%s or a file that it includes is not in this build.",
                    program->file);
    }
    cl_int status = CL_SUCCESS;
    program->program = clCreateProgramWithSource(device->context, parts.count, parts.texts,
                                                 parts.lengths, &status);
    if (status == CL_SUCCESS) {
        // -w: PoCL prints a count of warnings on stderr, about vector ABIs that never apply.
        char options[sizeof program->options + 32] = "-w -cl-std=CL1.2 ";
        text_append(options, sizeof options, "%s", program->options);
        status = clBuildProgram(program->program, 1, &device->info.id, options, NULL, NULL);
    }
    if (status == CL_BUILD_PROGRAM_FAILURE) {
        return fail_with_build_log(device, program, error);
    }
    cl_uint count = 0;
    if (status == CL_SUCCESS) {
        status = clCreateKernelsInProgram(program->program, MOST_KERNELS, program->kernels, &count);
    }
    program->kernel_count = status == CL_SUCCESS ? count : 0;
    for (cl_uint i = 0; i < program->kernel_count; i++) {
        clGetKernelInfo(program->kernels[i], CL_KERNEL_FUNCTION_NAME, sizeof program->names[i],
                        program->names[i], NULL);
    }
    return device_check(status, "build a program", error);
}

static void release(Program *program) {
    for (cl_uint i = 0; i < program->kernel_count; i++) {
        clReleaseKernel(program->kernels[i]);
    }
    if (program->program) {
        clReleaseProgram(program->program);
    }
    free(program);
}

static Program *take_cached_program(Device *device, const Launch *launch) {
    int count = 0;
    for (Program **link = &device->programs; *link; link = &(*link)->next) {
        Program *program = *link;
        if (strcmp(program->file, launch->file) == 0 &&
            program->is_indivisible == launch->is_indivisible &&
            strcmp(program->options, launch->options) == 0 &&
            strcmp(program->preamble, launch->preamble) == 0) {
            *link = program->next;
            return program;
        }
        if (++count == MOST_PROGRAMS) {
            *link = program->next;
            release(program); // the driver keeps the program while its kernels are queued
            break;
        }
    }
    return NULL;
}

static Program *make_program(const Device *device, const Launch *launch, Error *error) {
    const size_t preamble_bytes = strlen(launch->preamble) + 1;
    Program *program = allocate(1, (int64_t)(sizeof *program + preamble_bytes), error);
    if (!program) {
        return NULL;
    }
    snprintf(program->file, sizeof program->file, "%s", launch->file);
    snprintf(program->options, sizeof program->options, "%s", launch->options);
    program->is_indivisible = launch->is_indivisible;
    memcpy(program->preamble, launch->preamble, preamble_bytes);
    if (!build(device, program, error)) {
        release(program);
        return NULL;
    }
    return program;
}

// With the lock, which it gives up while it compiles. Other jobs compute meanwhile. A transfer
// keeps its turn, because it holds its channel's lock.
static Program *find_program(Device *device, Launch launch, Error *error) {
    launch.options = launch.options ? launch.options : "";
    launch.preamble = launch.preamble ? launch.preamble : "";
    Program *program = take_cached_program(device, &launch);
    if (!program) {
        pthread_mutex_unlock(&device->program_lock);
        if (!launch.queue) {
            turn_leave();
        }
        program = make_program(device, &launch, error);
        if (!launch.queue) {
            turn_take();
        }
        pthread_mutex_lock(&device->program_lock);
    }
    if (program) {
        program->next = device->programs;
        device->programs = program;
    }
    return program;
}

static cl_int enqueue(const Device *device, const Program *program, const Launch *launch,
                      const KernelArgument *arguments, size_t count) {
    cl_kernel kernel = NULL;
    for (cl_uint i = 0; i < program->kernel_count; i++) {
        kernel = strcmp(program->names[i], launch->kernel) == 0 ? program->kernels[i] : kernel;
    }
    cl_int status = kernel ? CL_SUCCESS : CL_INVALID_KERNEL_NAME;
    for (cl_uint i = 0; status == CL_SUCCESS && i < count; i++) {
        status = clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value);
    }
    size_t offset[3];
    size_t global[3];
    size_t local[3];
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = (size_t)max64(launch->items[axis], 1);
        global[axis] = (size_t)max64(launch->groups[axis], 1) * local[axis];
        offset[axis] = (size_t)launch->first_group[axis] * local[axis];
    }
    return status != CL_SUCCESS
               ? status
               : clEnqueueNDRangeKernel(launch->queue ? launch->queue : device->queue, kernel, 3,
                                        offset, global, local, 0, NULL, NULL);
}

bool programs_enqueue(Device *device, const Launch *launch, const KernelArgument *arguments,
                      size_t count, Error *error) {
    pthread_mutex_lock(&device->program_lock);
    const Program *program = find_program(device, *launch, error);
    cl_int status = program ? enqueue(device, program, launch, arguments, count) : CL_SUCCESS;
    pthread_mutex_unlock(&device->program_lock);
    return status == CL_SUCCESS
               ? program != NULL
               : device_check(status, short_text("run the kernel %s", launch->kernel).text, error);
}

void programs_release(Device *device) {
    while (device->programs) {
        Program *program = device->programs;
        device->programs = program->next;
        release(program);
    }
}
