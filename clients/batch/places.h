// The files and arrays in the requests of a batch: their names, and whether two of them are one.
#pragma once

#include "lib/file/paths.h"
#include "lib/json/json.h"

// The file or the array's name in a source or a sink, or NULL.
const char *place_text(const cJSON *place);
// Whether a parameter's value is or contains a source or a sink.
bool holds_place(const cJSON *value, const cJSON *schema);
// Makes a path absolute, from the working directory.
bool path_from_here(const char *given, Path *path, Error *error);
// One spelling for all the paths that lead to a file, as far as this machine can tell.
Path path_canonical(const char *path);
bool places_are_one_file(const cJSON *a, const cJSON *b);

// What {name} stands for: a file's name without its ending, a folder's or an array's name, or what
// a pattern has before its first wildcard.
Path scan_name(const cJSON *input);
// Replaces {name} and {folder} in all files of a request but its input, and in the names of the
// arrays that it makes. Returns whether there were any.
bool places_fill_in(const cJSON *op, cJSON *request);
// Fails unless each request has outputs of its own, which are no input of any of them.
bool places_check_apart(const cJSON *op, const cJSON *requests, Error *error);
