#include "lib/projector/projector.h"

#include "lib/projector/direct.h"
#include "lib/projector/fourier.h"
#include "lib/projector/ray_operator.h"

#include <math.h>

#define HALVES_GAIN 3 // Half precision is about so many times faster.

const char *const METHOD_NAMES[] = {"auto", "direct", "fourier", NULL};

static const ProjectorKind *const PROJECTORS[] = {&DIRECT_PROJECTOR, &FOURIER_PROJECTOR,
                                                  &RAY_PROJECTOR};

// Neither the device nor the rows count, so that a row, a slab and a volume agree anywhere.
static const ProjectorKind *cheapest_kind(const Geometry *geometry, ProjectorSpec spec) {
    const ProjectorKind *cheapest = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < COUNT_OF(PROJECTORS); i++) {
        const ProjectorKind *kind = PROJECTORS[i];
        const double cost =
            kind->cost(geometry) / (spec.wants_halves && kind->has_halves ? HALVES_GAIN : 1);
        if (kind->beam == geometry->beam && cost < least &&
            (spec.method == METHOD_AUTO || spec.method == kind->method)) {
            cheapest = kind;
            least = cost;
        }
    }
    return cheapest;
}

ProjectorChoice projector_choose(const Device *device, const Geometry *geometry,
                                 ProjectorSpec spec) {
    const double *centers = geometry->centers;
    const double first = centers ? centers[0] : (double)(geometry->width - 1) / 2;
    ProjectorChoice choice = {cheapest_kind(geometry, spec), .least_center = first,
                              .greatest_center = first};
    if (choice.kind && centers && !geometry->rays) {
        for (int64_t row = 0; row < geometry->height; row++) {
            choice.least_center = fmin(choice.least_center, centers[row]);
            choice.greatest_center = fmax(choice.greatest_center, centers[row]);
        }
        choice.in_halves = packing_for_projector(device, geometry->nz, centers,
                                                 spec.wants_halves && choice.kind->has_halves)
                               .in_halves;
    }
    return choice;
}

Packing projector_packing(const Device *device, const ProjectorChoice *choice, int64_t slices,
                          const double *centers) {
    const bool centers_matter = choice->kind && !choice->kind->takes_any_centers;
    return packing_for_projector(device, slices, centers_matter ? centers : NULL,
                                 choice->in_halves);
}

Linop *projector_new(Device *device, const Geometry *geometry, Packing packing,
                     const ProjectorOptions *options, Error *error) {
    return options->choice.kind->make(device, geometry, packing, options, error);
}

int64_t projector_bytes(const Device *device, const Geometry *geometry, Packing packing,
                        const ProjectorOptions *options) {
    return options->choice.kind->bytes(device, geometry, packing, options);
}

double projector_cost(const ProjectorChoice *choice, const Geometry *geometry) {
    return (choice->kind ? choice->kind : &DIRECT_PROJECTOR)->cost(geometry);
}
