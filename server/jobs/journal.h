// The jobs on disk, in SQLite, so that they outlast the daemon. Any thread may call these, and all
// but journal_open do nothing with a NULL journal. docs/internals.md describes the format.
#pragma once

#include "server/jobs/order.h"

typedef struct Journal Journal;

// Makes the folder if it is missing. The jobs that were running have then had one crash more.
Journal *journal_open(const char *folder, Error *error);
void journal_close(Journal *journal);

// The first three wait for the disk.

// `meaning` is what the request's names and paths stood for.
bool journal_accept(Journal *journal, const JobOrder *order, const cJSON *meaning, Error *error);
// Adds to the order's `own_files`.
bool journal_note_outputs(Journal *journal, const JobOrder *order, const cJSON *outputs,
                          Error *error);
// Also forgets the jobs that have ended and are older than `oldest`. A failure is only logged.
void journal_end(Journal *journal, const JobId *id, const cJSON *record, const JobId *oldest);
void journal_set_running(Journal *journal, const JobId *id, bool is_running);
// The jobs that still run are not to blame for this stop.
void journal_note_stop(Journal *journal);

// Lists the jobs, oldest first. Each has an "id", and either its "record" or else "op", "request",
// "meaning", "own_files" and "crashes".
cJSON *journal_read(Journal *journal, Error *error);
