// Prefetches into a CPU's first-level cache if `nearness` is 3, or its second if 2. PoCL's own
// prefetch() does nothing. An invalid address is harmless.
#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH(address, nearness) __builtin_prefetch((const char *)(size_t)(address), 0, nearness)
#else
#define PREFETCH(address, nearness)
#endif

// Stores a whole cache line on a CPU without first reading it from memory.
#ifdef __x86_64__
#define STREAM(value, address) __builtin_nontemporal_store(value, address)
#else
#define STREAM(value, address) (*(address) = (value))
#endif
