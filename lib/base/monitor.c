#include "lib/base/monitor.h"

#include "lib/base/system.h"
#include "lib/base/turn.h"

#include <math.h>
#include <unistd.h>

#define LONGEST_NAP 0.05

bool monitor_sleep_until(const Monitor *monitor, double seconds, Error *error) {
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
