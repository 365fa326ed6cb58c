#include "lib/base/trend.h"

void trend_add(Trend *trend, double value) {
    if (trend->iterations++ % trend_stride(trend) != 0) {
        return;
    }
    if (trend->count == TREND_POINTS) {
        trend->count /= 2;
        trend->thinnings++;
        for (int64_t i = 0; i < trend->count; i++) {
            trend->values[i] = trend->values[2 * i];
        }
    }
    trend->values[trend->count++] = value;
}
