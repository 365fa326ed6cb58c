// All that tomo prints but help and progress: results on standard output, the rest on standard
// error.
#pragma once

#include "clients/common/options.h"
#include "clients/common/terminal.h"
#include "lib/json/json.h"

// As JSON too if that is wanted, unless a failed job has been printed that way.
void report_error(const Options *options, const Error *error);
int exit_status_of(ErrorCode code);

void report_json(const cJSON *value);
// An object, a member to a line.
void report_members(const cJSON *object);
// A value on one line; long lists are cut.
void report_value(const cJSON *value);
// A job's warnings, and its result or all of it as JSON. False with its error unless it is done.
bool report_job(const Options *options, const cJSON *job, Error *error);
