// Forces inlining, for functions that must be specialised or must keep their values in registers.
#define INLINED inline __attribute__((always_inline))
