// What a name means to a job is settled when the job is submitted: the array that an earlier,
// unfinished job is to make, or else the array that has the name now. So neither a later upload nor
// an earlier job's failure can give the job the wrong data.
#pragma once

#include "server/store/store.h"

typedef struct Promise Promise;

// Promises a name for a job's output.
Promise *promise_make(Store *store, const char *name, const char *job, Error *error);
// Publishes the array under the promised name.
void promise_keep(Store *store, Promise *promise, Array *array);
// Ends a promise, kept or not, and releases it.
void promise_end(Store *store, Promise *promise);

// For an upload: gives the array the name, unless an unfinished job is to write that name. The
// caller keeps its reference and pin.
bool publish_unless_promised(Store *store, Array *array, const char *name, Error *error);

// Settles what a name means for a job's input.
Promise *promise_find(Store *store, const char *name, Error *error);
const char *promise_name(const Promise *promise);
// The id of the job that was to make the array. It is empty if the array existed.
const char *promise_maker(const Promise *promise);
// The array lives as long as the promise. Fails if the earlier job did not make the array.
Array *promise_array(const Promise *promise, Error *error);
void promise_release(Store *store, Promise *promise);
