// The slope of a slice along its radii, and how that varies round each circle. See
// lib/prep/spokes.h. Lines are (row, spoke, column), with binned columns.
#include "device/common.cl"
#include "prep/cubic.cl"

#define SMOOTH_SHARE 0.75f // times a circle's lower roughness, at which a spoke loses weight
#define MISFIT_SHARE 0.2f
#define STEADINESS 0.01f
#define BATCHES 12 // of spokes in half a turn, whose scatter gives the error

// Mirrors Spoke in lib/prep/spokes.h.
typedef struct {
    int first_view, end_view, first_spoke, end_spoke;
    float cosine, sine, width;
} Spoke;

// Legendre's polynomials over the scan, with a mean square of 1.
inline float3 orders_at(int index, int count) {
    const float t = (2.0f * index + 1) / count - 1;
    return (float3)(1, 1.7320508f * t, 1.118034f * (3 * t * t - 1));
}

// The mean of each spoke's views, in bins of columns, twice.
LINES_KERNEL gather_views(global float *restrict lines, global float *restrict copy, int width,
                          int bin, global const float *restrict scan, Strides strides,
                          global const Spoke *restrict spokes, int spoke_count,
                          global const int *restrict order) {
    const Place at = place_in_lines(width);
    if (at.x >= width) {
        return;
    }
    const Spoke spoke = spokes[at.line % spoke_count];
    float sum = 0;
    for (int i = spoke.first_view; i < spoke.end_view; i++) {
        for (int x = at.x * bin; x < (at.x + 1) * bin; x++) {
            sum += scan[offset_of(strides, order[i], at.line / spoke_count, x)];
        }
    }
    const long i = (long)at.line * width + at.x;
    lines[i] = copy[i] = sum / (bin * (spoke.end_view - spoke.first_view));
}

inline float line_at(global const float *line, int width, float place) {
    place = clamp(place, 0.0f, width - 1.0f);
    const int x = min((int)place, width - 2);
    return mix(line[x], line[x + 1], place - x);
}

// The slope between each column and the next, by backprojecting half a turn. Each spoke gives the
// mean slope over the columns that its angles sweep, and half as many to each side.
LINES_KERNEL radial_slopes(global float *restrict slopes, global const float *restrict filtered,
                           int width, global const Spoke *restrict spokes, int spoke_count,
                           global const float *restrict centers) {
    const Place at = place_in_lines(width);
    if (at.x >= width) {
        return;
    }
    const int row = at.line / spoke_count;
    const Spoke own = spokes[at.line % spoke_count];
    const float center = centers[row], radius = at.x + 0.5f - center;
    float sum = 0;
    for (int i = own.first_spoke; i < own.end_spoke; i++) {
        const Spoke other = spokes[i];
        const float cosine = own.cosine * other.cosine + own.sine * other.sine;
        const float sine = own.cosine * other.sine - own.sine * other.cosine;
        const float place = center + radius * cosine;
        const float sweep = fmax(2 * fabs(radius * sine) * other.width, 1);
        global const float *line = filtered + ((long)row * spoke_count + i) * width;
        sum += (line_at(line, width, place + sweep / 2) - line_at(line, width, place - sweep / 2)) *
               (cosine * other.width / sweep);
    }
    slopes[(long)at.line * width + at.x] = sum;
}

// How much the slope differs from that of the neighbouring spokes. Rings add nothing to this.
LINES_KERNEL measure_roughness(global float *restrict roughness,
                               global const float *restrict slopes, int width, int spoke_count) {
    const Place at = place_in_lines(width);
    if (at.x >= width) {
        return;
    }
    const int spoke = at.line % spoke_count;
    global const float *own = slopes + (long)at.line * width;
    global const float *before = own - (spoke > 0 ? width : 0);
    global const float *after = own + (spoke < spoke_count - 1 ? width : 0);
    float sum = 0;
    for (int i = -3; i <= 3; i++) {
        const int x = clamp(at.x + i, 0, width - 1);
        const float2 steps = (float2)(before[x], after[x]) - own[x];
        sum += (4 - abs(i)) * dot(steps, steps);
    }
    roughness[(long)at.line * width + at.x] = sum / 64;
}

inline float weight_of(float roughness, float misfit, float smooth) {
    const float share = 1 / (1 + (roughness + MISFIT_SHARE * misfit * misfit) / smooth);
    return share * sqrt(share);
}

