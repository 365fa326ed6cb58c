// Parameters that say where an array comes from or goes to.
#pragma once

#include "lib/array/dtype.h"
#include "lib/format/writer.h"
#include "server/params/types.h"

extern const ParamType SOURCE_TYPE, SINK_TYPE;
extern const ParamType SOURCE_OR_NUMBER_TYPE;
extern const ParamType NAMED_SOURCES_TYPE; // an object whose members are sources
extern const ParamType SOURCES_TYPE;       // a list of sources that are files
extern const ParamType PARTS_TYPE;         // a list of any sources, which one pass can read
extern const ParamType ENDS_TYPE;          // [low, high]
extern const ParamType SHIFTS_TYPE;        // one of the choices, a list of pairs or a source
extern const ParamType ANGLES_TYPE;        // a list, a range or a source

// The usual `input` and `output`, each a table of one row.
extern const Param INPUT_PARAM[], OUTPUT_PARAM[];

// Whether a value of this type may be one source.
bool takes_a_source(const ParamType *type);
// Whether each member or item of a value of this type is a source.
bool holds_sources(const ParamType *type);
// Whether a checked value of ANGLES_TYPE is a source.
bool is_source(const cJSON *value);
// The array that a checked source names, or NULL.
const char *array_named_by(const cJSON *source);
// projections and sinograms, and NULL.
extern const char *const SOURCE_ORDERS[];
// float32, uint8 and uint16, and NULL.
extern const char *const SINK_DTYPES[];
extern const DType SINK_DTYPE_VALUES[];
Compression sink_compression(const cJSON *sink);
