// What a name means to a job is settled when the job is submitted: the array that an earlier,
// unfinished job is to make, or else the one that has the name now. So neither a later upload nor
// an earlier job's failure can hand it the wrong data.
#pragma once

#include "server/store/store.h"

typedef struct Promise Promise;

// For a job's output.
Promise *promise_make(Store *store, const char *name, Error *error);
// Publishes the array under the promised name.
void promise_keep(Store *store, Promise *promise, Array *array);
// Ends a promise, kept or not, and releases it.
void promise_end(Store *store, Promise *promise);

// For an upload: gives the array the name, unless an unfinished job would take it away again.
// The caller keeps its reference and pin.
bool publish_unless_promised(Store *store, Array *array, const char *name, Error *error);

// For a job's input.
Promise *promise_find(Store *store, const char *name, Error *error);
const char *promise_name(const Promise *promise);
// Lives as long as the promise. Fails if the job that was to make it did not.
Array *promise_array(const Promise *promise, Error *error);
void promise_release(Store *store, Promise *promise);
