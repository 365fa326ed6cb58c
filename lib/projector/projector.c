#include "lib/projector/projector.h"

#include "lib/projector/direct.h"

static const ProjectorKind *const PROJECTORS[] = {&DIRECT_PROJECTOR};

ProjectorChoice projector_choose(const Device *device, const Geometry *geometry,
                                 bool wants_halves) {
    ProjectorChoice choice = {0};
    for (size_t i = 0; i < COUNT_OF(PROJECTORS); i++) {
        choice.kind = PROJECTORS[i]->beam == geometry->beam ? PROJECTORS[i] : choice.kind;
    }
    choice.in_halves = wants_halves && choice.kind && geometry->centers;
    choice.in_halves =
        projector_packing(device, &choice, geometry->nz, geometry->centers).in_halves;
    return choice;
}

Packing projector_packing(const Device *device, const ProjectorChoice *choice, int64_t slices,
                          const double *centers) {
    return packing_for_projector(device, slices, centers, choice->in_halves);
}

Linop *projector_new(Device *device, const Geometry *geometry, Packing packing,
                     const ProjectorOptions *options, Error *error) {
    return options->choice.kind->make(device, geometry, packing, options, error);
}

int64_t projector_bytes(const Device *device, const Geometry *geometry, Packing packing,
                        const ProjectorOptions *options) {
    return options->choice.kind->bytes(device, geometry, packing, options);
}
