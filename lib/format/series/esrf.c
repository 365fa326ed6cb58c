// The ESRF's folders of EDF files. Its software adds refHST*.edf and dark.edf, which are made of
// the raw ref*.edf and darkend*.edf. The raw dark is one frame, the sum of DARK_N exposures.

#include "lib/format/series/series.h"

#include "lib/format/text/text.h"

#include <stdlib.h>
#include <string.h>

static bool is_reduced(const FrameFile *file) {
    return file->kind == FRAME_FLAT ? strcasestr(file->name, "refHST") != NULL
                                    : !strcasestr(file->name, "darkend");
}

void esrf_prefer_reduced(PageSeries *series) {
    bool has_reduced[FRAME_KINDS] = {false};
    for (int round = 0; round < 2; round++) {
        for (FrameFile *file = series->files; file < series->files + series->file_count; file++) {
            if (file->is_wanted && file->kind != FRAME_PROJECTION &&
                series_format_of(file->name) == &EDF_PAGES) {
                has_reduced[file->kind] |= is_reduced(file);
                file->is_wanted = round == 0 || is_reduced(file) || !has_reduced[file->kind];
            }
        }
    }
}

bool esrf_average_dark(Reader *reader, Error *error) {
    const PageSeries *series = pages_of(reader);
    Path named = path_join(series->folder.text, path_name(series->folder.text));
    text_append(named.text, sizeof named.text, ".info");
    Path real;
    char *text = NULL;
    if (series->format != &EDF_PAGES || series->count != 1 ||
        !strcasestr(path_name(reader->stamps.items[0].path), "darkend") ||
        !path_resolve_file(reader->roots, named.text, &real, &(Error){0})) {
        return true;
    }
    const bool ok = stamps_append(&reader->stamps, real.text, error) &&
                    text_file_read(real.text, reader->stamps.items[1].status.st_size, &text, error);
    const char *key = text ? strstr(text, "DARK_N=") : NULL;
    const double count = key ? strtod(key + strlen("DARK_N="), NULL) : 1;
    reader->calibration.slope = count > 1 ? 1 / count : 0;
    free(text);
    return ok;
}
