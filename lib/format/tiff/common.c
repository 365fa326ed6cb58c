// Opening a file so that libtiff reports its errors to tomod and prints nothing.

#include "lib/format/tiff/internal.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

__attribute__((format(printf, 4, 0))) static int keep_message(TIFF *handle, void *context,
                                                              const char *module,
                                                              const char *format,
                                                              va_list arguments) {
    (void)handle, (void)module;
    ShortText *cause = context;
    if (cause && !cause->text[0]) {
        vsnprintf(cause->text, sizeof cause->text, format, arguments);
    }
    return 1;
}

bool tiff_file_open(TiffFile *file, int descriptor, const char *name, const char *mode) {
    *file = (TiffFile){0};
    TIFFOpenOptions *options = descriptor >= 0 ? TIFFOpenOptionsAlloc() : NULL;
    if (options) {
        TIFFOpenOptionsSetErrorHandlerExtR(options, keep_message, &file->cause);
        TIFFOpenOptionsSetWarningHandlerExtR(options, keep_message, NULL);
        file->handle = TIFFFdOpenExt(descriptor, name, mode, options);
        TIFFOpenOptionsFree(options);
    } else {
        text_append(file->cause.text, sizeof file->cause.text, "%s", strerror(errno));
    }
    if (!file->handle && descriptor >= 0) {
        close(descriptor);
    }
    return file->handle != NULL;
}

void tiff_file_close(TiffFile *file) {
    if (file->handle) {
        TIFFClose(file->handle);
        file->handle = NULL;
    }
}
