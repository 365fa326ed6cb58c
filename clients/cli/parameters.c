#include "clients/cli/parameters.h"

#include "clients/cli/values.h"
#include "clients/common/catalogue.h"

#include <string.h>

const Shorthand SHORTHANDS[] = {
    {"select", "input"},        {"dataset", "input"},
    {"raw", "input"},           {"transpose", "input"},
    {"overwrite", "output"},    {"dtype", "output"},
    {"compression", "output"},  {"range", "output"},
    {"zarr_version", "output"}, {0},
};

typedef struct {
    const cJSON *op, *schema;
    cJSON *body;
    cJSON *members; // by dotted name; they are set last, so that the order of the words is free
    int wanted_input, input_count; // A body gets only one of the inputs.
    bool takes_null;
    bool overwrites;
} Reading;

const char *parameters_positional(const cJSON *op) {
    if (catalogue_find(json_get(op, "params"), "input")) {
        return "input";
    }
    JSON_EACH(param, json_get(op, "params")) {
        if (schema_is_place(schema_items(json_get(param, "schema")))) {
            return json_text(param, "name");
        }
    }
    return NULL;
}

// The API's name, with dots, for a flag without its dashes.
static ShortText name_of(const cJSON *op, const char *typed) {
    ShortText name = {""};
    text_append(name.text, sizeof name.text, "%.*s", (int)strcspn(typed, "="), typed);
    for (char *dash = name.text; (dash = strchr(dash, '-'));) {
        *dash = '_';
    }
    for (const Shorthand *each = SHORTHANDS; each->name; each++) {
        if (strcmp(each->name, name.text) == 0 &&
            !catalogue_find(json_get(op, "params"), each->name)) {
            name = (ShortText){""};
            text_append(name.text, sizeof name.text, "%s.%s", each->parent, each->name);
        }
    }
    return name;
}

static const cJSON *schema_at(const cJSON *schema, ShortText name) {
    char *rest = name.text;
    while (schema && rest) {
        schema = schema_member(schema, strsep(&rest, "."));
    }
    return schema;
}

const cJSON *parameters_flag_schema(const cJSON *op, const cJSON *schema, const char *flag) {
    return text_starts_with(flag, "--") ? schema_at(schema, name_of(op, flag + 2)) : NULL;
}

static void offer_member(const cJSON *member, void *nearest) {
    nearest_name_offer(nearest, member->string);
}

// The parameter that has a member of this name, as "cone" has "pixel_mm"; or NULL.
static const char *holder_of(const cJSON *op, const char *member) {
    JSON_EACH(param, json_get(op, "params")) {
        const cJSON *schema = json_get(param, "schema");
        if (!schema_is_place(schema) &&
            json_get(json_get(schema_as(schema, "object"), "properties"), member)) {
            return json_text(param, "name");
        }
    }
    return NULL;
}

static bool refuse_unknown(const Reading *reading, const char *flag, Error *error) {
    ShortText parent = {""};
    text_append(parent.text, sizeof parent.text, "%s", flag + strspn(flag, "-"));
    parent.text[strcspn(parent.text, "=")] = '\0';
    char *dot = strrchr(parent.text, '.');
    NearestName nearest = {.typed = dot ? dot + 1 : parent.text};
    if (dot) {
        *dot = '\0';
    }
    schema_each_member(dot ? schema_at(reading->schema, parent) : reading->schema, offer_member,
                       &nearest);
    for (int i = 0; !dot && options_flag_at(i); i++) {
        nearest_name_offer(&nearest, options_flag_at(i) + strspn(options_flag_at(i), "-"));
    }
    for (const Shorthand *each = SHORTHANDS; !dot && each->name; each++) {
        if (schema_member(reading->schema, each->parent)) {
            nearest_name_offer(&nearest, each->name);
        }
    }
    ShortText guess = {""};
    const ShortText name = name_of(reading->op, parent.text);
    const char *holder = dot ? NULL : holder_of(reading->op, name.text);
    if (holder) {
        guess = short_text(" Did you mean --%s.%s?", holder, name.text);
    } else if (nearest.best) {
        text_append(guess.text, sizeof guess.text, " Did you mean --%s%s%s?",
                    dot ? parent.text : "", dot ? "." : "", nearest.best);
    }
    const char *op = json_text(reading->op, "name");
    return FAIL(error, ERROR_UNKNOWN_PARAMETER, "%s takes no %.*s.%s See tomo %s --help.", op,
                (int)strcspn(flag, "="), flag, guess.text, op);
}

// Files for a list of them add up; all else may come once.
static bool take(Reading *reading, ShortText name, const char *word, Error *error) {
    const cJSON *schema = schema_at(reading->schema, name);
    cJSON *holder = strchr(name.text, '.') ? reading->members : reading->body;
    cJSON *earlier = cJSON_GetObjectItemCaseSensitive(holder, name.text);
    if (schema_is_place(schema_items(schema)) && word[0] != '[') {
        cJSON_AddItemToArray(earlier ? earlier : cJSON_AddArrayToObject(holder, name.text),
                             value_of(word, schema_items(schema)));
        return true;
    }
    if (earlier) {
        return FAIL(error, ERROR_REPEATED_PARAMETER, "\"%.200s\" would be a second %s.", word,
                    name.text);
    }
    // Beside --like, null drops a setting, even one that takes a path or a text.
    const bool is_null = reading->takes_null && strcmp(word, "null") == 0;
    json_set(holder, name.text, is_null ? cJSON_CreateNull() : value_of(word, schema));
    return true;
}

