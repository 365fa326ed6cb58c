// Text files that config/embed.sh builds into the program. A table ends with a NULL name.
#pragma once

typedef struct {
    const char *name;
    const char *source;
} EmbeddedFile;
