#include "lib/file/temporary.h"

#include "lib/base/digest.h"
#include "lib/base/system.h"
#include "lib/base/text.h"
#include "lib/file/resolved.h"
#include "lib/file/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

// A name is PREFIX, then tags for the host, for its boot and for the file, then one of the endings.
#define PREFIX ".tomod-"
#define WRITING ".partial"
#define CLEARING ".clearing" // The new slices are complete, and the old ones are moving out.
#define FILLING ".filling"   // The old slices are gone, and the new ones are moving in.
#define OLD "old_"           // This starts the name of a slice that has moved out.
#define TAG_DIGITS 8
// A shared file system may not show another machine's lock, so its files must be stale as well.
#define STALE_SECONDS 86400
#define SEARCH_SECONDS 0.05
#define DEEPEST_SEARCH 8

static void append_tag(ShortText *tags, uint64_t bits) {
    text_append(tags->text, sizeof tags->text, "%08" PRIx32, (uint32_t)(bits ^ bits >> 32));
}

// A restarted container has a new host name, and a restarted machine has a new boot id.
static ShortText machine_tags(void) {
    char host[256] = "";
    char boot[64] = "";
    gethostname(host, sizeof host - 1);
    FILE *stream = fopen("/proc/sys/kernel/random/boot_id", "re");
    const bool knows_boot = stream && fgets(boot, sizeof boot, stream);
    if (stream) {
        fclose(stream);
    }
    ShortText tags = {""};
    append_tag(&tags, digest_bytes(DIGEST_START, host, strlen(host)));
    append_tag(&tags,
               knows_boot ? digest_bytes(DIGEST_START, boot, strlen(boot)) : system_random());
    return tags;
}

static int open_new(const char *path, mode_t mode) {
    if (!S_ISDIR(mode)) {
        return resolved_open(path, O_RDWR | O_CREAT | O_EXCL, mode);
    }
    return resolved_mkdir(path, mode & ACCESSPERMS) == 0
               ? resolved_open(path, O_RDONLY | O_DIRECTORY, 0)
               : -1;
}

int temporary_create(const Path *folder, mode_t mode, Path *temporary) {
    for (int attempt = 0; attempt < 4; attempt++) {
        ShortText name = {PREFIX};
        text_append(name.text, sizeof name.text, "%s", machine_tags().text);
        append_tag(&name, system_random());
        text_append(name.text, sizeof name.text, WRITING);
        const Path path = path_join(folder->text, name.text);
        const int descriptor = open_new(path.text, mode);
        if (descriptor >= 0) {
            // On a file system without locks this fails, but so does any other process.
            flock(descriptor, LOCK_SH);
            if (access(path.text, F_OK) == 0) { // Another process may have cleared it just before.
                *temporary = path;
                return descriptor;
            }
            close(descriptor);
        } else if (errno != EEXIST && errno != ENOENT) {
            break;
        }
    }
    return -1;
}

void temporary_remove(const Path *temporary) {
    DIR *folder = resolved_opendir(temporary->text);
    if (folder) {
        for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
            const char *name = entry->d_name;
            if (is_slice_file_name(name + (text_starts_with(name, OLD) ? strlen(OLD) : 0))) {
                unlinkat(dirfd(folder), name, 0);
            }
        }
        tree_empty(dirfd(folder));
        closedir(folder);
    }
    resolved_remove(temporary->text);
}

static bool move_slices(const Path *from, const Path *to, const char *prefix) {
    DIR *folder = resolved_opendir(from->text);
    bool ok = folder != NULL;
    for (const struct dirent *entry = NULL; ok && (entry = readdir(folder));) {
        Path target = path_join(to->text, prefix);
        text_append(target.text, sizeof target.text, "%s", entry->d_name);
        ok = !is_slice_file_name(entry->d_name) ||
             resolved_rename(path_join(from->text, entry->d_name).text, target.text, true) == 0;
    }
    if (folder) {
        closedir(folder);
    }
    return ok;
}

// The ending of the temporary folder's name records how far the exchange has come.
static bool enter_phase(Path *temporary, const Path *folder, const char *ending) {
    Path next = path_join(folder->text, path_name(temporary->text));
    *strrchr(next.text, '.') = '\0';
    text_append(next.text, sizeof next.text, "%s", ending);
    const bool ok = resolved_rename(temporary->text, next.text, true) == 0;
    *temporary = next;
    return ok;
}

