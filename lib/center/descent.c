#include "lib/center/descent.h"

#define MOST_ROUNDS 8
#define LONGEST_MOVE 3 // steps
#define SETTLED 0.05   // steps

// By finite differences, in units of the steps.
typedef struct {
    double slopes[MISMATCH_GROUPS][POSE_COUNT];
    double curvature[POSE_COUNT][POSE_COUNT];
} Derivatives;

static double sum_of(const double groups[MISMATCH_GROUPS]) {
    double sum = 0;
    for (int group = 0; group < MISMATCH_GROUPS; group++) {
        sum += groups[group];
    }
    return sum;
}

double mismatch_at(const Mismatch *mismatch, const Pose *pose) {
    double groups[MISMATCH_GROUPS] = {0};
    mismatch->measure(mismatch->state, pose, groups);
    return sum_of(groups);
}

static Pose stepped(const Mismatch *mismatch, Pose pose, int which, double steps) {
    pose.values[which] += steps * mismatch->steps[which];
    return pose;
}

static Derivatives differentiate(const Mismatch *mismatch, const Pose *pose) {
    const double here = mismatch_at(mismatch, pose);
    Derivatives found = {0};
    for (int i = 0; i < POSE_COUNT; i++) {
        double sides[2][MISMATCH_GROUPS] = {0};
        for (int side = 0; mismatch->steps[i] > 0 && side < 2; side++) {
            const Pose near = stepped(mismatch, *pose, i, 2 * side - 1);
            mismatch->measure(mismatch->state, &near, sides[side]);
        }
        for (int group = 0; group < MISMATCH_GROUPS; group++) {
            found.slopes[group][i] = (sides[1][group] - sides[0][group]) / 2;
        }
        found.curvature[i][i] =
            mismatch->steps[i] > 0 ? sum_of(sides[0]) + sum_of(sides[1]) - 2 * here : 1;
        for (int k = 0; k < i; k++) {
            if (mismatch->steps[i] > 0 && mismatch->steps[k] > 0) {
                const Pose up = stepped(mismatch, stepped(mismatch, *pose, i, 1), k, 1);
                const Pose down = stepped(mismatch, stepped(mismatch, *pose, i, -1), k, -1);
                const double diagonal =
                    mismatch_at(mismatch, &up) + mismatch_at(mismatch, &down) - 2 * here;
                found.curvature[i][k] = found.curvature[k][i] =
                    (diagonal - found.curvature[i][i] - found.curvature[k][k]) / 2;
            }
        }
    }
    return found;
}

// Solves by Gauss and Jordan. A number along which the mismatch does not curve upwards is left
// where it is, and is marked as flat.
static void solve(const Derivatives *at, const double *slopes, double *moves, bool *is_flat) {
    double rows[POSE_COUNT][POSE_COUNT + 1];
    for (int i = 0; i < POSE_COUNT; i++) {
        for (int k = 0; k <= POSE_COUNT; k++) {
            rows[i][k] = k < POSE_COUNT ? at->curvature[i][k] : -slopes[i];
        }
    }
    for (int pivot = 0; pivot < POSE_COUNT; pivot++) {
        is_flat[pivot] = !(rows[pivot][pivot] > 0);
        for (int i = 0; !is_flat[pivot] && i < POSE_COUNT; i++) {
            const double factor = i == pivot ? 0 : rows[i][pivot] / rows[pivot][pivot];
            for (int k = 0; k <= POSE_COUNT; k++) {
                rows[i][k] -= factor * rows[pivot][k];
            }
        }
    }
    for (int i = 0; i < POSE_COUNT; i++) {
        moves[i] = is_flat[i] ? 0 : rows[i][POSE_COUNT] / rows[i][i];
    }
}

// Each group would move the pose by itself. At the minimum those moves cancel, and their scatter
// says how far the minimum may be off.
void mismatch_descend(const Mismatch *mismatch, Pose *pose, double errors[POSE_COUNT]) {
    double longest = INFINITY;
    for (int round = 0; round < MOST_ROUNDS && longest > SETTLED; round++) {
        const Derivatives at = differentiate(mismatch, pose);
        double total[POSE_COUNT] = {0};
        double slopes[POSE_COUNT] = {0};
        double squares[POSE_COUNT] = {0};
        bool is_flat[POSE_COUNT];
        for (int group = 0; group < MISMATCH_GROUPS; group++) {
            double moves[POSE_COUNT];
            solve(&at, at.slopes[group], moves, is_flat);
            for (int i = 0; i < POSE_COUNT; i++) {
                total[i] += moves[i];
                squares[i] += moves[i] * moves[i];
                slopes[i] += at.slopes[group][i];
            }
        }
        longest = 0;
        for (int i = 0; i < POSE_COUNT; i++) {
            const double move = is_flat[i] ? (slopes[i] < 0) - (slopes[i] > 0) : total[i];
            *pose = stepped(mismatch, *pose, i, fmin(fmax(move, -LONGEST_MOVE), LONGEST_MOVE));
            errors[i] =
                is_flat[i] ? INFINITY : sqrt(squares[i] + total[i] * total[i]) * mismatch->steps[i];
            longest = fmax(longest, fabs(move));
        }
    }
}
