#include "lib/format/growth.h"

#include <string.h>

Growth *parser_growth(void) {
    static Growth growth;
    return &growth;
}

bool growth_is_of(const Path *path) {
    return parser_growth()->is_allowed && strcmp(parser_growth()->path.text, path->text) == 0;
}
