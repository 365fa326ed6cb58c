// tomod's record of a job and of its array, in formats that keep it as one JSON object.
#pragma once

#include "lib/format/format.h"
#include "lib/json/json.h"

// Sets the reader's notes and provenance, if this is such a record. Accepts NULL.
static inline void reader_take_record(Reader *reader, const cJSON *record) {
    const cJSON *notes = json_get(record, "op") ? json_get(record, "description") : NULL;
    cJSON *rest = notes ? cJSON_Duplicate(record, true) : NULL;
    if (rest) {
        cJSON_DeleteItemFromObjectCaseSensitive(rest, "description");
        cJSON_DeleteItemFromObjectCaseSensitive(rest, "parameters");
        reader->notes = json_print(notes);
        reader->provenance = json_print(rest);
    }
    cJSON_Delete(rest);
}
