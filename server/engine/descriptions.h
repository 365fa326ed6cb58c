// How descriptions pass through a call: from its sources, and to its outputs with their history.
#pragma once

#include "server/engine/call.h"

// Gives a source that was just opened its description, and adds its history to the call's.
bool source_recall(Call *call, Source *source, Error *error);
// What is known of the product, with what the call's inputs have lost on the way to it.
Description output_description(const Call *call, const Product *product);
// The description and the history as JSON; free() the result. HDF5 keeps the angles elsewhere.
char *output_notes(const Call *call, const Description *description, bool with_angles);
