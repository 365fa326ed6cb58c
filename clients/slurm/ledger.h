// The folder beside the output that holds the parts, and the records through which the jobs and
// tomo hear of each other. It is named after the request, so no other request can take its parts.
#pragma once

#include "lib/file/paths.h"
#include "lib/json/json.h"

typedef struct {
    Path folder;
    cJSON *order; // op, params, output and parts
} Ledger;

// Names the folder, and makes nothing. Release the ledger after either.
void ledger_begin(Ledger *ledger, const char *op, const cJSON *body, int64_t parts);
bool ledger_open(Ledger *ledger, const char *folder, Error *error);
void ledger_release(Ledger *ledger);
// Makes the folder and writes the order.
bool ledger_create(const Ledger *ledger, Error *error);

int64_t ledger_parts(const Ledger *ledger);
const char *ledger_output(const Ledger *ledger);
// The name of a step is plan, join, or that of a part.
ShortText part_name(int64_t part);
Path ledger_path(const Ledger *ledger, const char *name, const char *ending);

#define RECORD ".json"       // of a step that succeeded
#define FAULT ".error.json"  // of one that failed
#define PROGRESS ".progress" // the fraction that a part has done

// NULL where there is none. The caller deletes it.
cJSON *ledger_read(const Ledger *ledger, const char *name, const char *ending);
bool ledger_write(const Ledger *ledger, const char *name, const char *ending, const cJSON *value,
                  Error *error);

// Notes a file's size and time in a record, and tells whether they are still so.
void stamp_file(cJSON *record, const char *path);
bool is_as_stamped(const cJSON *record, const char *path);
// Whether the part was finished, and its file has not changed since.
bool part_is_whole(const Ledger *ledger, int64_t part);
// Whether the output is the one that was joined from these parts.
bool output_is_ours(const Ledger *ledger);
