#include "lib/parser/confine.h"

#include "lib/base/numbers.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// The kernel's landlock_ruleset_attr, of which older headers lack the later members.
typedef struct {
    uint64_t files, network, scopes;
} Denials;

static long landlock_version(void) {
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

// All that a version of Landlock can deny. Versions 2, 3 and 5 each add a right on files: to link
// between folders, to truncate, and to control devices. Version 4 adds binding and connecting by
// TCP, and version 6 adds abstract sockets and signals.
static Denials denials_of(long version) {
    const int file_rights = 13 + (version >= 2) + (version >= 3) + (version >= 5);
    return (Denials){(UINT64_C(1) << file_rights) - 1, version >= 4 ? 3 : 0, version >= 6 ? 3 : 0};
}

bool can_confine(void) {
    return !IS_SANITIZED && landlock_version() >= 1;
}

void add_library_folders(DataRoots *folders) {
    Path list = {""};
    const char *chosen = getenv("LD_LIBRARY_PATH");
    text_append(list.text, sizeof list.text, "/lib:/lib64:/usr/lib:/usr/lib64:/usr/local/lib:%s",
                chosen ? chosen : "");
    char *rest = list.text;
    for (const char *folder = NULL; (folder = strsep(&rest, ":"));) {
        Error unused;
        if (folder[0] == '/') {
            data_roots_add(folders, folder, &unused);
        }
    }
}

// A path that cannot be opened now stays forbidden.
static void allow(int ruleset, const char *path, uint64_t rights) {
    const struct landlock_path_beneath_attr rule = {rights, open(path, O_PATH | O_CLOEXEC)};
    if (rule.parent_fd >= 0) {
        syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
        close(rule.parent_fd);
    }
}

static void allow_folders(int ruleset, const DataRoots *folders) {
    for (int i = 0; i < folders->count; i++) {
        allow(ruleset, folders->paths[i],
              LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR);
    }
}

bool confine(const DataRoots *roots, const DataRoots *libraries) {
    if (!can_confine()) {
        return true;
    }
    const Denials denials = denials_of(landlock_version());
    const int ruleset = (int)syscall(SYS_landlock_create_ruleset, &denials, sizeof denials, 0);
    if (ruleset < 0) {
        return false;
    }
    allow_folders(ruleset, roots);
    allow_folders(ruleset, libraries);
    allow(ruleset, "/etc/ld.so.cache", LANDLOCK_ACCESS_FS_READ_FILE);
    const bool ok = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                    syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
    close(ruleset);
    return ok;
}
