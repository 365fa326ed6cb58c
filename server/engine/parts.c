#include "server/engine/parts.h"

#include "lib/base/turn.h"
#include "server/engine/intermediate.h"
#include "server/engine/stream.h"

typedef struct {
    Call *call;
    const Pass *whole;
    const PartSink *sink;
    int64_t index;
} Part;

static bool conclude(Pass *pass, Error *error) {
    return !pass->conclude || pass->conclude(pass->state, pass, error);
}

static bool stream_to_whole(const Part *part, Pass pass, Error *error) {
    pass.product = part->whole->product;
    pass.intermediate = part->whole->intermediate;
    pass.part = part->index;
    pass.part_count = part->whole->parts.count;
    return part->sink->stream(part->sink->state, part->call, &pass, error);
}

// Slabs that are checked for seams may have to be made again, and some files cannot be rewritten.
// So such a part is kept aside until it is known to be good.
static bool deliver_checked(const Part *part, Pass *pass, Error *error) {
    Intermediate kept = {pass->task.output_dtype, .shape = pass->task.output_shape};
    const Source source = source_of_intermediate(pass->product.field, &kept);
    Pass making = *pass;
    making.product.field = NULL;
    making.intermediate = &kept;
    Pass copying = pass_copying(&source);
    copying.task.input_axes[0] = copying.task.output_axis = 0;
    copying.monitor = monitor_part(&pass->monitor, 1, 1);
    const bool ok = stream_pass(part->call, &making, error) && conclude(pass, error) &&
                    (pass->repeats || stream_to_whole(part, copying, error));
    intermediate_free(part->call, &kept);
    return ok;
}

static bool run_pass(const Part *part, Pass *pass, Error *error) {
    pass->repeats = false;
    if (pass->settle && !pass->settle(pass->state, pass, error)) {
        return false;
    }
    if (pass->is_skipped) {
        return true;
    }
    if (pass->task.compute && !fetch_ahead(part->call, pass, error)) {
        return false;
    }
    pass->monitor = call_take_progress(part->call, pass_share_of_progress(pass));
    if (!pass->product.field || !part->sink) {
        return (!pass->task.compute || stream_pass(part->call, pass, error)) &&
               conclude(pass, error);
    }
    return pass->task.whole == WHOLE_IF_IT_FITS
               ? deliver_checked(part, pass, error)
               : stream_to_whole(part, *pass, error) && conclude(pass, error);
}

static bool run_part(const Part *part, Error *error) {
    Call *call = part->call;
    Plan plan = {call->plan.device, .parser = call->plan.parser};
    bool ok = part->whole->parts.plan(part->whole->state, part->index, &plan, error);
    if (ok && !part->sink) {
        passes_skip_for_dry_run(plan.passes);
    }
    for (Pass *pass = plan.passes; ok && pass; pass = pass->repeats ? pass : pass->next) {
        ok = run_pass(part, pass, error);
        turn_leave();
    }
    for (const Pass *pass = plan.passes; pass; pass = pass->next) {
        intermediate_free(call, pass->intermediate);
    }
    plan_release(&plan);
    for (int i = 0; i < plan.warnings.count; i++) {
        CALL_WARN(call, "%s", plan.warnings.sentences[i]);
    }
    warnings_clear(&plan.warnings);
    return ok;
}

bool parts_run(Call *call, const Pass *whole, const PartSink *sink, Error *error) {
    const Monitor later = call->monitor;
    const double count = (double)whole->parts.count;
    bool ok = true;
    call->is_in_part = true;
    for (int64_t index = 0; ok && index < whole->parts.count; index++) {
        call->monitor =
            monitor_part(&whole->monitor, (double)index / count, (double)(index + 1) / count);
        ok = run_part(&(Part){call, whole, sink, index}, error);
    }
    call->is_in_part = false;
    call->monitor = later;
    return ok;
}
