#include "lib/survey/mirror_tilt.h"

#include "lib/base/numbers.h"

#include <math.h>

#define STEPS 48 // to each side
#define MOST_COLUMNS 512
#define SIGNIFICANCE 5 // standard deviations

// By how much a tilt lessens the squared differences between one frame and the other's mirror
// image.
typedef struct {
    double sum, squares;
} Gain;

// This takes the nearest pixels, because interpolation would smooth the noise and pass for a gain.
static Gain gain_of(const FramePair *pair, double center, double tilt) {
    const int64_t width = pair->width;
    const float *far = pair->values + pair->rows * width;
    const double sine = sin(2 * tilt);
    Gain gain = {0};
    for (int64_t row = 0; row < pair->rows; row++) {
        const double lean = sine * ((double)row - (double)(pair->rows - 1) / 2) * pair->pitch;
        for (int64_t x = 0; x < width; x += divide_up(width, MOST_COLUMNS)) {
            const int64_t upright = llround(2 * center) - x;
            const int64_t column = llround(2 * center + lean) - x;
            const int64_t lifted = row + llround(sine * ((double)x - center) / pair->pitch);
            if (min64(upright, column) >= 0 && max64(upright, column) < width && lifted >= 0 &&
                lifted < pair->rows) {
                const double near = pair->values[row * width + x];
                const double before = near - far[row * width + upright];
                const double after = near - far[lifted * width + column];
                const double change = before * before - after * after;
                gain = (Gain){gain.sum + change, gain.squares + change * change};
            }
        }
    }
    return gain;
}

double mirror_tilt(const FramePair *pair, double center) {
    Gain best = {0};
    double best_tilt = 0;
    for (int step = -STEPS; step <= STEPS; step++) {
        const double tilt = MOST_MIRROR_TILT * step / STEPS;
        const Gain gain = gain_of(pair, center, tilt);
        best_tilt = gain.sum > best.sum ? tilt : best_tilt;
        best = gain.sum > best.sum ? gain : best;
    }
    return best.sum > SIGNIFICANCE * sqrt(best.squares) ? best_tilt : 0;
}
