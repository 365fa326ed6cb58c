#include "lib/file/staged_file.h"

#include "lib/base/parallel.h"
#include "lib/base/system.h"
#include "lib/file/disk_space.h"
#include "lib/file/folder.h"
#include "lib/file/permissions.h"
#include "lib/file/resolved.h"
#include "lib/file/temporary.h"
#include "lib/file/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define WRITE_BEHIND_SECONDS 0.05

static bool exists(const Path *path) {
    return access(path->text, F_OK) == 0;
}

static bool refuse_to_overwrite(const Path *path, Error *error) {
    return FAIL(error, ERROR_WOULD_OVERWRITE, "%s exists. Choose another name.", path->text);
}

static bool cannot_write(const Path *path, Error *error) {
    return FAIL_ERRNO(error, errno, "Cannot write %s", path->text);
}

// A folder may hold only slices, so that the new slices are never read together with other files.
static bool check_slices(const Destination *destination, Error *error) {
    const Path *folder = &destination->path;
    FolderListing listing;
    if (!folder_list(folder, &listing, error)) {
        return false;
    }
    bool ok = true;
    for (int i = 0; ok && i < listing.count; i++) {
        const char *name = listing.entries[i]->d_name;
        const Path slice = path_join(folder->text, name);
        struct stat status;
        ok = ((is_slice_file_name(name) && resolved_stat(slice.text, &status) == 0 &&
               S_ISREG(status.st_mode)) ||
              FAIL(error, ERROR_WOULD_OVERWRITE,
                   "%s holds %s, which tomod did not write. Choose a new or an empty folder.",
                   folder->text, name)) &&
             (!destination->overwrite || permissions_allow_replacing(slice.text, error));
    }
    folder_listing_release(&listing);
    return ok &&
           (listing.count == 0 || destination->overwrite || refuse_to_overwrite(folder, error));
}

bool destination_check(const Destination *destination, Error *error) {
    const Path *path = &destination->path;
    struct stat status;
    if (resolved_stat(path->text, &status) != 0) {
        return errno == ENOENT || cannot_write(path, error);
    }
    const bool wants_folder = destination->is_folder || destination->is_tree;
    if (wants_folder ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode)) {
        return FAIL(error, ERROR_WOULD_OVERWRITE, "%s exists and is not a %s. Choose another name.",
                    path->text, wants_folder ? "folder" : "regular file");
    }
    if (destination->is_folder) {
        return (permissions_allow_replacing(path->text, error) ||
                FAIL(error, error->code, "The folder %s is read-only. Choose another.",
                     path->text)) &&
               check_slices(destination, error);
    }
    if (destination->is_tree && !tree_check_replaceable(path, error)) {
        return false;
    }
    return destination->overwrite ? permissions_allow_replacing(path->text, error)
                                  : refuse_to_overwrite(path, error);
}

// The deepest folder on the way to the destination that exists. A file that is made there inherits
// the same group and default ACL as one in the folders that are still to be made.
static Path staging_folder(const Destination *destination) {
    Path folder = destination->is_folder ? destination->path : path_folder(destination->path.text);
    while (!exists(&folder) && strchr(folder.text + 1, '/')) {
        folder = path_folder(folder.text);
    }
    return folder;
}

static void *write_behind(void *argument) {
    StagedFile *file = argument;
    pthread_mutex_lock(&file->lock);
    while (!file->is_closing) {
        if (!wait_until(&file->closing, &file->lock, system_seconds() + WRITE_BEHIND_SECONDS)) {
            pthread_mutex_unlock(&file->lock);
            sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
            pthread_mutex_lock(&file->lock);
        }
    }
    pthread_mutex_unlock(&file->lock);
    return NULL;
}

static void stop_writing_behind(StagedFile *file) {
    if (file->writes_behind) {
        pthread_mutex_lock(&file->lock);
        file->is_closing = true;
        pthread_cond_signal(&file->closing);
        pthread_mutex_unlock(&file->lock);
        pthread_join(file->thread, NULL);
        file->writes_behind = false;
    }
}

static Path first_slice(const Path *folder) {
    return path_join(folder->text, slice_file_name(0).text);
}

