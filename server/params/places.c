#include "server/params/places.h"

#include "lib/format/formats.h"
#include "lib/formula/formula.h"
#include "lib/geometry/geometry.h"
#include "lib/pipeline/slab_task.h"
#include "server/params/lists.h"
#include "server/store/store.h"

#define MOST_FILES 10000

const char *const SOURCE_ORDERS[] = {"projections", "sinograms", NULL};

static const Param SOURCE_MEMBERS[] = {
    {"array", &TEXT_TYPE, .help = "The name of an array."},
    {"file", &TEXT_TYPE,
     .help = "An HDF5, .npy, TIFF, FITS, EDF, MRC, .txrm or text file, a Zarr store, a folder of "
             "frames, a scanner's header, or a pattern such as \"scan/tomo_*.tif\". A relative "
             "path starts at the first data root."},
    {"dataset", &TEXT_TYPE,
     .help = "The path within an HDF5 file, the name of a text file's column, or a folder's "
             "projections, flats, darks or all, where more than one could be meant."},
    {"select", &TEXT_TYPE,
     .help = "The part to take, in NumPy's slice syntax, as in \"0:100:2,5,:\"."},
    {"order", &CHOICE_TYPE, .choices = SOURCE_ORDERS,
     .help = "What the file's first axis counts. Sinograms are read as (angle, row, column). "
             "Default: what the file states, or else projections."},
    {"transpose", &BOOLEAN_TYPE,
     .help = "The rotation axis lies horizontally in the file's frames, so swap their rows and "
             "columns before \"select\". Flats and darks in the same file or folder follow."},
    {"raw", &BOOLEAN_TYPE, .fallback = "false",
     .help = "Give a file's numbers as they are stored: tomod's packed integers unscaled, and a "
             "TIFF without its orientation, palette or calibration."},
    {0},
};

const char *const SINK_DTYPES[] = {"float32", "uint8", "uint16", NULL};
const DType SINK_DTYPE_VALUES[] = {DTYPE_FLOAT32, DTYPE_UINT8, DTYPE_UINT16};
static const char *const COMPRESSIONS[] = {"none", "gzip", "zstd", NULL};
static const char *const ZARR_VERSIONS[] = {"0.5", "0.4", NULL};

static bool check_ends(const Param *param, const cJSON *value, Error *error) {
    return check_list(param, value, &NUMBER_TYPE, 2, 2, error) &&
           ((float)value->child->valuedouble < (float)value->child->next->valuedouble ||
            FAIL(error, ERROR_INVALID_VALUE, "\"%s\" must rise: [low, high].", param->name));
}

static cJSON *ends_schema(const Param *param) {
    return list_schema(NUMBER_TYPE.schema(param), 2, 2);
}

const ParamType ENDS_TYPE = {"ends", check_ends, ends_schema};

static const Param SINK_MEMBERS[] = {
    {"file", &TEXT_TYPE, .required = true,
     .help = "The path to write. Its ending picks the format: .h5, .hdf5, .nxs, .npy, .tif, "
             ".tiff, .ome.tif, .zarr, .ome.zarr, .mrc, or / for a folder of TIFFs."},
    {"dataset", &TEXT_TYPE, .help = "The path within an HDF5 file, if not /entry/data/data."},
    {"dtype", &CHOICE_TYPE, .choices = SINK_DTYPES,
     .help = "The type to store. Default: the array's own."},
    {"range", &ENDS_TYPE, .least = -1e38, .most = 1e38,
     .help = "[low, high]: the values that become 0 and the largest integer. Default: the whole "
             "array's least and greatest, but integers that fit keep their numbers."},
    {"compression", &CHOICE_TYPE, .choices = COMPRESSIONS,
     .help =
         "gzip is for HDF5, TIFF and Zarr, and zstd for Zarr. Default: zstd for Zarr, else none."},
    {"zarr_version", &CHOICE_TYPE, .choices = ZARR_VERSIONS,
     .help = "The version of OME-Zarr. Older viewers need 0.4, which has no shards. Default: 0.5."},
    {"overwrite", &BOOLEAN_TYPE, .fallback = "false",
     .help =
         "Replace the file, whole, if it exists. With \"dataset\", the file must hold no other."},
    {0},
};

static const Param RANGE_MEMBERS[] = {
    {"start", &NUMBER_TYPE, .fallback = "0", .least = -1e9, .most = 1e9,
     .help = "The first angle."},
    {"stop", &NUMBER_TYPE, .least = -1e9, .most = 1e9,
     .help = "Where the steps end. Default: half a turn after the start."},
    {"count", &INTEGER_TYPE, .least = 1, .most = MOST_VIEWS, .help = "Default: one for each view."},
    {"endpoint", &BOOLEAN_TYPE, .fallback = "false", .help = "Whether stop is the last angle."},
    {0},
};

