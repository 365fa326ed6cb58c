#include "lib/device/paging.h"
#include "lib/base/turn.h"

#include <string.h>

#define MOST_ARGUMENTS 24

// Mirrors Lines in kernels/device/lines.cl, which explains the members.
typedef struct {
    cl_int items, cuts, first, first_held, held;
} Lines;

static bool transfer(const Page *page, bool is_upload, Error *error) {
    Device *device = page->home.buffer->device;
    const Layout *home = &page->home.layout;
    const size_t bytes = (size_t)(home->shape.dims[1] * home->shape.dims[2]) * sizeof(float);
    cl_mem memory = page->tensor.buffer->memory;
    cl_int status = CL_SUCCESS;
    turn_take();
    for (int64_t i = 0; status == CL_SUCCESS && i < home->shape.dims[0]; i++) {
        float *run = (float *)page->home.buffer->pages + home->offset + i * home->strides[0];
        status = is_upload ? clEnqueueWriteBuffer(device->queue, memory, CL_TRUE, (size_t)i * bytes,
                                                  bytes, run, 0, NULL, NULL)
                           : clEnqueueReadBuffer(device->queue, memory, CL_TRUE, (size_t)i * bytes,
                                                 bytes, run, 0, NULL, NULL);
    }
    return device_check(status, "move a page", error);
}

bool page_open(Page *page, const Tensor *part, PageUse use, Error *error) {
    *page = (Page){*part, .use = use};
    if (!buffer_is_on_host(part->buffer)) {
        return true;
    }
    page->home = *part;
    return tensor_new(&page->tensor, part->buffer->device, DTYPE_FLOAT32, part->layout.shape,
                      error) &&
           (use == PAGE_WRITE || transfer(page, true, error));
}

bool page_close(Page *page, bool ok, Error *error) {
    if (page->home.buffer) {
        ok = ok && (page->use == PAGE_READ || transfer(page, false, error));
        buffer_free(page->tensor.buffer);
    }
    *page = (Page){0};
    return ok;
}

int64_t paging_bytes(const Device *device) {
    return min64(device->budget.limit / 4, GIB);
}

// A line that is only read may be in the halo. It is written back as it was.
static bool launch_page(Device *device, const PagedLaunch *paged, Range own,
                        const KernelArgument *given, size_t count, Error *error) {
    const int64_t first = max64(own.start - paged->halo, 0);
    const int64_t held = min64(own.start + own.count + paged->halo, paged->lines) - first;
    const int64_t start = first * paged->line_floats;
    const int64_t floats = min64(held * paged->line_floats, paged->floats - start);
    const Lines lines = {(cl_int)paged->items, (cl_int)max64(paged->cuts, 1), (cl_int)own.start,
                         (cl_int)first, (cl_int)held};
    KernelArgument arguments[MOST_ARGUMENTS] = {{sizeof lines, .value = &lines}};
    Page pages[MOST_ARGUMENTS];
    size_t opened = 0;
    bool ok = true;
    memcpy(arguments + 1, given, count * sizeof *given);
    for (KernelArgument *argument = arguments + 1; ok && argument <= arguments + count;
         argument++) {
        if (buffer_is_on_host(argument->paged)) {
            const Tensor whole = tensor_dense((Buffer *)argument->paged, DTYPE_FLOAT32,
                                              (Shape){3, {argument->components, 1, paged->floats}});
            const Tensor part = tensor_narrow(&whole, 2, range_of(start, floats));
            Page *page = &pages[opened++];
            ok = page_open(page, &part, argument->use, error);
            argument->value = ok ? &page->tensor.buffer->memory : NULL;
        }
    }
    const Launch launch =
        launch_lines(paged->file, paged->kernel, paged->options, own.count, paged->items);
    ok = ok && launch_kernel(device, &launch, arguments, count + 1, error);
    while (opened > 0) {
        ok = page_close(&pages[--opened], ok, error);
    }
    return ok;
}

bool launch_paged(Device *device, const PagedLaunch *launch, const KernelArgument *arguments,
                  size_t count, Error *error) {
    int64_t line_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        line_bytes += buffer_is_on_host(arguments[i].paged) * arguments[i].components *
                      launch->line_floats * (int64_t)sizeof(float);
    }
    const int64_t most =
        line_bytes ? max64(paging_bytes(device) / line_bytes - 2 * launch->halo, 1) : launch->lines;
    bool ok = true;
    for (int64_t first = 0; ok && first < launch->lines; first += most) {
        ok = launch_page(device, launch, range_of(first, min64(most, launch->lines - first)),
                         arguments, count, error);
    }
    return ok;
}