// By bisection. The median lies within one deviation of the mean.
inline float median_slope(global const float *slopes, int width, int count) {
    float mean = 0, squares = 0;
    for (long i = 0; i < count; i++) {
        mean += slopes[i * width] / count;
    }
    for (long i = 0; i < count; i++) {
        squares += (slopes[i * width] - mean) * (slopes[i * width] - mean) / count;
    }
    float median = mean, step = sqrt(squares) / 2;
    for (int round = 0; round < 8; round++, step /= 2) {
        int below = 0;
        for (long i = 0; i < count; i++) {
            below += slopes[i * width] < median;
        }
        median += 2 * below > count ? -step : step;
    }
    return median;
}

// Fits the slopes round one circle by polynomials in the angle, mostly where the slice is smooth.
// Gives a Circle of lib/prep/spokes.h.
LINES_KERNEL fit_circles(global float8 *restrict circles, global const float *restrict slopes,
                         global const float *restrict roughness, global const float *restrict means,
                         int width, int spoke_count, int half_turn) {
    const Place at = place_in_lines(width);
    if (at.x >= width) {
        return;
    }
    const long first = (long)at.line * spoke_count * width + at.x;
    slopes += first, roughness += first, means += first;
    float largest = 0, level = 0, logs = 0;
    for (long i = 0; i < spoke_count; i++) {
        largest = fmax(largest, roughness[i * width]);
        level += means[i * width] / spoke_count;
    }
    const float least = fmax(1e-8f * largest, 1e-30f);
    for (long i = 0; i < spoke_count; i++) {
        logs += log(roughness[i * width] + least) / spoke_count;
    }
    // The second mean is over the smoother spokes, and comes near the lower quartile.
    float low = 0, lower = 0;
    for (long i = 0; i < spoke_count; i++) {
        const float own = log(roughness[i * width] + least);
        low += own <= logs + 1e-3f ? own : 0;
        lower += own <= logs + 1e-3f;
    }
    const float smooth = SMOOTH_SHARE * exp(low / fmax(lower, 1));
    float3 fit = (float3)(median_slope(slopes, width, spoke_count), 0, 0), last = 0;
    float total = 0;
    for (int round = 0; round < 2; round++) {
        float3 sums = 0, top = 0, middle = 0, bottom = 0;
        last = fit;
        for (long i = 0; i < spoke_count; i++) {
            const float3 orders = orders_at(i, spoke_count);
            const float slope = slopes[i * width];
            const float3 weighted =
                orders * weight_of(roughness[i * width], slope - dot(last, orders), smooth);
            sums += weighted * slope;
            top += weighted.x * orders, middle += weighted.y * orders,
                bottom += weighted.z * orders;
        }
        total = top.x;
        sums /= total, top /= total, middle /= total, bottom /= total;
        // This keeps the drift small where few spokes tell it.
        middle.y += STEADINESS, bottom.z += STEADINESS;
        fit = (sums.x * cross(middle, bottom) + sums.y * cross(bottom, top) +
               sums.z * cross(top, middle)) /
              dot(top, cross(middle, bottom));
    }
    const int batch = max(half_turn / BATCHES, 1);
    float spread = 0, singles = 0, batches = 0, part = 0, slow = 0, mean = 0;
    for (long i = 0; i < spoke_count; i++) {
        const float3 orders = orders_at(i, spoke_count);
        const float slope = slopes[i * width];
        const float error = (slope - dot(fit, orders)) / total *
                            weight_of(roughness[i * width], slope - dot(last, orders), smooth);
        spread += (slope - dot(fit, orders)) * (slope - dot(fit, orders)) / spoke_count;
        singles += error * error;
        part += error;
        mean += (slope - dot(fit, orders)) / batch;
        if ((i + 1) % batch == 0 || i + 1 == spoke_count) {
            batches += part * part;
            slow += mean * mean * batch / spoke_count;
            part = mean = 0;
        }
    }
    circles[(long)at.line * width + at.x] = (float8)(fit, singles, batches, level, spread, slow);
}

// `stripes` are (row, binned column), with a number for each order. `ranks` place the views in the
// scan.
LINES_KERNEL subtract_stripes(global float *restrict scan, Strides strides, int2 size,
                              global const float4 *restrict stripes, int width, int bin,
                              global const int *restrict ranks, int rank_count) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const int view = at.line / size.y, row = at.line % size.y;
    const float place = (at.x + 0.5f) / bin - 0.5f, t = place - floor(place);
    const int4 x = clamp((int)floor(place) + (int4)(-1, 0, 1, 2), (int4)0, (int4)(width - 1));
    const float4 weights = cubic_weights(t);
    stripes += (long)row * width;
    const float4 own = weights.x * stripes[x.x] + weights.y * stripes[x.y] +
                       weights.z * stripes[x.z] + weights.w * stripes[x.w];
    scan[offset_of(strides, view, row, at.x)] -= dot(own.xyz, orders_at(ranks[view], rank_count));
}
