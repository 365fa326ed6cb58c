// The factor by which a view filter multiplies one frequency. The table holds the response r
// divided by the transform's length. With DAMPED, each slice has a damping d of its own, and is
// filtered by r / (r + d).

#ifdef DAMPED
#define DAMPING_OF(slice) dampings[slice]
#define FACTOR_OF(entry, length, damping) ((entry) / ((entry) * (float)(length) + (damping)))
#else
#define DAMPING_OF(slice) 0.0f
#define FACTOR_OF(entry, length, damping) (entry)
#endif
