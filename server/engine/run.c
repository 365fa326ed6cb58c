#include "server/engine/run.h"

#include "lib/base/turn.h"
#include "server/engine/decompression.h"
#include "server/engine/delivery.h"
#include "server/engine/followed.h"
#include "server/engine/input.h"
#include "server/engine/intermediate.h"
#include "server/engine/output.h"
#include "server/engine/parts.h"
#include "server/engine/stream.h"

#include <stdlib.h>

// What cannot succeed is refused before any work is done.
static bool check_passes(Call *call, Error *error) {
    bool ok = true;
    for (const Pass *pass = call->plan.passes; ok && pass; pass = pass->next) {
        for (int i = 0; ok && i < pass_source_count(pass); i++) {
            ok = input_check_size(call, &pass->sources[i], error);
        }
        if (pass->product.field && !pass->is_skipped) {
            ok = ok && output_check_size(call, &pass->product, error);
        }
        ok = ok && (pass == call->plan.passes || pass_check_memory(pass, call->plan.device, error));
    }
    return ok;
}

// A parser that has failed answers every look-up with nothing, so it is the cause of what followed.
static bool check_parser(const Call *call, bool ok, Error *error) {
    if (ok) {
        error->field[0] = '\0';
    }
    return (ok || error->code != ERROR_CANCELLED) && parser_check(call->plan.parser, error) && ok;
}

static bool make_plan(Call *call, Error *error) {
    if (!check_parser(call, outputs_check(call, error) && call->op->plan(call, error), error)) {
        return false;
    }
    if (param_flag(call->params, "dry_run", false)) {
        passes_skip_for_dry_run(call->plan.passes);
    }
    return check_passes(call, error);
}

bool call_plan(Call *call, Error *error) {
    call->plan = (Plan){call->engine.pipeline.device, .parser = parser_new(&call->monitor, error)};
    return call->plan.parser && make_plan(call, error);
}

static void release_plan(Call *call) {
    for (const Pass *pass = call->plan.passes; pass; pass = pass->next) {
        intermediate_free(call, pass->intermediate);
    }
    plan_release(&call->plan);
    call->heritage = NULL;
}

static bool run_pass(Call *call, Pass *pass, Error *error) {
    pass->repeats = false;
    if (pass->settle && !pass->settle(pass->state, pass, error)) {
        return false;
    }
    if (pass->is_skipped) {
        return true;
    }
    if ((pass->task.compute || pass->parts.count) && !fetch_ahead(call, pass, error)) {
        return false;
    }
    pass->monitor = call_take_progress(call, pass_share_of_progress(pass));
    if (pass->product.field) {
        return deliver_pass(call, pass, error);
    }
    return (!pass->numbers || input_read_numbers(call, &pass->sources[0], pass->numbers, error)) &&
           (!pass->task.compute || stream_pass(call, pass, error)) &&
           (!pass->parts.count || parts_run(call, pass, NULL, error)) &&
           (!pass->conclude || pass->conclude(pass->state, pass, error));
}

static void free_what_is_not_read_again(Call *call, const Pass *done) {
    for (const Pass *pass = call->plan.passes; pass != done->next; pass = pass->next) {
        if (pass->intermediate && !passes_read(done->next, pass->intermediate)) {
            intermediate_free(call, pass->intermediate);
        }
    }
    free_decompressed_copies(call, done->next);
}

// After a failure too, a change to a file is the better explanation.
static bool verify_inputs(const Call *call, bool ok, Error *error) {
    ok = check_parser(call, ok, error);
    if (call->followed && call->followed->may_grow) {
        return ok;
    }
    for (int i = 0; i < call->plan.file_count && (ok || error->code != ERROR_CANCELLED); i++) {
        if (!stamps_verify(reader_files(call->plan.files[i]), error)) {
            return false;
        }
    }
    return ok;
}

bool call_run(Call *call, Error *error) {
    bool ok = true;
    for (Pass *pass = call->plan.passes; ok && pass;) {
        ok = run_pass(call, pass, error) && (!pass->replans || verify_inputs(call, true, error));
        turn_leave();
        if (ok && pass->replans) {
            release_plan(call);
            ok = make_plan(call, error);
            pass = call->plan.passes;
        } else if (ok && !pass->repeats) {
            free_what_is_not_read_again(call, pass);
            pass = pass->next;
        }
    }
    if (ok && call->op->report) {
        call->op->report(call);
    }
    return verify_inputs(call, ok && monitor_step(&call->monitor, 0, error), error);
}

cJSON *call_end(Call *call) {
    outputs_close(call);
    release_plan(call);
    free_decompressed_copies(call, NULL);
    followed_free(call, call->followed);
    call->followed = NULL;
    parser_free(call->plan.parser);
    free(call->plan.findings);
    cJSON *warnings = json_warnings(&call->plan.warnings);
    warnings_clear(&call->plan.warnings);
    return warnings;
}