// A switch takes the next word only if that can be nothing but its value.
static bool is_value_for(const cJSON *schema, const char *word) {
    double number = 0;
    if (!word || !schema_as(schema, "boolean")) {
        return word && !text_starts_with(word, "--") && strcmp(word, "-o") != 0;
    }
    return strcmp(word, "true") == 0 || strcmp(word, "false") == 0 ||
           schema_has_word(schema, word) ||
           (schema_as(schema, "number") && parse_finite(word, &number));
}

static bool read_flag(Reading *reading, Words words, int *index, Error *error) {
    const char *flag = words.items[(*index)++];
    const char *next = *index < words.count ? words.items[*index] : NULL;
    const char *typed = strcmp(flag, "-o") == 0 ? "output" : flag[1] == '-' ? flag + 2 : "";
    const ShortText name = name_of(reading->op, typed);
    const cJSON *schema = schema_at(reading->schema, name);
    if (!schema) {
        const ShortText denied =
            name_of(reading->op, text_starts_with(typed, "no-") ? typed + 3 : "");
        return schema_as(schema_at(reading->schema, denied), "boolean") && !strchr(flag, '=')
                   ? take(reading, denied, "false", error)
                   : refuse_unknown(reading, flag, error);
    }
    if (strchr(flag, '=')) {
        return take(reading, name, strchr(flag, '=') + 1, error);
    }
    if (is_value_for(schema, next)) {
        return take(reading, name, words.items[(*index)++], error);
    }
    return schema_as(schema, "boolean")
               ? take(reading, name, "true", error)
               : FAIL(error, ERROR_MISSING_PARAMETER, "%s needs a value.", flag);
}

static bool set_member(cJSON *holder, const cJSON *schema, char *name, const cJSON *value,
                       Error *error) {
    char *rest = name;
    strsep(&rest, ".");
    const cJSON *present = json_get(holder, name);
    if (!rest) {
        json_set(holder, name, cJSON_Duplicate(value, true));
        return !present ||
               FAIL(error, ERROR_REPEATED_PARAMETER, "--%s is given twice.", value->string);
    }
    schema = schema_member(schema, name);
    if (!cJSON_IsObject(present)) {
        const bool is_array = cJSON_IsString(present) && schema_member(schema, "array");
        if (present && !is_array) {
            return FAIL(error, ERROR_MALFORMED_VALUE,
                        "--%s does not go with the %s that is given%s.", value->string, name,
                        schema_is_place(schema) ? ", which is no file" : "");
        }
        cJSON *object = cJSON_CreateObject();
        if (is_array) {
            json_set_text(object, "array", cJSON_GetStringValue(present));
        }
        json_set(holder, name, object);
    }
    return set_member(cJSON_GetObjectItemCaseSensitive(holder, name), schema, rest, value, error);
}

static int name_depth(const char *name) {
    return *name ? (*name == '.') + name_depth(name + 1) : 0;
}

static bool set_members(const Reading *reading, Error *error) {
    for (int depth = 1, left = cJSON_GetArraySize(reading->members); left > 0; depth++) {
        JSON_EACH(member, reading->members) {
            ShortText name = {""};
            text_append(name.text, sizeof name.text, "%s", member->string);
            left -= name_depth(name.text) == depth;
            if (name_depth(name.text) == depth &&
                !set_member(reading->body, reading->schema, name.text, member, error)) {
                return false;
            }
        }
    }
    return true;
}

// --overwrite is for every file that the op writes, and harmless without one.
static void allow_overwriting(const Reading *reading) {
    for (cJSON *value = reading->body->child; value; value = value->next) {
        if (json_get(value, "file") &&
            schema_member(schema_member(reading->schema, value->string), "overwrite")) {
            json_set(value, "overwrite", cJSON_CreateTrue());
        }
    }
}

static bool read_words(Reading *reading, Words words, Error *error) {
    const char *positional = parameters_positional(reading->op);
    for (int index = 0; index < words.count;) {
        const char *word = words.items[index];
        if (strcmp(word, "--overwrite") == 0) {
            const char *next = ++index < words.count ? words.items[index] : "";
            reading->overwrites = strcmp(next, "false") != 0;
            index += !reading->overwrites || strcmp(next, "true") == 0;
        } else if (word[0] == '-') {
            if (!read_flag(reading, words, &index, error)) {
                return false;
            }
        } else if (!positional) {
            return FAIL(error, ERROR_UNKNOWN_PARAMETER,
                        "%s takes no input, so \"%.200s\" needs a flag before it, such as -o.",
                        json_text(reading->op, "name"), word);
        } else if (strcmp(positional, "input") == 0 &&
                   reading->input_count++ != reading->wanted_input) {
            index++;
        } else if (!take(reading, name_of(reading->op, positional), words.items[index++], error)) {
            return false;
        }
    }
    if (!set_members(reading, error)) {
        return false;
    }
    if (reading->overwrites) {
        allow_overwriting(reading);
    }
    return value_anchor(reading->body, reading->schema, error);
}

cJSON *parameters_read(const cJSON *op, Words words, Options *options, Error *error) {
    cJSON *schema = catalogue_schema(op);
    cJSON *bodies = cJSON_CreateArray();
    for (int input = 0, count = 1; bodies && input < count; input++) {
        Reading reading = {op,
                           schema,
                           json_append_object(bodies),
                           cJSON_CreateObject(),
                           .wanted_input = input,
                           .takes_null = options->like != NULL};
        if (!read_words(&reading, words, error)) {
            cJSON_Delete(bodies);
            bodies = NULL;
        }
        cJSON_Delete(reading.members);
        count = reading.input_count;
        options->overwrites = reading.overwrites;
    }
    cJSON_Delete(schema);
    return bodies;
}