static bool replaces_something(const Destination *destination) {
    const Path old = destination->is_folder ? first_slice(&destination->path) : destination->path;
    return exists(&old);
}

static ShortText identity_of(const Path *path, bool is_folder) {
    struct stat status;
    return lstat(is_folder ? first_slice(path).text : path->text, &status) == 0
               ? short_text("%llu %lld %lld.%09ld", (unsigned long long)status.st_ino,
                            (long long)status.st_size, (long long)status.st_mtim.tv_sec,
                            status.st_mtim.tv_nsec)
               : (ShortText){""};
}

ShortText staged_identity(const StagedFile *file) {
    return identity_of(&file->temporary, file->destination.is_folder);
}

ShortText destination_identity(const Destination *destination) {
    return identity_of(&destination->path, destination->is_folder);
}

bool staged_open(StagedFile *file, const Destination *destination, Error *error) {
    *file = (StagedFile){*destination, .descriptor = -1, .lock = PTHREAD_MUTEX_INITIALIZER,
                         .closing = PTHREAD_COND_INITIALIZER};
    const Path *path = &destination->path;
    const Path folder = staging_folder(destination);
    temporaries_clear(&folder);
    if (!destination_check(destination, error)) {
        return false;
    }
    if (destination->is_folder && temporaries_are_exchanging(path)) {
        return FAIL(error, ERROR_WOULD_OVERWRITE,
                    "Another process is replacing the slices in %s. Choose another folder.",
                    path->text);
    }
    file->destination.durable = destination->durable || replaces_something(destination);
    // What may replace a private file is private from the start.
    const bool is_file = !destination->is_folder && !destination->is_tree;
    const mode_t mode = (!is_file ? S_IFDIR | ACCESSPERMS : DEFFILEMODE) &
                        (exists(path) ? ~(mode_t)(S_IRWXG | S_IRWXO) : ~(mode_t)0);
    file->descriptor = temporary_create(&folder, mode, &file->temporary);
    if (file->descriptor < 0) {
        return cannot_write(path, error);
    }
    file->writes_behind = file->destination.durable && is_file &&
                          pthread_create(&file->thread, NULL, write_behind, file) == 0;
    return destination->is_folder || permissions_copy(file->descriptor, path->text, error);
}

// Network file systems report a failed write only at a sync or a close.
static bool was_written(int descriptor) {
    const int duplicate = dup(descriptor);
    return duplicate < 0 || close(duplicate) == 0;
}

