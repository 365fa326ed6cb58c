// The list of measured angles that a scanner writes beside its header: Nikon's .ang and
// _ctdata.txt, and Waygate's .pcp. Each line starts with an image's number, from 1, and its angle.
#pragma once

#include "lib/format/scanner/record.h"

// Fills the record's angles. The list may have one image more than the record has projections.
bool angle_list_parse(const char *text, const char *path, ScannerRecord *record, Error *error);
