// The cost of a candidate centre: the negative log-likelihood of the views around the seams.
//
// At each frequency w along the detector, a sample of radius R makes two views an angle d apart
// correlate by 2 J1(z) / z, with z = 2 R w sin(d / 2). With white noise added, that is a Gaussian
// model of the views round a seam, and the centre is the one that makes them most likely. It holds
// for any spacing of the angles.
#pragma once

#include "lib/base/host_fft.h"
#include "lib/center/center.h"

#define MOST_IN_A_SEAM 12

typedef double CholeskyFactor[MOST_IN_A_SEAM][MOST_IN_A_SEAM];

// The part of a view that is compared about a centre. It is tapered at the ends, and a polynomial
// is subtracted: beside a faint sample, a beam that faded or drifted would look like a shift.
typedef struct {
    int64_t reach;               // half columns to each side of the centre
    int64_t length;              // with padding
    int degree;                  // of the polynomial that is taken out
    int64_t twice_center, first; // and the window's first column
    double *taper;
    double *drifts; // orthonormal: the taper times polynomials of rising degree
} CenterWindow;

typedef struct {
    const SeamProfiles *profiles;
    CenterWindow window;
    int64_t frequencies; // those from 1 to under this are used
    HostFft fft;
    double complex *spectra; // (view, row, frequency)
    double *power;           // by frequency, followed by scratch memory for sorting
    double *greatest;        // by frequency: no pattern of views has more variance than this
    double expected;         // the expected cost, if the model holds
    CholeskyFactor *factors; // Cholesky factors of the covariance, (seam, frequency)
} CenterModel;

// The caller sets the profiles, the frequencies, and the window's reach, length and degree. Call
// center_model_release even if this fails.
bool center_model_fit(CenterModel *model, int64_t twice_center, double radius, Error *error);
void center_model_release(CenterModel *model);
// Adds the cost of the centre twice_center / 2 to `costs`, by frequency.
void center_model_costs(CenterModel *model, int64_t twice_center, double *costs);
