#include "lib/base/turn.h"

#include "lib/base/system.h"

#include <math.h>
#include <stddef.h>
#include <unistd.h>

#define LONGEST_NAP 0.05

static _Thread_local const Scheduler *adopted;
static _Thread_local bool has_turn;

void turn_adopt(const Scheduler *scheduler) {
    turn_leave();
    adopted = scheduler;
}

void turn_take(void) {
    if (adopted && !has_turn) {
        adopted->take(adopted->monitor.context);
        has_turn = true;
    }
}

void turn_leave(void) {
    if (has_turn) {
        has_turn = false;
        adopted->leave(adopted->monitor.context);
    }
}

bool turn_is_up(void) {
    return has_turn && adopted->is_up(adopted->monitor.context);
}

bool turn_go_on(Error *error) {
    return !adopted || monitor_step(&adopted->monitor, 0, error);
}

bool turn_make_room(const Error *lack) {
    turn_leave();
    return adopted && !(lack && lack->is_lasting) && adopted->make_room(adopted->monitor.context);
}

Seniors turn_seniors(void) {
    return adopted ? adopted->seniors(adopted->monitor.context) : SENIORS_NONE;
}

bool turn_sleep_until(const Monitor *monitor, double seconds, Error *error) {
    turn_leave();
    while (monitor_step(monitor, 0, error)) {
        const double left = seconds - system_seconds();
        if (left <= 0) {
            return true;
        }
        usleep((useconds_t)(1e6 * fmin(left, LONGEST_NAP)));
    }
    return false;
}
