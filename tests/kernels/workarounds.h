// Goes before each kernel file under Oclgrind.

// Given a vector of integers and a scalar, its min and max read the scalar as a vector.
#define min(a, b) min(a, (__typeof__((a) + (b)))(b))
#define max(a, b) max(a, (__typeof__((a) + (b)))(b))

// It lacks this hint, which cannot fault.
#define __builtin_prefetch(address, writes, nearness)

// It rounds this towards zero.
#define convert_int_rtn(value) ((int)floor(value))

// It does not know the markers that inlining leaves.
#define always_inline unused