static const ParamSet SOURCE_SET = {{SOURCE_MEMBERS}};
static const ParamSet SINK_SET = {{SINK_MEMBERS}};
static const ParamSet RANGE_SET = {{RANGE_MEMBERS}};

static bool check_name_or_object(const Param *param, const cJSON *value, const ParamSet *members,
                                 Error *error) {
    if (cJSON_IsString(value)) {
        return array_name_check(value->valuestring, error);
    }
    return cJSON_IsObject(value)
               ? params_check(members, value, param->name, error)
               : refuse_value(param, value, "an array's name or {\"file\": PATH}", error);
}

static bool check_source(const Param *param, const cJSON *value, Error *error) {
    if (!check_name_or_object(param, value, &SOURCE_SET, error)) {
        return false;
    }
    const char *array = json_text(value, "array");
    if (cJSON_IsObject(value) && !array == !json_get(value, "file")) {
        return FAIL(error, ERROR_MALFORMED_VALUE,
                    "\"%s\" needs exactly one of \"array\" and \"file\".", param->name);
    }
    if (array && json_get(value, "dataset")) {
        return FAIL(error, ERROR_MALFORMED_VALUE,
                    "\"dataset\" goes with \"file\", not with \"array\".");
    }
    if (array && param_flag(value, "transpose", false)) {
        return FAIL(
            error, ERROR_INVALID_VALUE,
            "\"transpose\" is for a file or a folder. Transpose the array before you upload "
            "it, or write it to a file.");
    }
    return !array || array_name_check(array, error);
}

static cJSON *source_schema(const Param *param) {
    return ANY_OF(TEXT_TYPE.schema(param), params_schema(&SOURCE_SET));
}

static bool check_named_sources(const Param *param, const cJSON *value, Error *error) {
    if (!cJSON_IsObject(value)) {
        return refuse_value(param, value, "an object of names and their sources", error);
    }
    if (cJSON_GetArraySize(value) > MOST_VARIABLES) {
        return FAIL(error, ERROR_TOO_LARGE, "\"%s\" takes at most %d arrays.", param->name,
                    MOST_VARIABLES);
    }
    for (const cJSON *member = value->child; member; member = member->next) {
        if (!formula_check_name(member->string, error) ||
            !check_source(&(Param){.name = member->string}, member, error)) {
            return false;
        }
        if (json_get(value, member->string) != member) {
            return FAIL(error, ERROR_REPEATED_PARAMETER, "\"%s\" names \"%s\" twice. Keep one.",
                        param->name, member->string);
        }
    }
    return true;
}

static cJSON *named_sources_schema(const Param *param) {
    cJSON *schema = cJSON_Parse("{\"type\": \"object\"}");
    json_set(schema, "additionalProperties", source_schema(param));
    json_set_number(schema, "maxProperties", MOST_VARIABLES);
    return schema;
}

static bool check_files(const Param *param, const cJSON *value, Error *error) {
    if (!check_list(param, value, &SOURCE_TYPE, 1, MOST_FILES, error)) {
        return false;
    }
    for (const cJSON *source = value->child; source; source = source->next) {
        if (array_named_by(source)) {
            return refuse_value(param, source, "a list of {\"file\": PATH}", error);
        }
    }
    return true;
}

static cJSON *files_schema(const Param *param) {
    (void)param;
    return list_schema(params_schema(&SOURCE_SET), 1, MOST_FILES);
}

static bool check_parts(const Param *param, const cJSON *value, Error *error) {
    return check_list(param, value, &SOURCE_TYPE, 2, MOST_SOURCES, error);
}

static cJSON *parts_schema(const Param *param) {
    return list_schema(SOURCE_TYPE.schema(param), 2, MOST_SOURCES);
}

Compression sink_compression(const cJSON *sink) {
    const char *file = json_text(sink, "file");
    const Format *format = file ? format_to_write(file, &(Error){0}) : NULL;
    const int choice = param_choice(sink, "compression", COMPRESSIONS);
    return choice >= 0                               ? (Compression)choice
           : format && format_traits(format).is_tree ? COMPRESS_ZSTD
                                                     : COMPRESS_NONE;
}

