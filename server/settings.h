// The daemon's settings. Each is one row, which serves as a flag, as a key of the configuration
// file and as a line of --help.
#pragma once

#include "lib/file/paths.h"
#include "server/common/limits.h"

enum { LOCAL_USERS_OWNER, LOCAL_USERS_ALL };

typedef struct {
    Path listen, device, token_file, tls_certificate, tls_key, scratch_dir, state_dir;
    DataRoots roots;
    int64_t device_memory, host_memory;                             // 0 for automatic
    int kernels, fft, sync_outputs, stops_with_parent, local_users; // indices among their choices
    Limits limits;
} Settings;

typedef enum {
    COMMAND_SERVE,
    COMMAND_HELP,
    COMMAND_VERSION,
    COMMAND_LIST_OPS,
    COMMAND_LIST_DEVICES
} Command;

// Flags override the file that --config names, which overrides the defaults.
// Clear settings->roots whether or not this succeeds.
bool settings_read(Settings *settings, Command *command, int argc, char **argv, Error *error);
void settings_print_help(void);
