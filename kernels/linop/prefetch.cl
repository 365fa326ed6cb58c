// To a CPU's first-level cache with a `nearness` of 3, and to its second with 2. PoCL's prefetch()
// does nothing. Any address will do.
#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH(address, nearness) __builtin_prefetch((const char *)(size_t)(address), 0, nearness)
#else
#define PREFETCH(address, nearness)
#endif
