#include "server/engine/step.h"

#include "lib/base/digest.h"
#include "lib/base/turn.h"
#include "lib/format/remote.h"
#include "server/engine/run.h"

#include <sys/stat.h>

static void digest_file(void *digest, const char *path) {
    struct stat status;
    if (stat(path, &status) == 0) {
        const int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
        // Other files come and go in a folder, and new frames show among the paths anyway.
        *(uint64_t *)digest =
            digest_bytes(*(uint64_t *)digest, facts, S_ISDIR(status.st_mode) ? 0 : sizeof facts);
    }
}

bool step_run(Call *call, const Op *op, void *state, uint64_t *trail, Error *error) {
    Call step = *call;
    step.op = op;
    step.state = state;
    step.output_count = 0;
    step.copies = NULL;
    step.heritage = NULL;
    step.monitor = monitor_part(&call->monitor, 0, 0);
    step.used = cJSON_CreateObject();
    step.result = cJSON_CreateObject();
    const bool ok = call_plan(&step, error) && call_run(&step, error);
    turn_leave();
    if (trail && step.plan.parser) {
        *trail = DIGEST_START;
        readers_visit_trail(step.plan.parser, digest_file, trail);
    }
    call->tally = step.tally;
    step.followed = NULL;
    cJSON_Delete(call_end(&step));
    cJSON_Delete(step.used);
    cJSON_Delete(step.result);
    return ok;
}