bool temporary_exchange_slices(const Path *temporary, const Path *folder) {
    Path current = *temporary;
    const bool ok =
        (text_ends_with(current.text, FILLING) ||
         (enter_phase(&current, folder, CLEARING) && move_slices(folder, &current, OLD) &&
          enter_phase(&current, folder, FILLING))) &&
        move_slices(&current, folder, "") && enter_phase(&current, folder, WRITING);
    if (ok) {
        temporary_remove(&current);
    }
    return ok;
}

// Returns NULL unless the name is a temporary's.
static const char *ending_of(const char *name) {
    const size_t digits =
        text_starts_with(name, PREFIX) ? strspn(name + strlen(PREFIX), "0123456789abcdef") : 0;
    return digits >= (size_t)2 * TAG_DIGITS ? name + strlen(PREFIX) + digits : NULL;
}

static bool is_exchanging(const struct dirent *entry) {
    const char *ending = ending_of(entry->d_name);
    return ending && (strcmp(ending, CLEARING) == 0 || strcmp(ending, FILLING) == 0);
}

bool temporaries_are_exchanging(const Path *folder) {
    DIR *listing = resolved_opendir(folder->text);
    bool found = false;
    for (const struct dirent *entry = NULL; listing && !found && (entry = readdir(listing));) {
        found = is_exchanging(entry);
    }
    if (listing) {
        closedir(listing);
    }
    return found;
}

static bool is_abandoned(int descriptor, const struct stat *status, const char *tags) {
    const ShortText own = machine_tags();
    const bool is_from_here = strncmp(tags, own.text, TAG_DIGITS) == 0 ||
                              strncmp(tags + TAG_DIGITS, own.text + TAG_DIGITS, TAG_DIGITS) == 0;
    const bool is_stale = time(NULL) - status->st_mtime > STALE_SECONDS;
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? is_from_here || is_stale
                                                     : errno != EWOULDBLOCK && is_stale;
}

static void clear_entry(const Path *folder, const struct dirent *entry) {
    const char *ending = ending_of(entry->d_name);
    if (!ending || (strcmp(ending, WRITING) != 0 && !is_exchanging(entry))) {
        return;
    }
    const Path path = path_join(folder->text, entry->d_name);
    // NFS gives an exclusive lock only to a writer.
    int descriptor = resolved_open(path.text, O_RDWR | O_NONBLOCK, 0);
    if (descriptor < 0) {
        descriptor = resolved_open(path.text, O_RDONLY | O_DIRECTORY, 0);
    }
    if (descriptor < 0) {
        return;
    }
    struct stat status;
    if (fstat(descriptor, &status) == 0 &&
        is_abandoned(descriptor, &status, entry->d_name + strlen(PREFIX))) {
        if (!is_exchanging(entry)) {
            temporary_remove(&path);
        } else if (S_ISDIR(status.st_mode) && status.st_uid == geteuid()) {
            // Another user could plant such a folder, to make this process delete the slices.
            temporary_exchange_slices(&path, folder);
        }
    }
    close(descriptor);
}

// Returns whether there are folders below `depth`.
static bool clear_down_to(const Path *folder, int depth, double deadline) {
    DIR *listing = resolved_opendir(folder->text);
    bool goes_deeper = false;
    for (const struct dirent *entry = NULL;
         listing && system_seconds() < deadline && (entry = readdir(listing));) {
        if (depth == 0 && text_starts_with(entry->d_name, PREFIX)) {
            clear_entry(folder, entry);
        } else if (entry->d_type == DT_DIR && entry->d_name[0] != '.') {
            const Path below = path_join(folder->text, entry->d_name);
            goes_deeper = depth == 0 || clear_down_to(&below, depth - 1, deadline) || goes_deeper;
        }
    }
    if (listing) {
        closedir(listing);
    }
    return goes_deeper;
}

void temporaries_clear(const Path *folder) {
    clear_down_to(folder, 0, system_seconds() + 10 * SEARCH_SECONDS);
}

void temporaries_clear_under(const DataRoots *roots) {
    const double deadline = system_seconds() + SEARCH_SECONDS;
    bool goes_deeper = true;
    for (int depth = 0; goes_deeper && depth <= DEEPEST_SEARCH; depth++) {
        goes_deeper = false;
        for (int i = 0; i < roots->count; i++) {
            Path root = {""};
            text_append(root.text, sizeof root.text, "%s", roots->paths[i]);
            goes_deeper = clear_down_to(&root, depth, deadline) || goes_deeper;
        }
    }
}
