// Memory budgets. Drivers allocate lazily and Linux overcommits, so an allocation seldom fails by
// itself. tomod therefore counts its bytes and enforces the limit.
#pragma once

#include "lib/base/error.h"

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    const char *name; // "device" or "host", as in the flag that sets the limit
    int64_t limit;
    _Atomic int64_t used;
    // Frees some memory, or returns false if it cannot. The thread that lacks memory calls it, with
    // no lock held.
    bool (*reclaim)(void *context);
    void *reclaim_context;
} Budget;

// Takes bytes, reclaiming as needed.
bool budget_take(Budget *budget, int64_t bytes, Error *error);
void budget_give(Budget *budget, int64_t bytes);

// Host memory that counts against a budget.
void *budget_allocate(Budget *budget, int64_t bytes, Error *error);
void budget_free(Budget *budget, void *memory, int64_t bytes);
