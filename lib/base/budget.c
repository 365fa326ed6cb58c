#include "lib/base/budget.h"

#include "lib/base/system.h"
#include "lib/base/text.h"

#include <stdlib.h>

// Takes bytes only if they are free now.
static bool budget_try(Budget *budget, int64_t bytes) {
    int64_t used = budget->used;
    while (bytes <= budget->limit - used) {
        if (atomic_compare_exchange_weak(&budget->used, &used, used + bytes)) {
            return true;
        }
    }
    return false;
}

bool budget_take(Budget *budget, int64_t bytes, Error *error) {
    while (!budget_try(budget, bytes)) {
        if (bytes > budget->limit || !budget->reclaim ||
            !budget->reclaim(budget->reclaim_context)) {
            error_set(error, ERROR_OUT_OF_MEMORY, "",
                      "This needs %s more of %s memory, and %s of the %s budget is in use. "
                      "Delete arrays, ask for less, or raise --%s-memory.",
                      format_bytes(bytes).text, budget->name, format_bytes(budget->used).text,
                      format_bytes(budget->limit).text, budget->name);
            error->is_lasting = bytes > budget->limit;
            return false;
        }
    }
    return true;
}

void budget_give(Budget *budget, int64_t bytes) {
    budget->used -= bytes;
}

void *budget_allocate(Budget *budget, int64_t bytes, Error *error) {
    if (!budget_take(budget, bytes, error)) {
        return NULL;
    }
    void *memory = allocate_pages(bytes, error);
    if (!memory) {
        budget_give(budget, bytes);
    }
    return memory;
}

void budget_free(Budget *budget, void *memory, int64_t bytes) {
    if (memory) {
        free(memory);
        budget_give(budget, bytes);
    }
}
