// Left to itself, a compiler calls some functions that must be specialised or keep their registers.
#define INLINED inline __attribute__((always_inline))