bool staged_end_slice(const StagedFile *folder, int descriptor) {
    if (folder->destination.durable) {
        sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    return was_written(descriptor);
}

// Gives a file the permissions of the one that it replaces, and waits for the disk.
static bool seal(int descriptor, const Path *old, bool durable, Error *error) {
    return permissions_copy(descriptor, old->text, error) &&
           ((was_written(descriptor) && (!durable || fsync(descriptor) == 0)) ||
            cannot_write(old, error));
}

typedef struct {
    const StagedFile *folder;
    FolderListing listing;
} Slices;

static bool seal_slices(void *context, int64_t first, int64_t end, Error *error) {
    const Slices *slices = context;
    const Destination *destination = &slices->folder->destination;
    bool ok = true;
    for (int64_t i = first; ok && i < end; i++) {
        const char *name = slices->listing.entries[i]->d_name;
        Path old = path_join(destination->path.text, name);
        old = exists(&old) ? old : first_slice(&destination->path);
        const int descriptor = openat(slices->folder->descriptor, name,
                                      O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
        if (descriptor < 0) {
            return cannot_write(&destination->path, error);
        }
        ok = seal(descriptor, &old, destination->durable, error);
        close(descriptor);
    }
    return ok;
}

static bool seal_folder(const StagedFile *folder, Error *error) {
    Slices slices = {.folder = folder};
    if (!folder_list(&folder->temporary, &slices.listing, error)) {
        return false;
    }
    const bool ok = parallel_for(slices.listing.count, 16, seal_slices, &slices, error);
    folder_listing_release(&slices.listing);
    if (folder->destination.durable) {
        fsync(folder->descriptor);
    }
    return ok;
}

// Two daemons that commit to one folder take turns, or their slices would mix.
static bool exchange_slices(const StagedFile *folder, Error *error) {
    const Path *path = &folder->destination.path;
    const int lock = resolved_open(path->text, O_RDONLY | O_DIRECTORY, 0);
    if (lock < 0) {
        return cannot_write(path, error);
    }
    flock(lock, LOCK_EX);
    const bool ok =
        destination_check(&folder->destination, error) &&
        (temporary_exchange_slices(&folder->temporary, path) || cannot_write(path, error));
    close(lock);
    return ok;
}

// The old store gets a temporary's name, so it is cleared even if the process dies. Where names
// cannot be swapped, there is no store for a moment.
static bool replace_tree(const StagedFile *file, Error *error) {
    const Path *path = &file->destination.path;
    if (resolved_exchange(file->temporary.text, path->text) == 0) {
        temporary_remove(&file->temporary);
        return true;
    }
    const Path folder = path_folder(path->text);
    Path old;
    const int lock = temporary_create(&folder, S_IFDIR | S_IRWXU, &old);
    const bool is_aside = lock >= 0 && resolved_rename(path->text, old.text, true) == 0;
    const bool ok = (is_aside && resolved_rename(file->temporary.text, path->text, true) == 0) ||
                    cannot_write(path, error);
    if (lock >= 0) {
        if (ok || !is_aside) {
            temporary_remove(&old);
        } else {
            resolved_rename(old.text, path->text, true);
        }
        close(lock);
    }
    return ok;
}

static bool seal_tree(const StagedFile *file, Error *error) {
    const Destination *destination = &file->destination;
    return permissions_copy(file->descriptor, destination->path.text, error) &&
           (!destination->durable || tree_sync(file->descriptor) ||
            cannot_write(&destination->path, error));
}

static bool move_into_place(const StagedFile *file, Error *error) {
    const Destination *destination = &file->destination;
    const Path *path = &destination->path;
    if (destination->is_folder && exists(path)) {
        return exchange_slices(file, error);
    }
    if (destination->is_tree && destination->overwrite && exists(path)) {
        return replace_tree(file, error);
    }
    const bool may_replace = destination->overwrite && !destination->is_folder;
    return make_folders(path_folder(path->text), error) &&
           (resolved_rename(file->temporary.text, path->text, may_replace) == 0 ||
            (errno == EEXIST ? refuse_to_overwrite : cannot_write)(path, error));
}

// Makes the new names durable, in every folder from the destination's up to the temporary file's.
// Some file systems cannot sync a folder, and the output is in place by now, so a failure is
// ignored.
static void sync_names(const StagedFile *file) {
    const Destination *destination = &file->destination;
    const size_t top = strlen(path_folder(file->temporary.text).text);
    Path folder = destination->is_folder ? destination->path : path_folder(destination->path.text);
    for (bool is_last = false; !is_last; folder = path_folder(folder.text)) {
        is_last = strlen(folder.text) <= top;
        const int descriptor = resolved_open(folder.text, O_RDONLY | O_DIRECTORY, 0);
        if (descriptor >= 0) {
            fsync(descriptor);
            close(descriptor);
        }
    }
}

bool staged_commit(StagedFile *file, Error *error) {
    Destination *destination = &file->destination;
    stop_writing_behind(file);
    destination->durable = destination->durable || replaces_something(destination);
    if (!destination_check(destination, error) ||
        !(destination->is_folder ? seal_folder(file, error)
          : destination->is_tree
              ? seal_tree(file, error)
              : seal(file->descriptor, &destination->path, destination->durable, error)) ||
        !move_into_place(file, error)) {
        return false;
    }
    if (destination->durable) {
        sync_names(file);
    }
    close(file->descriptor);
    file->temporary.text[0] = '\0';
    return true;
}

void staged_close(StagedFile *file) {
    if (file->temporary.text[0]) {
        stop_writing_behind(file);
        temporary_remove(&file->temporary);
        disk_close(file->descriptor);
        file->temporary.text[0] = '\0';
    }
}