static bool check_sink(const Param *param, const cJSON *value, Error *error) {
    if (!check_name_or_object(param, value, &SINK_SET, error)) {
        return false;
    }
    if (!cJSON_IsObject(value)) {
        return true;
    }
    const Format *format = format_to_write(json_text(value, "file"), error);
    if (!format) {
        return false;
    }
    if (!format_traits(format).can_compress && sink_compression(value)) {
        return FAIL(error, ERROR_INVALID_VALUE,
                    "A .npy or MRC file cannot be compressed. Write HDF5, TIFF or Zarr.");
    }
    if (!format_traits(format).is_tree &&
        (sink_compression(value) == COMPRESS_ZSTD || json_get(value, "zarr_version"))) {
        return FAIL(error, ERROR_INVALID_VALUE, "%s is only for a name that ends in .zarr.",
                    json_get(value, "zarr_version") ? "\"zarr_version\"" : "zstd");
    }
    if (json_get(value, "range") && param_choice(value, "dtype", SINK_DTYPES) <= 0) {
        return FAIL(error, ERROR_INVALID_VALUE,
                    "\"range\" is for integers. Set \"dtype\" to \"uint8\" or \"uint16\".");
    }
    return format_traits(format).has_datasets || !json_get(value, "dataset") ||
           FAIL(error, ERROR_INVALID_VALUE,
                "Only an HDF5 file has datasets. Leave \"dataset\" out.");
}

static cJSON *sink_schema(const Param *param) {
    return ANY_OF(TEXT_TYPE.schema(param), params_schema(&SINK_SET));
}

bool is_source(const cJSON *value) {
    return cJSON_IsString(value) || json_get(value, "array") || json_get(value, "file");
}

static bool check_angles(const Param *param, const cJSON *value, Error *error) {
    if (cJSON_IsArray(value)) {
        return check_list(param, value, &NUMBER_TYPE, 1, MOST_VIEWS, error);
    }
    if (is_source(value)) {
        return check_source(param, value, error);
    }
    return cJSON_IsObject(value)
               ? params_check(&RANGE_SET, value, param->name, error)
               : refuse_value(param, value,
                              "a list, a source or a range such as {\"stop\": 180, \"count\": 900}",
                              error);
}

static cJSON *angles_schema(const Param *param) {
    return ANY_OF(list_schema(NUMBER_TYPE.schema(param), 1, MOST_VIEWS), params_schema(&RANGE_SET),
                  source_schema(param));
}

static bool check_source_or_number(const Param *param, const cJSON *value, Error *error) {
    return (cJSON_IsNumber(value) ? NUMBER_TYPE.check : check_source)(param, value, error);
}

static cJSON *source_or_number_schema(const Param *param) {
    return ANY_OF(source_schema(param), NUMBER_TYPE.schema(param));
}

bool takes_a_source(const ParamType *type) {
    return type == &SOURCE_TYPE || type == &SOURCE_OR_NUMBER_TYPE || type == &ANGLES_TYPE ||
           type == &SHIFTS_TYPE;
}

const ParamType SOURCE_OR_NUMBER_TYPE = {"source_or_number", check_source_or_number,
                                         source_or_number_schema};
const ParamType SOURCE_TYPE = {"source", check_source, source_schema};
const ParamType NAMED_SOURCES_TYPE = {"named_sources", check_named_sources, named_sources_schema};
const ParamType SOURCES_TYPE = {"sources", check_files, files_schema};
const ParamType PARTS_TYPE = {"sources", check_parts, parts_schema};
const ParamType SINK_TYPE = {"sink", check_sink, sink_schema};
const ParamType ANGLES_TYPE = {"angles", check_angles, angles_schema};

const Param INPUT_PARAM[] = {
    {"input", &SOURCE_TYPE, .required = true,
     .help = "The array to read: a name, {\"array\", \"select\"} or {\"file\", \"dataset\", "
             "\"select\", \"order\", \"transpose\", \"raw\"}."},
    {0},
};

const Param OUTPUT_PARAM[] = {
    {"output", &SINK_TYPE,
     .help = "Where the result goes: a name, or {\"file\", \"dataset\", \"dtype\", \"range\", "
             "\"compression\", \"zarr_version\", \"overwrite\"}. Default: a name is made up."},
    {0},
};

bool holds_sources(const ParamType *type) {
    return type == &NAMED_SOURCES_TYPE || type == &SOURCES_TYPE || type == &PARTS_TYPE;
}

const char *array_named_by(const cJSON *source) {
    return cJSON_IsString(source) ? source->valuestring : json_text(source, "array");
}

static bool check_shifts(const Param *param, const cJSON *value, Error *error) {
    return (cJSON_IsArray(value) ? TABLE_TYPE.check : SOURCE_TYPE.check)(param, value, error);
}

static cJSON *shifts_schema(const Param *param) {
    return ANY_OF(CHOICE_TYPE.schema(param), TABLE_TYPE.schema(param), SOURCE_TYPE.schema(param));
}

const ParamType SHIFTS_TYPE = {"shifts", check_shifts, shifts_schema};
