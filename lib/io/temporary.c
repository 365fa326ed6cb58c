#include "lib/io/temporary.h"

#include "lib/base/digest.h"
#include "lib/base/system.h"
#include "lib/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// A name is PREFIX, then tags for the host, for its boot and for the file, then ENDING.
#define PREFIX ".tomod-"
#define ENDING ".partial"
#define TAG_DIGITS 8
// A shared file system may not show another machine's lock, so its files must be stale as well.
#define STALE_SECONDS 86400
#define SEARCH_SECONDS 0.05
#define DEEPEST_SEARCH 8

static void append_tag(ShortText *tags, uint64_t bits) {
    text_append(tags->text, sizeof tags->text, "%08" PRIx32, (uint32_t)(bits ^ bits >> 32));
}

// A restarted container has a new host name, and a restarted machine a new boot.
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

static int open_new(const char *path, bool is_folder) {
    if (!is_folder) {
        return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    return mkdir(path, 0777) == 0 ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

int temporary_create(const Path *target, bool is_folder, Path *temporary, Error *error) {
    for (int attempt = 0; attempt < 4; attempt++) {
        ShortText tags = machine_tags();
        append_tag(&tags, system_random());
        Path path = path_folder(target->text);
        text_append(path.text, sizeof path.text, "/" PREFIX "%s" ENDING, tags.text);
        const int descriptor = open_new(path.text, is_folder);
        if (descriptor >= 0) {
            flock(descriptor, LOCK_SH); // where there are no locks, no one can take it either
            if (access(path.text, F_OK) == 0) { // and was not cleared before that
                *temporary = path;
                return descriptor;
            }
            close(descriptor);
        } else if (errno != EEXIST && errno != ENOENT) {
            break;
        }
    }
    error_set_errno(error, errno, "Cannot write %s", target->text);
    return -1;
}

Path temporary_aside(const Path *temporary, const Path *target) {
    Path aside = *temporary;
    text_append(aside.text, sizeof aside.text, ".%s", path_name(target->text));
    return aside;
}

void temporary_remove(const Path *temporary) {
    DIR *folder = opendir(temporary->text);
    if (folder) {
        for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
            if (is_slice_file_name(entry->d_name)) {
                unlinkat(dirfd(folder), entry->d_name, 0);
            }
        }
        closedir(folder);
    }
    remove(temporary->text);
}

static bool is_abandoned(int descriptor, const struct stat *status, const char *tags) {
    const ShortText own = machine_tags();
    const bool is_from_here = strncmp(tags, own.text, TAG_DIGITS) == 0 ||
                              strncmp(tags + TAG_DIGITS, own.text + TAG_DIGITS, TAG_DIGITS) == 0;
    const bool is_stale = time(NULL) - status->st_mtime > STALE_SECONDS;
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? is_from_here || is_stale
                                                     : errno != EWOULDBLOCK && is_stale;
}

static void remove_unless_live(const Path *path, const char *tags) {
    // NFS gives an exclusive lock only to a writer.
    int descriptor = open(path->text, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) {
        descriptor = open(path->text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    if (descriptor < 0) {
        return;
    }
    struct stat status;
    if (fstat(descriptor, &status) == 0 && is_abandoned(descriptor, &status, tags)) {
        temporary_remove(path);
    }
    close(descriptor);
}

static void clear_entry(const Path *folder, const char *name) {
    const char *tags = name + strlen(PREFIX);
    const size_t digits = strspn(tags, "0123456789abcdef");
    if (digits < (size_t)2 * TAG_DIGITS || !text_starts_with(tags + digits, ENDING)) {
        return;
    }
    const char *rest = tags + digits + strlen(ENDING);
    Path path = *folder;
    text_append(path.text, sizeof path.text, "/%s", name);
    if (!rest[0]) {
        remove_unless_live(&path, tags);
    } else if (rest[0] == '.' && digits == (size_t)3 * TAG_DIGITS) {
        Path target = *folder;
        text_append(target.text, sizeof target.text, "/%s", rest + 1);
        if (access(target.text, F_OK) == 0) { // its successor got there
            remove_unless_live(&path, tags);
        } else {
            rename(path.text, target.text);
        }
    }
}

// Returns whether there are folders below `depth`.
static bool clear_down_to(const Path *folder, int depth, double deadline) {
    DIR *listing = opendir(folder->text);
    bool goes_deeper = false;
    for (const struct dirent *entry = NULL;
         listing && system_seconds() < deadline && (entry = readdir(listing));) {
        if (depth == 0 && text_starts_with(entry->d_name, PREFIX)) {
            clear_entry(folder, entry->d_name);
        } else if (entry->d_type == DT_DIR && entry->d_name[0] != '.') {
            Path below = *folder;
            text_append(below.text, sizeof below.text, "/%s", entry->d_name);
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
